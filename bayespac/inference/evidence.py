"""The evidence Z = ∫ t, and KL(Q||P) = E_Q[ln t - ln p] - ln Z, with standard errors.

These are estimates for understanding. No bound rests on them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array, Float

from bayespac._runtime.devices import quick_jit
from bayespac.inference.density import WhitenedDensity
from bayespac.inference.draws import ByDraw
from bayespac.inference.health import Estimate
from bayespac.inference.infer import Inference
from bayespac.model.joint import log_priors

_FRESH_DRAWS = 1024
_BRIDGE_STEPS = 24
_BRIDGE_MARGIN = 20  # nats beyond the draws' ratios, within which ln Z is looked for
_BATCHES_OF_ONE_CHAIN = 8
_UNDEFINED = Estimate(np.nan, np.nan)


class Evidence(NamedTuple):
    log_evidence: Estimate
    kl_reference: Estimate
    kl_prior: Estimate


def estimate_evidence(inference: Inference, log_p: ByDraw, rng: np.random.Generator) -> Evidence:
    """`log_p` is the reference's log density at the predicting draws."""
    whitened, draws = inference.whitened, inference.draws
    density, q = whitened.density, whitened.q
    log_q = q.log_density_at(q.whiten(draws.sampled))
    log_prior = np.asarray(log_priors(density.joint, density.padding.pad(draws.sampled)), float)
    log_t = draws.log_t_of_sampled
    found = Evidence(*_bridge(whitened, rng, log_t - log_q, draws.log_t - log_p, log_t - log_prior))
    if inference.model.has_proper_prior:
        return found
    return found._replace(log_evidence=_UNDEFINED, kl_prior=_UNDEFINED)


def _bridge(
    whitened: WhitenedDensity,
    rng: np.random.Generator,
    log_t_over_q: ByDraw,
    *log_t_over_priors: ByDraw,
) -> list[Estimate]:
    """Return ln Z, then the KL divergence from each prior.

    Z comes from bridge sampling (Meng and Wong 1996) between the posterior's draws and fresh ones
    from q, and the errors from a jackknife of the whole estimate over chains. A single chain is
    cut into batches instead.
    """
    values = np.stack([log_t_over_q, *log_t_over_priors])
    _, chains, length = values.shape
    if chains == 1:
        chains = min(_BATCHES_OF_ONE_CHAIN, length)
        values = values[..., : length - length % chains].reshape(len(values), chains, -1)
    z = rng.standard_normal((chains * -(-_FRESH_DRAWS // chains), whitened.density.size))
    fresh = whitened.constant - whitened.evaluate(z)[0].reshape(chains, -1)
    with jax.enable_x64(True):
        estimates, errors = np.asarray(_jackknife(values[0], fresh, values[1:].mean(2)))
    return [Estimate(float(value), float(se)) for value, se in zip(estimates, errors, strict=True)]


@quick_jit
def _jackknife(
    posterior: Float[Array, "chains draws"],
    fresh: Float[Array, "chains fresh"],
    chain_means: Float[Array, "priors chains"],
) -> Float[Array, "2 priors+1"]:
    chains = len(posterior)

    def estimate(is_kept: Array) -> Array:
        def log_mean(logs: Array) -> Array:
            return logsumexp(logs, where=is_kept[:, None]) - jnp.log(logs.shape[1])

        def bisect(_: int, limits: Array) -> Array:
            """The optimal bridge's ln Z is where the two samples overlap equally."""
            middle = limits.mean()
            above = log_mean(jax.nn.log_sigmoid(fresh - middle))
            is_low = above > log_mean(jax.nn.log_sigmoid(middle - posterior))
            return limits.at[jnp.where(is_low, 0, 1)].set(middle)

        low, high = jnp.minimum(fresh.max(), posterior.min()), posterior.max()
        limits = jnp.array([low - _BRIDGE_MARGIN, high + _BRIDGE_MARGIN])
        log_z = jax.lax.fori_loop(0, _BRIDGE_STEPS, bisect, limits).mean()
        return jnp.append(log_z, chain_means.mean(1, where=is_kept) - log_z)

    # The last row of the mask keeps every chain; each other row leaves one out.
    estimates = jax.vmap(estimate)(~jnp.eye(chains + 1, chains, dtype=bool))
    return jnp.stack([estimates[-1], jnp.sqrt((chains - 1) * estimates[:-1].var(0))])
