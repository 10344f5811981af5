"""Heavy tails for the weights of numbers that are constant in the prior rows.

Those rows cannot tell such a column's scale, so its weight may be of any size, and a Gaussian of
the wrong width would cost thousands of nats.
"""

import math

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import gammaln, logsumexp

from bayespac.model.builtin.subspace import Subspace
from bayespac.model.interface import LogDensities
from bayespac.model.shapes import PerDraw, StackedDensities, Weights

# The chances that such a column has a scale of its own, and the weight of each in a mixture.
_ODD_RATES, _RATE_WEIGHTS = (1e-9, 0.03, 0.3, 0.9), (0.7, 0.1, 0.1, 0.1)
_ODD_SPREAD = 5.0  # how far the logarithm of its weight may then lie from the prior's


def with_heavy_tails(
    subspace: Subspace, is_number: Bool[np.ndarray, " features"], learned: LogDensities
) -> LogDensities:
    """In the `learned` densities those weights follow the prior, whatever the others are."""
    directions = subspace.directions
    idle = np.flatnonzero(is_number & ~directions.varies)

    def widened(weights: Weights) -> StackedDensities:
        moved = weights.reshape(*weights.shape[:-1], len(directions.class_basis), -1).copy()
        radii = np.linalg.norm(moved[..., idle], axis=-2) / subspace.prior_scale
        # Put those weights at zero, leaving the logit at the centre as it is.
        moved[..., len(is_number) :] += (moved[..., idle] @ directions.centre[idle])[..., None]
        moved[..., idle] = 0.0
        return learned(moved.reshape(weights.shape)) + _log_tails(radii, moved.shape[-2])

    return widened if len(idle) else learned


def _log_tails(radii: Float[np.ndarray, "*draws idle"], n_scores: int) -> PerDraw:
    """Return the log of the new density over the prior's at zero. Radii are in prior sds."""
    # ln radius is Laplace, and the direction uniform.
    log_sphere = math.log(2) + n_scores / 2 * math.log(math.pi) - gammaln(n_scores / 2)
    log_wide = -np.abs(np.log(radii)) / _ODD_SPREAD - math.log(2 * _ODD_SPREAD)
    log_wide += n_scores / 2 * math.log(2 * math.pi) - log_sphere - n_scores * np.log(radii)
    by_rate = [
        np.logaddexp(math.log1p(-rate) - radii**2 / 2, math.log(rate) + log_wide).sum(-1)
        for rate in _ODD_RATES
    ]
    return logsumexp(np.stack(by_rate, axis=-1), axis=-1, b=_RATE_WEIGHTS)
