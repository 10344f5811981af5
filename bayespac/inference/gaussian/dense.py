"""Fitting a dense Gaussian: Newton's method, then natural-gradient steps.

The work stays where the first Gaussian lies. A loop reads back only whether to stop.
"""

import math
from typing import NamedTuple

import jax
import numpy as np

from bayespac._runtime.portable import Values, beside, either, library, normals, portable
from bayespac.inference.gaussian.distribution import DenseRoot, Evaluate, Gaussian, mean_log_ratio

_PROBE = 0.05  # finite-difference step, in sds of the current fit
_STEP_LENGTHS = np.append(0.0, 2.0 ** np.r_[2, 1.5, 1, 0.5, 0, -0.5, -1:-6:-1, -7:-14:-2])
_FEWEST_POINTS = 32
_RATE, _MOMENTUM = 0.35, 0.7  # at twice this rate the noise of sharp likelihoods blows up


class _Newton(NamedTuple):
    shifts: Values  # along Newton's direction, one for each step length
    axes: Values
    precisions: Values
    is_defined: Values


class _Ascent(NamedTuple):
    q: Gaussian
    best: Gaussian
    best_elbo: Values
    top_rate: Values
    velocity: Values
    steps_left: Values
    extensions: Values


def laplace(evaluate: Evaluate, q: Gaussian, max_steps: int = 30) -> Gaussian:
    """Walk from `q` to near the mode by Newton's method and take the curvature there."""
    size = len(q.mean)
    probes = beside(q, np.vstack([np.zeros(size), _PROBE * np.eye(size)]))
    for _ in range(max_steps):
        newton = _newton(evaluate(q, probes)[1])
        q, is_done = _best_shift(q, newton, evaluate(q, newton.shifts)[0])
        if jax.device_get(is_done):
            break
    return q


