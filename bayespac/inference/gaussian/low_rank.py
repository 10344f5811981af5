"""Fitting a diagonal plus low-rank Gaussian, for more weights than a dense one can afford."""

from typing import NamedTuple

import numpy as np

from bayespac._runtime.portable import Values, beside, either, library, normals, portable, signs
from bayespac.inference.gaussian.dense import refine
from bayespac.inference.gaussian.distribution import DenseRoot, Evaluate, Gaussian, LowRankRoot

RANK = 256
_PAIRS = 64  # of antithetic points in a step on the diagonal
_BENDING_POINTS = 16
_POWER_STEPS = 3
_PROBE = 0.05


class _Search(NamedTuple):
    """The state of conjugate gradients."""

    direction: Values
    slope: Values


def fit_low_rank(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> Gaussian:
    """Fit the diagonal, then a dense Gaussian where that is worst, then the diagonal again."""
    q = _fit_diagonal(evaluate, q, rng, steps=32)
    assert isinstance(q.root, LowRankRoot)
    if not len(q.root.basis):
        q = _fit_core(evaluate, q, _worst_directions(evaluate, q, rng), rng)
    return _fit_diagonal(evaluate, q, rng, steps=24)


def match_variances(q: Gaussian, z: np.ndarray) -> Gaussian:
    """Give `q` the means and variances of draws in its own coordinates. Correlations stay."""
    assert isinstance(q.root, LowRankRoot)
    draws = q.points(z.reshape(-1, z.shape[-1]))
    # A weight that never moved keeps some width.
    factors = np.sqrt(np.maximum(draws.var(0) / q.root.variances(), 0.25))
    root = q.root._replace(scales=q.root.scales * factors)
    return Gaussian(draws.mean(0), root, q.log_det + np.log(factors).sum())


def _fit_diagonal(
    evaluate: Evaluate, q: Gaussian, rng: np.random.Generator, steps: int
) -> Gaussian:
    """Take natural-gradient steps on the scales, and conjugate-gradient steps on the mean."""
    size = len(q.mean)
    search = beside(q, _Search(np.zeros(size), np.ones(size)))
    for step in range(steps):
        z = _with_opposites(signs(q, rng, _PAIRS, size))
        gradients = evaluate(q, z)[1]
        search, further = _turn(search, z, gradients)
        rate = min(0.5, 0.1 + (steps - step) / 32)
        q = _step_diagonal(q, search, z, gradients, evaluate(q, further)[1], rate)
    return q


@portable
def _with_opposites(points: Values) -> Values:
    return library(points).stack([points, -points], axis=1).reshape(-1, points.shape[1])


@portable
def _turn(search: _Search, z: Values, gradients: Values) -> tuple[_Search, Values]:
    """Also return some points moved one sd along the new direction, to give its curvature."""
    xp = library(z)
    is_defined = xp.isfinite(gradients).all()
    slope = either(is_defined, gradients, z).mean(0)
    carry = xp.clip(slope @ (slope - search.slope) / (search.slope @ search.slope + 1e-300), 0, 0.9)
    search = either(is_defined, _Search(slope + carry * search.direction, slope), search)
    return search, z[:_BENDING_POINTS] + _unit(search.direction)


@portable
def _step_diagonal(
    q: Gaussian, search: _Search, z: Values, gradients: Values, further: Values, rate: float
) -> Gaussian:
    assert isinstance(q.root, LowRankRoot)
    xp, unit = library(z), _unit(search.direction)
    is_defined = xp.isfinite(gradients).all()
    can_move = is_defined & xp.isfinite(further).all()
    gradients = either(is_defined, gradients, -z)
    bend = xp.mean((gradients[:_BENDING_POINTS] - either(can_move, further, 0.0)) @ unit)
    length = xp.clip(search.slope @ unit / xp.maximum(bend, 0.2), 0, len(unit) ** 0.5)
    precisions = xp.maximum(1 + rate * (-xp.mean(z * gradients, axis=0) - 1), 0.5)
    precisions = xp.where(is_defined, precisions, 4.0)
    root = q.root._replace(scales=q.root.scales / xp.sqrt(precisions))
    mean = q.points(unit * length * can_move)
    return Gaussian(mean, root, q.log_det - 0.5 * xp.log(precisions).sum())


def _unit(direction: Values) -> Values:
    return direction / (library(direction).linalg.norm(direction) + 1e-30)


def _worst_directions(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> Values:
    """Find by subspace iteration where the curvature at a typical point is furthest from q's."""
    size = len(q.mean)
    directions, point = normals(q, rng, min(RANK, size), size), normals(q, rng, size)
    basis, probes = _basis_and_probes(directions, point)
    for _ in range(_POWER_STEPS):
        basis, probes = _basis_and_probes(_misfit(basis, evaluate(q, probes)[1]), point)
    return basis


@portable
def _basis_and_probes(directions: Values, point: Values) -> tuple[Values, Values]:
    xp = library(point)
    basis = xp.linalg.qr(directions.T)[0].T
    return basis, xp.vstack([point, point + _PROBE * basis])


@portable
def _misfit(basis: Values, gradients: Values) -> Values:
    curved = (gradients[0] - gradients[1:]) / _PROBE
    return library(basis).nan_to_num(curved, posinf=0, neginf=0) - basis


def _fit_core(evaluate: Evaluate, q: Gaussian, basis: Values, rng: np.random.Generator) -> Gaussian:
    def evaluate_core(core: Gaussian, inside: Values) -> tuple[Values, Values]:
        noise = normals(q, rng, len(inside) // 2, len(q.mean))
        z, log_noise = _surround(inside, noise, basis)
        return _within(basis, log_noise, *evaluate(_with_core(q, basis, core), z))

    start = beside(q, Gaussian.diagonal(np.zeros(len(basis)), np.ones(len(basis))))
    return _with_core(q, basis, refine(evaluate_core, start, rng, steps=10))


@portable
def _with_core(q: Gaussian, basis: Values, core: Gaussian) -> Gaussian:
    assert isinstance(q.root, LowRankRoot)
    assert isinstance(core.root, DenseRoot)
    root = LowRankRoot(q.root.scales, basis, core.root.matrix)
    return Gaussian(q.points(core.mean @ basis), root, q.log_det + core.log_det)


@portable
def _surround(inside: Values, noise: Values, basis: Values) -> tuple[Values, Values]:
    """Return whole points with noise outside the basis, and that noise's log density."""
    xp = library(noise)
    # Opposite points share their noise, which then drops out of the curvature.
    noise = xp.tile(noise - noise @ basis.T @ basis, (2, 1))
    return noise + inside @ basis, -0.5 * xp.sum(noise**2, axis=1)


@portable
def _within(
    basis: Values, log_noise: Values, values: Values, gradients: Values
) -> tuple[Values, Values]:
    return values - log_noise, gradients @ basis.T
