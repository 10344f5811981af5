"""Fitting a diagonal plus low-rank Gaussian, for more weights than a dense one can afford."""

import numpy as np
from jaxtyping import Float

from bayespac.inference.gaussian.dense import refine
from bayespac.inference.gaussian.distribution import (
    PROBE,
    DenseRoot,
    Evaluate,
    Gaussian,
    LowRankRoot,
    Points,
    Values,
    Vector,
)
from bayespac.model.shapes import Whitened

RANK = 256
_FIRST_STEPS, _CORE_STEPS, _LAST_STEPS = 32, 10, 24
_POWER_STEPS = 3

# Of a step on the diagonal, in the whitened coordinates of the current fit.
_PAIRS = 64  # of antithetic points
_RATE, _LAST_RATE, _STEPS_TO_SLOW = 0.5, 0.1, 32
_LEAST_PRECISION, _RETREAT_PRECISION = 0.5, 4.0
_MOST_CARRY = 0.9  # of the last direction into the next
_BENDING_POINTS, _LEAST_BEND = 16, 0.2

_LEAST_VARIANCE = 0.25  # of a weight that never moved in a pilot, against q's

type Basis = Float[np.ndarray, "rank sampled"]


def fit_low_rank(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> Gaussian:
    """Fit the diagonal, then a dense Gaussian where that is worst, then the diagonal again."""
    q = _fit_diagonal(evaluate, q, rng, _FIRST_STEPS)
    if not len(_root_of(q).basis):
        q = _fit_core(evaluate, q, _worst_directions(evaluate, q, rng), rng)
    return _fit_diagonal(evaluate, q, rng, _LAST_STEPS)


def match_variances(q: Gaussian, z: Whitened) -> Gaussian:
    """Give `q` the means and variances of draws in its own coordinates. Correlations stay."""
    root, draws = _root_of(q), q.points(z.reshape(-1, z.shape[-1]))
    factors = np.sqrt(np.maximum(draws.var(0) / root.variances(), _LEAST_VARIANCE))
    root = root._replace(scales=root.scales * factors)
    return Gaussian(draws.mean(0), root, q.log_det + np.log(factors).sum())


def _fit_diagonal(
    evaluate: Evaluate, q: Gaussian, rng: np.random.Generator, steps: int
) -> Gaussian:
    """Take natural-gradient steps on the scales, and conjugate-gradient steps on the mean."""
    size = len(q.mean)
    direction, last_slope = np.zeros(size), np.ones(size)
    for steps_left in range(steps, 0, -1):
        signs = rng.choice([-1.0, 1.0], (_PAIRS, size))
        z = np.stack([signs, -signs], axis=1).reshape(-1, size)
        gradients = evaluate(q, z)[1]
        if not np.isfinite(gradients).all():
            q = _moved(q, np.zeros(size), np.full(size, _RETREAT_PRECISION))
            continue
        slope = gradients.mean(0)
        carry = slope @ (slope - last_slope) / (last_slope @ last_slope + 1e-300)
        direction, last_slope = slope + np.clip(carry, 0, _MOST_CARRY) * direction, slope
        rate = min(_RATE, _LAST_RATE + steps_left / _STEPS_TO_SLOW)
        precisions = np.maximum(1 + rate * (-np.mean(z * gradients, axis=0) - 1), _LEAST_PRECISION)
        q = _moved(q, _shift_along(direction, evaluate, q, z, gradients), precisions)
    return q


def _shift_along(
    direction: Vector, evaluate: Evaluate, q: Gaussian, z: Points, gradients: Points
) -> Vector:
    """Return Newton's step on a line, whose curvature comes from moving some points by one sd."""
    direction = direction / (np.linalg.norm(direction) + 1e-30)
    further = evaluate(q, z[:_BENDING_POINTS] + direction)[1]
    if not np.isfinite(further).all():
        return np.zeros_like(direction)
    bend = max(np.mean((gradients[:_BENDING_POINTS] - further) @ direction), _LEAST_BEND)
    return direction * np.clip(gradients.mean(0) @ direction / bend, 0, len(direction) ** 0.5)


def _moved(q: Gaussian, shift: Vector, precisions: Vector) -> Gaussian:
    root = _root_of(q)
    root = root._replace(scales=root.scales / np.sqrt(precisions))
    return Gaussian(q.points(shift), root, q.log_det - 0.5 * np.log(precisions).sum())


def _worst_directions(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> Basis:
    """Find by subspace iteration where the curvature at a typical point is furthest from q's."""
    size = len(q.mean)
    basis = np.linalg.qr(rng.standard_normal((min(RANK, size), size)).T)[0].T
    point = rng.standard_normal(size)
    for _ in range(_POWER_STEPS):
        gradients = evaluate(q, np.vstack([point, point + PROBE * basis]))[1]
        curved = np.nan_to_num((gradients[0] - gradients[1:]) / PROBE, posinf=0, neginf=0)
        basis = np.linalg.qr((curved - basis).T)[0].T
    return basis


def _fit_core(evaluate: Evaluate, q: Gaussian, basis: Basis, rng: np.random.Generator) -> Gaussian:
    def with_core(core: Gaussian) -> Gaussian:
        assert isinstance(core.root, DenseRoot)
        root = LowRankRoot(_root_of(q).scales, basis, core.root.matrix)
        return Gaussian(q.points(core.mean @ basis), root, q.log_det + core.log_det)

    def evaluate_core(core: Gaussian, inside: Points) -> tuple[Values, Points]:
        noise = rng.standard_normal((len(inside) // 2, len(q.mean)))
        # Opposite points share their noise outside the basis, so it drops out of the curvature.
        noise = np.tile(noise - noise @ basis.T @ basis, (2, 1))
        values, gradients = evaluate(with_core(core), noise + inside @ basis)
        return values + 0.5 * np.sum(noise**2, axis=1), gradients @ basis.T

    start = Gaussian.diagonal(np.zeros(len(basis)), np.ones(len(basis)))
    return with_core(refine(evaluate_core, start, rng, _CORE_STEPS))


def _root_of(q: Gaussian) -> LowRankRoot:
    assert isinstance(q.root, LowRankRoot)
    return q.root
