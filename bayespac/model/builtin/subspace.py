"""The directions in which rows can inform the built-in model.

Standardised, the prior is N(0, σ²I) in any rotation. Along a direction that changes no row's
class probabilities the posterior is that prior exactly, so it is drawn directly and NUTS samples
only the rest. One-hot columns, more columns than rows, and softmax all have such directions.
"""

import math
from dataclasses import dataclass

import numpy as np

from bayespac._runtime import cluster
from bayespac._runtime.jax_threads import interruptibly
from bayespac._runtime.threads import map_rows
from bayespac.model.flat import scatter
from bayespac.model.interface import Coordinates

INTERCEPT_SCALE = 5.0
_LARGEST_DECOMPOSITION = 4096
_LARGEST_EIGENVALUE = 1e10  # beyond it, rounding could pass a real direction off as empty


@dataclass(frozen=True, kw_only=True)
class Subspace(Coordinates):
    """Weights are shaped (scores, features + intercept), and the sampled vector likewise
    (contrasts, directions + intercept), both flattened."""

    centre: np.ndarray  # the row at which the intercept's prior applies
    unit: np.ndarray  # of each feature
    varies: np.ndarray  # whether each feature ever differs from the centre
    basis: np.ndarray | None  # orthonormal columns over those that do; None keeps them as they are
    contrasts: np.ndarray  # orthonormal columns over the scores
    prior_scale: float
    has_intercept: bool

    @property
    def rank(self) -> int:
        return int(self.varies.sum()) if self.basis is None else self.basis.shape[1]

    @property
    def sampled_sds(self) -> np.ndarray:
        return self._sds(self.rank)

    def rotate(self, X: np.ndarray) -> np.ndarray:
        """Return the rows in the sampled coordinates."""
        columns = slice(None) if self.varies.all() else self.varies
        standard = X[:, columns] - self.centre[columns]
        standard *= 1 / self.unit[columns]
        return standard if self.basis is None else standard @ self.basis

    def standardise(self, weights: np.ndarray) -> np.ndarray:
        """Return the weights in the prior's independent form, shaped (..., scores, columns)."""
        standard = weights.reshape(*weights.shape[:-1], len(self.contrasts), -1).copy()
        features = standard[..., : len(self.unit)]
        standard[..., len(self.unit) :] += (features @ self.centre)[..., None]
        features *= self.unit
        return standard

    def lift(self, sampled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sds = self._sds(len(self.unit))
        shape = (*sampled.shape[:-1], len(self.contrasts), len(sds))
        sampled = sampled.reshape(*shape[:-2], -1, len(self.sampled_sds))
        if sampled.shape == shape:
            standard = self._outward(sampled)
        else:
            standard = rng.standard_normal(shape) * sds
            standard += self._outward(sampled - self._inward(standard))
        features = standard[..., : len(self.unit)]
        features /= self.unit
        standard[..., len(self.unit) :] -= (features @ self.centre)[..., None]
        return standard.reshape(*shape[:-2], -1)

    def project(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        standard = self.standardise(weights)
        sampled = self._inward(standard)
        sds = self._sds(len(self.unit))
        rest = (standard - self._outward(sampled)) / sds
        n_scores, n_contrasts = self.contrasts.shape
        log_constant = n_scores * (
            np.log(self.unit).sum() - _log_normalisers(sds)
        ) + n_contrasts * _log_normalisers(self.sampled_sds)
        log_rest = log_constant - 0.5 * np.einsum("...ij,...ij", rest, rest)
        return sampled.reshape(*weights.shape[:-1], -1), log_rest

    def _sds(self, count: int) -> np.ndarray:
        return np.array([self.prior_scale] * count + [INTERCEPT_SCALE] * self.has_intercept)

    def _inward(self, standard: np.ndarray) -> np.ndarray:
        features, intercept = np.split(standard, [len(self.unit)], axis=-1)
        features = _times(features if self.varies.all() else features[..., self.varies], self.basis)
        return _mix(self.contrasts.T, np.concatenate([features, intercept], axis=-1))

    def _outward(self, sampled: np.ndarray) -> np.ndarray:
        directions, intercept = np.split(_mix(self.contrasts, sampled), [self.rank], axis=-1)
        features = _times(directions, None if self.basis is None else self.basis.T)
        if not self.varies.all():
            features = scatter(features, np.flatnonzero(self.varies), len(self.unit), float)
        return np.concatenate([features, intercept], axis=-1)


def informed_basis(unrotated: Subspace, X: np.ndarray) -> np.ndarray | None:
    """Return the principal axes along which the standardised rows vary, if they can be found."""
    n_columns = unrotated.rank

    def gram_of(rows: slice) -> np.ndarray:
        block = unrotated.rotate(X[rows])
        return block.T @ block

    if len(X) < min(n_columns, _LARGEST_DECOMPOSITION) and not cluster.is_distributed():
        rows = unrotated.rotate(X)
        axes, roots, _ = interruptibly(lambda: np.linalg.svd(rows.T, full_matrices=False))
        eigenvalues = roots**2
    elif 0 < n_columns <= _LARGEST_DECOMPOSITION:
        gram = cluster.total(sum(map_rows(gram_of, X.shape)))
        eigenvalues, axes = interruptibly(lambda: np.linalg.eigh(gram))
    else:
        return None
    if not eigenvalues.max() < _LARGEST_EIGENVALUE:
        return None
    axes = axes[:, eigenvalues > 1e-13 * eigenvalues.max()]
    # An axis's sign is arbitrary. Fixing it keeps the draws the same when the units change.
    return axes * np.where(np.cos(np.arange(n_columns) ** 2.0) @ axes < 0, -1.0, 1.0)


def _log_normalisers(sds: np.ndarray) -> float:
    return float(np.log(sds).sum()) + 0.5 * len(sds) * math.log(2 * math.pi)


def _times(points: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    """Multiply the last axis, in one matrix product."""
    return points if matrix is None else np.tensordot(points, matrix, 1)


def _mix(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points if matrix.size == 1 else matrix @ points
