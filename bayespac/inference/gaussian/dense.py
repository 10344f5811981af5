"""Fitting a dense Gaussian: Newton's method, then natural-gradient steps."""

import math

import numpy as np
from jaxtyping import Float

from bayespac.inference.gaussian.distribution import (
    PROBE,
    DenseRoot,
    Evaluate,
    Gaussian,
    Points,
    Vector,
    mean_log_ratio,
)
from bayespac.model.shapes import Whitened

# Curvatures, precisions and shifts are in the whitened coordinates of the current fit.
_MOST_NEWTON_STEPS = 30
_STEP_LENGTHS = np.append(0.0, 2.0 ** np.r_[2, 1.5, 1, 0.5, 0, -0.5, -1:-6:-1, -7:-14:-2])
_LEAST_CURVATURE = 0.01
_NEAR_MODE_GAIN, _NEAR_MODE_LOG_PRECISION = 1.0, 3.0  # a step that changes less is Newton's last

_FEWEST_POINTS = 32
_RATE, _MOMENTUM = 0.35, 0.7  # at twice this rate the noise of sharp likelihoods blows up
_LEAST_RATE = 0.1
_LAST_RATE_SHARE, _STEPS_TO_SLOW = 0.4, 8  # the last steps shrink, to average out their noise
_LEAST_PRECISION = 0.5  # so a step at most doubles a variance
_LONGEST_SHIFT = 3  # sds for each weight
# In nats, as a constant and an amount for each weight.
_OVERSHOOT, _CLIMB, _CONVERGED = (10, 1), (1, 0.02), (0.05, 0.002)

_DRAWS_PER_INDEPENDENT = 3  # in a pilot
_FEW_WEIGHTS = 8  # too few for their median variance to be typical
_LEAST_VARIANCE = 0.5

type Axes = Float[np.ndarray, "sampled sampled"]


def laplace(evaluate: Evaluate, q: Gaussian) -> Gaussian:
    """Walk from `q` to near the mode by Newton's method and take the curvature there."""
    size = len(q.mean)
    probes = np.vstack([np.zeros(size), PROBE * np.eye(size)])
    for _ in range(_MOST_NEWTON_STEPS):
        gradients = evaluate(q, probes)[1]
        if not np.isfinite(gradients).all():
            break
        curvatures, axes = _eigen((gradients[0] - gradients[1:]) / PROBE)
        precisions = np.maximum(np.abs(curvatures), _LEAST_CURVATURE)
        shifts = _STEP_LENGTHS[:, None] * (axes @ (gradients[0] @ axes / precisions))
        values = evaluate(q, shifts)[0]
        q = _moved(q, shifts[values.argmax()], axes, precisions)
        is_level = values.max() < values[0] + _NEAR_MODE_GAIN
        if is_level and np.abs(np.log(precisions)).max() < _NEAR_MODE_LOG_PRECISION:
            break
    return q


def refine(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator, steps: int = 16) -> Gaussian:
    """Raise the ELBO of `q` by damped natural-gradient steps with momentum.

    By Stein's identity the mean curvature under q is -E[z gradientᵀ]. Antithetic, orthogonal
    points make that estimate exact for a Gaussian target. While the ELBO still climbs, up to
    twice as many steps are added.
    """
    size = len(q.mean)
    overshoot, climb, converged = (a + b * size for a, b in (_OVERSHOOT, _CLIMB, _CONVERGED))
    best, best_elbo, top_rate, velocity = q, -math.inf, _RATE, np.zeros(size)
    steps_left, extensions = steps, 2 * steps
    while steps_left:
        steps_left -= 1
        z = _orthogonal_points(rng, size)
        values, gradients = evaluate(q, z)
        estimate = mean_log_ratio(q, z, values)
        if not (np.isfinite(gradients).all() and estimate > best_elbo - overshoot):
            # The last step overshot, or q reaches where the density is undefined.
            q = best = _with_half_the_variance(best)
            top_rate, velocity = max(top_rate / 2, _LEAST_RATE), np.zeros(size)
            continue
        if extensions and steps_left < steps / 2 and estimate > best_elbo + climb:
            steps_left, extensions = steps_left + 1, extensions - 1
        if estimate > best_elbo:
            best, best_elbo = q, estimate

        curvatures, axes = _eigen(-z.T @ gradients / len(z))
        slope = gradients.mean(0) @ axes
        if slope @ slope + 0.5 * np.sum((curvatures - 1) ** 2) < converged:
            return _step(q, axes, curvatures, slope, 1.0, np.zeros(size))[0]
        rate = top_rate * min(1.0, _LAST_RATE_SHARE + steps_left / _STEPS_TO_SLOW)
        q, velocity = _step(q, axes, curvatures, slope, rate, velocity)
    return q


def match_moments(q: Gaussian, z: Whitened) -> Gaussian:
    """Refit `q` to draws in its own coordinates, where they differ by more than their noise."""
    z = z.reshape(-1, z.shape[-1]).astype(float)
    variances, axes = _eigen(np.atleast_2d(np.cov(z.T)))
    typical = np.median(variances) if len(variances) > _FEW_WEIGHTS else 1.0
    # Pure noise spreads the eigenvalues this far.
    noise = (1 + math.sqrt(_DRAWS_PER_INDEPENDENT * z.shape[1] / len(z))) ** 2
    variances = np.where(variances > noise * typical, variances, max(typical, _LEAST_VARIANCE))
    return _moved(q, z.mean(0), axes, 1 / variances)


def _step(
    q: Gaussian, axes: Axes, curvatures: Vector, slope: Vector, rate: float, velocity: Vector
) -> tuple[Gaussian, Vector]:
    """Return the next Gaussian, and the velocity in its coordinates. `slope` is along `axes`."""
    precisions = np.maximum(1 + rate * (curvatures - 1), _LEAST_PRECISION)
    shift, velocity = rate * slope / precisions, velocity @ axes
    if velocity @ shift > 0:
        shift += _MOMENTUM * velocity
    shift /= max(1.0, float(np.linalg.norm(shift)) / (_LONGEST_SHIFT * math.sqrt(len(shift))))
    return _moved(q, axes @ shift, axes, precisions), axes @ (shift * np.sqrt(precisions))


def _with_half_the_variance(q: Gaussian) -> Gaussian:
    assert isinstance(q.root, DenseRoot)
    root = DenseRoot(q.root.matrix * math.sqrt(0.5))
    return Gaussian(q.mean, root, q.log_det - 0.5 * len(q.mean) * math.log(2))


def _moved(q: Gaussian, shift: Vector, axes: Axes, precisions: Vector) -> Gaussian:
    """Return the Gaussian in which q's z has mean `shift` and these precisions along `axes`."""
    assert isinstance(q.root, DenseRoot)
    # The symmetric square root, so that the arbitrary signs of the axes do not reach the draws.
    root = DenseRoot(q.root.matrix @ (axes / np.sqrt(precisions) @ axes.T))
    return Gaussian(q.points(shift), root, q.log_det - 0.5 * np.log(precisions).sum())


def _eigen(matrix: Axes) -> tuple[Vector, Axes]:
    return np.linalg.eigh((matrix + matrix.T) / 2)


def _orthogonal_points(rng: np.random.Generator, size: int) -> Points:
    """Return points whose mean is exactly zero and whose covariance is exactly the identity."""
    noise = rng.standard_normal((max(size, _FEWEST_POINTS // 2), size))
    half = math.sqrt(len(noise)) * np.linalg.qr(noise)[0]
    return np.vstack([half, -half])
