"""The prior scale of greatest evidence."""

import math

import numpy as np

from bayespac.inference.approximate import approximate, is_dense
from bayespac.inference.density import evaluator
from bayespac.inference.gaussian.dense import refine
from bayespac.model.interface import Model

SCALE_GRID = 2.0 ** np.arange(-10, 6)

_MOST_UPDATES = 16
_LEAST_FACTOR, _MOST_FACTOR = 0.25, 2.0  # by which one update moves the scale
_SETTLED = 0.02  # change in its logarithm
_FRESH_FIT_BELOW = 0.7  # after a smaller factor, the last Gaussian is a poor start
_REFINING_STEPS = 8


def with_best_scale[Prepared](
    model: Model[Prepared], rows: Prepared, rng: np.random.Generator
) -> Model[Prepared]:
    """Return the model whose prior scale maximises the evidence's Gaussian lower bound.

    The fixed point is MacKay's: scale² = |mean weights|² / number of weights that the rows
    determine.
    """
    density, scale = model.density(rows), model.prior_scale
    assert density.prior is not None
    assert scale is not None
    q, is_scaled = approximate(density, rng), density.prior.has_prior_scale
    for _ in range(_MOST_UPDATES):
        determined = max(np.sum(1 - q.root.variances()[is_scaled] / scale**2), 1e-9)
        best = math.sqrt(np.sum(q.mean[is_scaled] ** 2) / determined)
        factor = min(max(best / scale, _LEAST_FACTOR), _MOST_FACTOR)
        last, scale = scale, float(np.clip(scale * factor, SCALE_GRID[0], SCALE_GRID[-1]))
        if abs(math.log(scale / last)) < _SETTLED:
            break
        density = model.with_prior_scale(scale).density(rows)
        if factor < _FRESH_FIT_BELOW or not is_dense(density):
            q = approximate(density, rng)
        else:
            q = refine(evaluator(density), q, rng, _REFINING_STEPS)
    return model.with_prior_scale(scale)


def with_scale_on_grid[Prepared](model: Model[Prepared]) -> Model[Prepared]:
    """Move the prior scale to the nearest of SCALE_GRID, which was fixed without any row."""
    assert model.prior_scale is not None
    nearest = np.argmin(np.abs(np.log(SCALE_GRID / model.prior_scale)))
    return model.with_prior_scale(float(SCALE_GRID[nearest]))
