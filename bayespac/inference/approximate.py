"""The Gaussian that is close to a model's posterior, and the prior scale of greatest evidence."""

import math
from dataclasses import replace

import jax
import numpy as np

from bayespac.inference.density import Density
from bayespac.inference.gaussian.dense import laplace, refine
from bayespac.inference.gaussian.distribution import Gaussian, elbo
from bayespac.inference.gaussian.low_rank import fit_low_rank
from bayespac.model.builtin.linear import LinearModel
from bayespac.model.interface import Family

MOST_DENSE = 2000  # weights
SCALE_GRID = 2.0 ** np.arange(-10, 6)


def approximate(
    family: Family,
    X: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    near: Gaussian | None = None,
) -> tuple[Density, Gaussian]:
    """Return the posterior's density on these rows, and a Gaussian fitted to it.

    A posterior that may have several modes is fitted from `near`, if given, to stay in its mode.
    """
    density = Density(family.bind(X, y))
    spread, is_dense = density.problem.spread, density.size <= MOST_DENSE
    if density.problem.is_log_concave:
        start = Gaussian.diagonal(np.zeros(density.size), spread, dense=is_dense)
    else:  # off any saddle at zero
        mean = rng.standard_normal(density.size) * spread
        start = near or Gaussian.diagonal(mean, spread, dense=is_dense)
    # Leaving the mode of `near` would cost the bound far more than a few nats of fit.
    margin = density.size if near else 0
    return density, jax.device_get(_fit(density, density.place(start), rng, margin))


def _fit(density: Density, start: Gaussian, rng: np.random.Generator, margin: float) -> Gaussian:
    evaluate = density.evaluate
    if density.size > MOST_DENSE:
        return fit_low_rank(evaluate, start, rng)
    newton = refine(evaluate, laplace(evaluate, start), rng)
    if density.problem.is_log_concave:
        return newton
    # Newton falls into the funnels of hierarchical priors; natural gradients alone travel slowly.
    gradual = refine(evaluate, start, rng, steps=48)
    is_newton_better = elbo(evaluate, newton, rng) > elbo(evaluate, gradual, rng) + margin
    return newton if is_newton_better else gradual


def with_best_scale(
    family: LinearModel, X: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> LinearModel:
    """Return the family whose prior scale maximises the evidence's Gaussian lower bound.

    The fixed point is MacKay's: scale² = |mean weights|² / number of weights that the rows
    determine. Without prior rows to pay for the choice, the scale is then moved to SCALE_GRID.
    """
    density, q = approximate(family, X, y, rng)
    columns = np.arange(density.size).reshape(family.n_classes - 1, -1)
    weights = columns[:, : columns.shape[1] - family.fit_intercept].ravel()
    for _ in range(16):
        determined = max(np.sum(1 - q.root.variances()[weights] / family.prior_scale**2), 1e-9)
        best = math.sqrt(np.sum(q.mean[weights] ** 2) / determined)
        factor = min(max(best / family.prior_scale, 0.25), 2.0)
        scale = float(np.clip(family.prior_scale * factor, SCALE_GRID[0], SCALE_GRID[-1]))
        is_settled = abs(math.log(scale / family.prior_scale)) < 0.02
        family = replace(family, prior_scale=scale)
        if is_settled:
            break
        if factor < 0.7 or density.size > MOST_DENSE:
            q = approximate(family, X, y, rng)[1]
        else:
            density = Density(family.bind(X, y))
            q = jax.device_get(refine(density.evaluate, density.place(q), rng, steps=8))
    if family.standardise:
        return family
    nearest = np.argmin(np.abs(np.log(SCALE_GRID / family.prior_scale)))
    return replace(family, prior_scale=float(SCALE_GRID[nearest]))
