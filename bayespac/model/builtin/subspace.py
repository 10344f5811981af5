"""The built-in model's weights as a sampled part and a rest that follows the prior.

Standardised, the prior is N(0, σ²I) in any rotation. Along a direction that the rows do not inform
the posterior is that prior exactly, so it is drawn directly and NUTS samples only the others.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from bayespac.model.builtin.directions import Directions
from bayespac.model.interface import Coordinates
from bayespac.model.padding import Padding
from bayespac.model.shapes import PerDraw, Sampled, Weights

INTERCEPT_SCALE = 5.0

# Before flattening, and in the prior's independent form. Each row ends with its intercept, if any.
type _AllWeights = Float[np.ndarray, "*draws scores columns"]
type _SampledWeights = Float[np.ndarray, "*draws sides directions"]


def prior_sds(scale: float, n_slopes: int, has_intercept: bool) -> Float[np.ndarray, " columns"]:
    return np.array([scale] * n_slopes + [INTERCEPT_SCALE] * has_intercept, float)


def split_weights(
    weights: Weights, n_scores: int, n_features: int
) -> tuple[Float[np.ndarray, "*draws scores features"], Float[np.ndarray, "*draws scores"]]:
    """Return the slopes and the intercepts."""
    weights = weights.reshape(*weights.shape[:-1], n_scores, -1)
    return weights[..., :n_features], weights[..., n_features:].sum(-1)


@dataclass(frozen=True)
class Subspace(Coordinates):
    directions: Directions
    prior_scale: float

    @property
    def sampled_sds(self) -> Float[np.ndarray, " directions"]:
        return prior_sds(self.prior_scale, self.directions.rank, self.directions.has_intercept)

    def lift(self, sampled: Sampled, rng: np.random.Generator) -> Weights:
        directions, sds = self.directions, self._all_sds
        shape = (*sampled.shape[:-1], len(directions.class_basis), len(sds))
        sampled = sampled.reshape(*shape[:-2], -1, len(self.sampled_sds))
        if sampled.shape == shape:
            standard = self._outward(sampled)
        else:
            standard = rng.standard_normal(shape) * sds
            standard += self._outward(sampled - self._inward(standard))
        slopes, intercepts = np.split(standard, [len(directions.sds)], axis=-1)
        slopes /= directions.sds
        intercepts -= (slopes @ directions.centre)[..., None]
        return standard.reshape(*shape[:-2], -1)

    def project(self, weights: Weights) -> tuple[Sampled, PerDraw]:
        standard, sds = self._standardised(weights), self._all_sds
        sampled = self._inward(standard)
        rest = (standard - self._outward(sampled)) / sds
        n_scores, n_sides = self.directions.class_basis.shape
        log_constant = n_scores * (
            np.log(self.directions.sds).sum() - _log_normalisers(sds)
        ) + n_sides * _log_normalisers(self.sampled_sds)
        log_rest = log_constant - 0.5 * np.einsum("...ij,...ij", rest, rest)
        return sampled.reshape(*weights.shape[:-1], -1), log_rest

    @property
    def _all_sds(self) -> Float[np.ndarray, " columns"]:
        return prior_sds(self.prior_scale, len(self.directions.sds), self.directions.has_intercept)

    def _standardised(self, weights: Weights) -> _AllWeights:
        directions = self.directions
        standard = weights.reshape(*weights.shape[:-1], len(directions.class_basis), -1).copy()
        slopes, intercepts = np.split(standard, [len(directions.sds)], axis=-1)
        intercepts += (slopes @ directions.centre)[..., None]
        slopes *= directions.sds
        return standard

    def _inward(self, standard: _AllWeights) -> _SampledWeights:
        varies, axes = self.directions.varies, self.directions.axes
        slopes, intercepts = np.split(standard, [len(varies)], axis=-1)
        slopes = _times(slopes if varies.all() else slopes[..., varies], axes)
        return _mix(self.directions.class_basis.T, np.concatenate([slopes, intercepts], axis=-1))

    def _outward(self, sampled: _SampledWeights) -> _AllWeights:
        varies, axes = self.directions.varies, self.directions.axes
        by_score = _mix(self.directions.class_basis, sampled)
        slopes, intercepts = np.split(by_score, [self.directions.rank], axis=-1)
        slopes = _times(slopes, None if axes is None else axes.T)
        if not varies.all():
            slopes = Padding(np.flatnonzero(varies), len(varies)).pad(slopes, float)
        return np.concatenate([slopes, intercepts], axis=-1)


def _log_normalisers(sds: np.ndarray) -> float:
    return float(np.log(sds).sum()) + 0.5 * len(sds) * math.log(2 * math.pi)


def _times(points: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    """Multiply the last axis, in one matrix product."""
    return points if matrix is None else np.tensordot(points, matrix, 1)


def _mix(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points if matrix.size == 1 else matrix @ points