def refine(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator, steps: int = 16) -> Gaussian:
    """Raise the ELBO of `q` by damped natural-gradient steps with momentum.

    By Stein's identity the mean curvature under q is -E[z gradientᵀ]. Antithetic, orthogonal
    points make that estimate exact for a Gaussian target.
    """
    size = len(q.mean)
    start = (-math.inf, _RATE, np.zeros(size), steps, 2 * steps)
    state, is_done = _Ascent(q, q, *beside(q, [np.array(value) for value in start])), False
    while not jax.device_get(is_done):
        z = _orthogonal_points(normals(q, rng, max(size, _FEWEST_POINTS // 2), size))
        state, is_done = _ascend(state, z, *evaluate(state.q, z), steps)
    return state.q


def match_moments(q: Gaussian, z: np.ndarray) -> Gaussian:
    """Refit `q` to draws in its own coordinates, where they differ by more than their noise."""
    z = z.reshape(-1, z.shape[-1]).astype(float)
    variances, axes = _eigen(np.atleast_2d(np.cov(z.T)))
    typical = np.median(variances) if len(variances) > 8 else 1.0
    # Pure noise spreads the eigenvalues this far, if a third of the draws count as independent.
    noise = (1 + math.sqrt(3 * z.shape[1] / len(z))) ** 2
    variances = np.where(variances > noise * typical, variances, max(typical, 0.5))
    return _moved(q, z.mean(0), axes, 1 / variances)


@portable
def _newton(gradients: Values) -> _Newton:
    xp = library(gradients)
    is_defined = xp.isfinite(gradients).all()
    gradients = either(is_defined, gradients, xp.zeros_like(gradients))
    curvatures, axes = _eigen((gradients[0] - gradients[1:]) / _PROBE)
    precisions = xp.maximum(xp.abs(curvatures), 0.01)
    direction = axes @ (gradients[0] @ axes / precisions)
    return _Newton(_STEP_LENGTHS[:, None] * direction, axes, precisions, is_defined)


@portable
def _best_shift(q: Gaussian, newton: _Newton, values: Values) -> tuple[Gaussian, Values]:
    xp, best = library(values), values.argmax()
    moved = _moved(q, newton.shifts[best], newton.axes, newton.precisions)
    is_near = (values[best] < values[0] + 1.0) & (xp.abs(xp.log(newton.precisions)).max() < 3.0)
    return either(newton.is_defined, moved, q), is_near | ~newton.is_defined


@portable
def _ascend(
    state: _Ascent, z: Values, values: Values, gradients: Values, steps: int
) -> tuple[_Ascent, Values]:
    xp, q, size = library(z), state.q, z.shape[1]
    state = state._replace(steps_left=state.steps_left - 1)
    estimate = mean_log_ratio(q, z, values)
    # If not, the last step overshot, or q reaches where the density is undefined.
    is_sound = xp.isfinite(gradients).all() & (estimate > state.best_elbo - 10 - size)
    gradients = either(is_sound, gradients, -z)
    is_climbing = (state.steps_left < steps / 2) & (estimate > state.best_elbo + 1 + 0.02 * size)
    is_extended = is_climbing & (state.extensions > 0)
    steps_left = state.steps_left + is_extended

    curvatures, axes = _eigen(-z.T @ gradients / len(z))
    slope = gradients.mean(0) @ axes
    is_near = slope @ slope + 0.5 * xp.sum((curvatures - 1) ** 2) < 0.002 * size + 0.05
    # The last steps shrink, so that they average out the noise of the points.
    rate = either(is_near, 1.0, state.top_rate * xp.minimum(1.0, 0.4 + steps_left / 8))
    precisions = xp.maximum(1 + rate * (curvatures - 1), 0.5)
    shift, velocity = rate * slope / precisions, state.velocity @ axes
    shift += _MOMENTUM * velocity * ((velocity @ shift > 0) & ~is_near)
    shift /= xp.maximum(1.0, xp.linalg.norm(shift) / (3 * math.sqrt(size)))
    onward = _Ascent(
        _moved(q, axes @ shift, axes, precisions),
        *either(estimate > state.best_elbo, (q, estimate), (state.best, state.best_elbo)),
        top_rate=state.top_rate,
        velocity=axes @ (shift * xp.sqrt(precisions)),
        steps_left=steps_left,
        extensions=state.extensions - is_extended,
    )
    state = either(is_sound, onward, _retreat(state))
    return state, (is_sound & is_near) | (state.steps_left == 0)


def _retreat(state: _Ascent) -> _Ascent:
    """Go back to the best Gaussian with half its variance, and slow down."""
    best, xp = state.best, library(state)
    assert isinstance(best.root, DenseRoot)
    root = DenseRoot(best.root.matrix * math.sqrt(0.5))
    narrow = Gaussian(best.mean, root, best.log_det - 0.5 * len(best.mean) * math.log(2))
    slower = xp.maximum(state.top_rate / 2, 0.1)
    return state._replace(q=narrow, best=narrow, top_rate=slower, velocity=0 * state.velocity)


def _moved(q: Gaussian, shift: Values, axes: Values, precisions: Values) -> Gaussian:
    """Return the Gaussian in which q's z has mean `shift` and these precisions along `axes`."""
    assert isinstance(q.root, DenseRoot)
    xp = library(precisions)
    # The symmetric square root, so that the arbitrary signs of the axes do not reach the draws.
    root = DenseRoot(q.root.matrix @ (axes / xp.sqrt(precisions) @ axes.T))
    return Gaussian(q.points(shift), root, q.log_det - 0.5 * xp.log(precisions).sum())


def _eigen(matrix: Values) -> tuple[Values, Values]:
    return library(matrix).linalg.eigh((matrix + matrix.T) / 2)


@portable
def _orthogonal_points(noise: Values) -> Values:
    """Return points whose mean is exactly zero and whose covariance is exactly the identity."""
    xp = library(noise)
    half = math.sqrt(len(noise)) * xp.linalg.qr(noise)[0]
    return xp.vstack([half, -half])
