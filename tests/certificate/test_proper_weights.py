"""E[exp(-c) f] = E_P f on the real kernel: the identity that every PAC-Bayes claim rests on."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.stats import norm

from bayespac.inference.density import Density
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.sampling import chains as chains_module
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.plan import Kernel, SamplingPlan
from bayespac.inference.sampling.sampler import run
from bayespac.model.flat import FlatModel, Rows
from bayespac.model.interface import Coordinates, Problem

COUNT = 40_000
KERNEL = Kernel(refinement=2, extra_depth=1)
P_MEAN, P_SD = 0.1, 0.45


def label_site(y):
    numpyro.sample("y", dist.Bernoulli(logits=0.0).mask(False), obs=y)


def skewed(X, y=None):
    """A positive weight, sampled as its logarithm. X rescales the density."""
    numpyro.sample("w", dist.Gamma(2.0, 2.0))
    numpyro.factor("rescaling", X[0, 0])
    label_site(y)


def walled(X, y=None):
    """Two weights, and a wall so steep that trajectories diverge on it."""
    w = numpyro.sample("w", dist.Normal(0.0, 1.0).expand([2]))
    numpyro.factor("wall", -3000 * jnp.maximum(w.sum() - 2.5, 0.0) - jnp.abs(w[0]) + X[0, 0])
    label_site(y)


def target_of(model, log_scale=0.0, mean=-0.3, sd=1.2):
    shape = () if model is skewed else (2,)
    flat = FlatModel(model, (("w", shape),))
    rows = Rows(flat, jnp.full((1, 1), log_scale), jnp.zeros(1, int), {})
    density = Density(Problem(rows, np.arange(flat.size), np.ones(flat.size), Coordinates()))
    return density.whiten(Gaussian.diagonal(np.full(flat.size, mean), np.full(flat.size, sd)))


def draw(target, candidates, steps, seed=0, count=COUNT):
    """Return the chains' weights, ln t at them and ln W."""
    chains = Chains(target, np.random.default_rng(seed), count, candidates)
    if steps:
        chains.run(KERNEL, steps)
    z, remainder, _ = chains._position
    log_t = target.constant - remainder.astype(float) + target.q.log_density_at(z)
    return target.q.points(z), log_t, chains.log_weights


def exp_minus_c(weights, log_t, log_w):
    """P is cut off before the wall, where its ratio to t would be too large to average."""
    log_p = norm.logpdf(weights, P_MEAN, P_SD).sum(1)
    return np.exp(np.where(weights.sum(1) < 2.5, log_p - log_t + log_w, -np.inf))


def errors_in_se(weights, log_t, log_w):
    """Compare with E_P f in closed form, for f = 1, an indicator and a square."""
    factor, first = exp_minus_c(weights, log_t, log_w), weights[:, 0]
    cases = [(1, 1), (first > 0.4, norm.sf(0.4, P_MEAN, P_SD)), (first**2, P_MEAN**2 + P_SD**2)]
    errors = []
    for f, exact in cases:
        se = np.std(factor * f) / np.sqrt(len(factor))
        assert se < 0.03 * exact
        errors.append(abs(np.mean(factor * f) - exact) / se)
    return max(errors)


def pair_error_in_se(factor, partner):
    products = factor[partner[0]] * factor[partner[1]]
    return abs(products.mean() - 1) / (products.std() / np.sqrt(len(products)))


NEIGHBOURS = (slice(0, None, 2), slice(1, None, 2))
HALVES = (slice(COUNT // 2), slice(COUNT // 2, None))


@pytest.mark.parametrize("steps", [0, 1, 5])
@pytest.mark.parametrize("candidates", [1, 2])
@pytest.mark.parametrize("model", [skewed, walled])
def test_draws_are_properly_weighted_and_chains_independent(model, candidates, steps):
    found = draw(target_of(model), candidates, steps)
    assert errors_in_se(*found) < 4
    for partner in (NEIGHBOURS, HALVES):
        assert pair_error_in_se(exp_minus_c(*found), partner) < 4


@pytest.mark.parametrize("model", [skewed, walled])
def test_annealing_and_a_change_of_metric_keep_the_weights_proper(model):
    target, metric = target_of(model, log_scale=3.0), target_of(model, 3.0, mean=0.2, sd=0.7)
    plan = SamplingPlan(
        chains=COUNT,
        candidates=2,
        annealing=3,
        annealing_kernel=KERNEL,
        metric=metric,
        kernel=KERNEL,
        burn_in=1,
        draws=2,
    )
    result = run(target, np.random.default_rng(0), plan)
    weights = result.q.points(result.record.z[:, -1])
    assert errors_in_se(weights, result.log_t[:, -1], result.log_start_weights) < 4


def test_the_wall_causes_divergences_that_are_counted():
    record = Chains(target_of(walled), np.random.default_rng(0), COUNT, 2).run(KERNEL, 2)
    assert 0 < record.diverging.mean() < 0.2


def test_complexity_is_unchanged_by_rescaling_the_density():
    plain, scaled = (draw(target_of(skewed, log_scale), 2, 5) for log_scale in (0.0, 40.0))
    assert np.allclose(scaled[1] - plain[1], 40, atol=1e-3)
    assert np.allclose(exp_minus_c(*plain), exp_minus_c(*scaled), rtol=1e-3)


def test_complexity_is_unchanged_by_the_coordinates():
    log_weights, log_t, log_w = draw(target_of(skewed), 2, 5)
    positive = np.exp(log_weights[:, 0])
    # In the positive weight's own coordinates t is the Gamma density, and P is log-normal.
    own_t = np.log(4 * positive) - 2 * positive
    own_p = norm.logpdf(log_weights[:, 0], P_MEAN, P_SD) - log_weights[:, 0]
    expected = np.exp(own_p - own_t + log_w) * (log_weights[:, 0] < 2.5)
    assert np.allclose(exp_minus_c(log_weights, log_t, log_w), expected, rtol=1e-3, atol=1e-6)


def test_the_picked_weight_in_place_of_the_mean_is_caught():
    target = target_of(skewed)
    weights, log_t, _ = draw(target, 2, 0)
    picked = log_t - target.q.log_density_at(target.q.whiten(weights))
    assert errors_in_se(weights, log_t, picked) > 8


def test_a_missing_jacobian_is_caught():
    weights, log_t, log_w = draw(target_of(skewed), 2, 1)
    assert errors_in_se(weights, log_t - weights[:, 0], log_w) > 8


def test_shared_keys_are_caught(monkeypatch):
    advance = chains_module.advance

    def share_between_neighbours(remainder, start, momenta, seeds, *settings):
        momenta[:, 1::2], seeds[:, 1::2] = momenta[:, ::2], seeds[:, ::2]
        return advance(remainder, start, momenta, seeds, *settings)

    monkeypatch.setattr(chains_module, "advance", share_between_neighbours)
    assert pair_error_in_se(exp_minus_c(*draw(target_of(skewed), 2, 5)), NEIGHBOURS) > 8
