"""The evidence Z = ∫ t, and KL(Q||P) = E_Q[ln t - ln p] - ln Z, with standard errors.

These are estimates for understanding. No bound rests on them.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp

from bayespac._runtime.devices import quick_jit
from bayespac.inference.density import Whitened
from bayespac.inference.health import Estimate

_FRESH_DRAWS = 1024
_BRIDGE_STEPS = 24


def evidence_and_divergences(
    target: Whitened,
    rng: np.random.Generator,
    log_t_over_q: np.ndarray,
    log_t_over_priors: Sequence[np.ndarray],
) -> list[Estimate]:
    """Return ln Z, then the KL divergence from each prior.

    The arrays hold values at posterior draws, shaped (chain, draw). Z comes from bridge sampling
    (Meng and Wong 1996) between those and fresh draws from q, and the errors from a jackknife
    of the whole estimate over chains. A single chain is cut into batches instead.
    """
    values = np.stack([log_t_over_q, *log_t_over_priors])
    _, chains, length = values.shape
    if chains == 1:
        chains = min(8, length)
        values = values[..., : length - length % chains].reshape(len(values), chains, -1)
    z = rng.standard_normal((chains * -(-_FRESH_DRAWS // chains), target.density.size))
    fresh = target.constant - target.evaluate(z)[0].reshape(chains, -1)
    with jax.enable_x64(True):
        estimates, errors = np.asarray(_jackknife(values[0], fresh, values[1:].mean(2)))
    return [Estimate(float(value), float(se)) for value, se in zip(estimates, errors, strict=True)]


@quick_jit
def _jackknife(posterior: Array, fresh: Array, chain_means: Array) -> Array:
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

        limits = jnp.array([jnp.minimum(fresh.max(), posterior.min()) - 20, posterior.max() + 20])
        log_z = jax.lax.fori_loop(0, _BRIDGE_STEPS, bisect, limits).mean()
        return jnp.append(log_z, chain_means.mean(1, where=is_kept) - log_z)

    # The last row of the mask keeps every chain; each other row leaves one out.
    estimates = jax.vmap(estimate)(~jnp.eye(chains + 1, chains, dtype=bool))
    return jnp.stack([estimates[-1], jnp.sqrt((chains - 1) * estimates[:-1].var(0))])
