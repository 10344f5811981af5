"""E[exp(-c) f] = E_P f on the real kernel: the identity that every PAC-Bayes claim rests on."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.stats import norm

from bayespac.certificate.complexity import Complexity, complexity
from bayespac.certificate.reference import ReferenceDensity
from bayespac.inference.density import whiten
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.health import SamplerHealth
from bayespac.inference.sampling import chains as chains_module
from bayespac.inference.sampling import sampler
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.plan import Kernel, SamplingPlan
from bayespac.model.flat import FlatModel
from bayespac.model.interface import Density
from bayespac.model.joint import LogJoint
from bayespac.model.padding import Padding
from bayespac.model.posterior import Posterior
from tests.builders import density_of, linear_model

COUNT = 40_000
KERNEL = Kernel(refinement=2, extra_depth=1)
STILL = Kernel(refinement=40, extra_depth=-20)  # one step, too short to move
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
    flat = FlatModel(model, (("w", (2,) if model is walled else ()),))
    joint = LogJoint(flat, jnp.full((1, 1), log_scale), jnp.zeros(1, int), {})
    q = Gaussian.diagonal(np.full(flat.size, mean), np.full(flat.size, sd))
    return whiten(Density(joint, Padding.none(flat.size)), q)


def draw(target, candidates, steps, **changes):
    """Return each chain's draw after `steps` transitions, as a fit hands it to the certificate."""
    plan = {"annealing": 0, "annealing_kernel": KERNEL, "metric": None, "kernel": KERNEL} | changes
    plan = SamplingPlan(chains=COUNT, candidates=candidates, burn_in=steps - 1, draws=1, **plan)
    rng, nothing = np.random.default_rng(0), Posterior(variables={}, dims={}, coords={})
    result = sampler.run(target, rng, plan)
    return sampler.as_weights(result, target.density, rng, lambda _: nothing)[1]


def exp_minus_c(draws):
    """P is cut off before the wall, where its ratio to t would be too large to average."""
    log_p = norm.logpdf(draws.weights, P_MEAN, P_SD).sum(2)
    log_p[draws.weights.sum(2) >= 2.5] = -np.inf
    return np.exp(-complexity(draws, log_p))[:, 0]


def errors_in_se(draws):
    """Compare with E_P f in closed form, for f = 1, an indicator and a square."""
    factor, first = exp_minus_c(draws), draws.weights[:, 0, 0]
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


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize("candidates", [1, 2])
@pytest.mark.parametrize("model", [skewed, walled])
def test_draws_are_properly_weighted_and_chains_independent(model, candidates, steps):
    draws = draw(target_of(model), candidates, steps)
    assert errors_in_se(draws) < 4
    for partner in (NEIGHBOURS, HALVES):
        assert pair_error_in_se(exp_minus_c(draws), partner) < 4


@pytest.mark.parametrize("model", [skewed, walled])
def test_the_starts_alone_are_properly_weighted(model):
    assert errors_in_se(draw(target_of(model), 2, 1, kernel=STILL)) < 4


@pytest.mark.parametrize("model", [skewed, walled])
def test_annealing_and_a_change_of_metric_keep_the_weights_proper(model):
    target, metric = target_of(model, log_scale=3.0), target_of(model, 3.0, mean=0.2, sd=0.7)
    assert errors_in_se(draw(target, 2, 3, annealing=3, metric=metric)) < 4


def test_weights_that_the_built_in_model_draws_from_its_prior_are_properly_weighted():
    """Two equal columns leave one direction to sample, and one that the rows say nothing of."""
    X = np.array([[-1.0, -1.0], [0.5, 0.5], [2.0, 2.0]])
    density = density_of(linear_model(X, prior_scale=0.8, fit_intercept=False), X, [0, 1, 0])
    assert density.size == 1
    draws = draw(whiten(density, Gaussian.diagonal(np.zeros(1), np.ones(1))), 2, 2)
    assert draws.weights.shape[-1] == 2
    assert errors_in_se(draws) < 4


def test_the_wall_causes_divergences_that_are_counted():
    record = Chains(target_of(walled), np.random.default_rng(0), COUNT, 2).run(KERNEL, 2)
    assert 0 < record.diverging.mean() < 0.2


def test_complexity_is_unchanged_by_rescaling_the_density():
    plain, scaled = (draw(target_of(skewed, log_scale), 2, 5) for log_scale in (0.0, 40.0))
    assert np.allclose(scaled.log_t - plain.log_t, 40, atol=1e-3)
    assert np.allclose(exp_minus_c(plain), exp_minus_c(scaled), rtol=1e-3)


def test_complexity_is_unchanged_by_the_coordinates():
    draws = draw(target_of(skewed), 2, 5)
    logs = draws.weights[:, 0, 0]
    # In the positive weight's own coordinates t is the Gamma density, and P is log-normal.
    own_t = np.log(4) + logs - 2 * np.exp(logs)
    own_p = norm.logpdf(logs, P_MEAN, P_SD) - logs
    expected = np.exp(own_p - own_t + draws.log_start_weights) * (logs < 2.5)
    assert np.allclose(exp_minus_c(draws), expected, rtol=1e-3, atol=1e-6)


def test_single_draws_and_pairs_each_pay_for_their_own_density():
    draws = draw(target_of(skewed), 1, 1)
    log_p = draws.log_t - draws.log_start_weights[:, None]
    figures = dict.fromkeys(("r_hat", "ess_bulk", "ess_tail", "divergences", "draws"), 1)
    run = SamplerHealth(chains=COUNT, attempt=2, device="cpu", **figures)
    paid = Complexity.of(draws, ReferenceDensity(single=log_p - 3, paired=log_p - 5), run)
    assert (paid.single, paid.paired, paid.chains, paid.attempt) == pytest.approx((3, 5, COUNT, 2))


def test_the_largest_weight_in_place_of_the_mean_is_caught(monkeypatch):
    monkeypatch.setattr(chains_module, "logsumexp", lambda logs, axis: logs.max(axis) + np.log(2))
    assert errors_in_se(draw(target_of(skewed), 2, 1)) > 8


def test_a_pick_that_ignores_the_weights_is_caught(monkeypatch):
    place = Chains._place

    def anywhere(chains, whitened, z):
        place(chains, whitened, np.random.default_rng(1).permutation(z))

    monkeypatch.setattr(Chains, "_place", anywhere)
    assert errors_in_se(draw(target_of(skewed), 2, 1, kernel=STILL)) > 8


def test_a_missing_jacobian_is_caught():
    draws = draw(target_of(skewed), 2, 1)
    assert errors_in_se(draws._replace(log_t=draws.log_t - draws.weights[..., 0])) > 8


def test_shared_keys_are_caught(monkeypatch):
    advance = chains_module.advance

    def share_between_neighbours(remainder, start, momenta, seeds, *settings):
        momenta[:, 1::2], seeds[:, 1::2] = momenta[:, ::2], seeds[:, ::2]
        return advance(remainder, start, momenta, seeds, *settings)

    monkeypatch.setattr(chains_module, "advance", share_between_neighbours)
    assert pair_error_in_se(exp_minus_c(draw(target_of(skewed), 2, 5)), NEIGHBOURS) > 8
