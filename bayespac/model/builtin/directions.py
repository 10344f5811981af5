"""The directions in which rows can inform the built-in model.

One-hot columns, more columns than rows, and softmax all leave directions that change no row's
class probabilities.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
from jaxtyping import Bool, Float

from bayespac._runtime.linalg import eigh, thin_svd
from bayespac._runtime.spread import SpreadMatrix
from bayespac.model.shapes import Features

_LARGEST_DECOMPOSITION = 4096
_LARGEST_EIGENVALUE = 1e10  # beyond it, rounding could pass a real direction off as empty
_EMPTY = 1e-13  # of the largest eigenvalue
_LEAST_VARIANCE = 1e-200

type PerFeature = Float[np.ndarray, " features"]


@dataclass(frozen=True, kw_only=True)
class Directions:
    centre: PerFeature  # the row at which the intercept's prior applies
    sds: PerFeature  # that standardise the features
    varies: Bool[np.ndarray, " features"]  # whether each ever differs from the centre
    # Orthonormal, over the features that vary. None keeps those as they are.
    axes: Float[np.ndarray, "varying rank"] | None
    class_basis: Float[np.ndarray, "scores sides"]  # orthonormal; softmax ignores a common shift
    has_intercept: bool

    @property
    def rank(self) -> int:
        return int(self.varies.sum()) if self.axes is None else self.axes.shape[1]

    def rotate(self, X: Features) -> Float[np.ndarray, "rows rank"]:
        """Return the rows, standardised, along the axes."""
        columns = slice(None) if self.varies.all() else self.varies
        standard = X[:, columns] - self.centre[columns]
        standard *= 1 / self.sds[columns]
        return standard if self.axes is None else standard @ self.axes


def informed_directions(
    X: SpreadMatrix, n_classes: int, standardise: bool, has_intercept: bool
) -> Directions:
    low, high, _ = X.statistics
    centre, sds = np.zeros(len(low)), np.ones(len(low))
    if standardise:
        mean, sds = _means_and_sds(X)
        centre = mean if has_intercept else centre
    varies = (low != centre) | (high != centre)
    varies[0] |= not varies.any()  # leave something to sample
    unrotated = Directions(
        centre=centre,
        sds=sds,
        varies=varies,
        axes=None,
        class_basis=np.eye(1) if n_classes == 2 else scipy.linalg.helmert(n_classes).T,
        has_intercept=has_intercept,
    )
    return replace(unrotated, axes=_principal_axes(unrotated, X))


def _means_and_sds(X: SpreadMatrix) -> tuple[PerFeature, PerFeature]:
    """The sd of a 0/1 column, or of a constant one, counts as 1."""
    low, high, sums = X.statistics
    mean = np.where(low == high, low, sums / X.n_rows)

    def squares(block: np.ndarray) -> np.ndarray:
        deviations = block - mean
        return np.einsum("ij,ij->j", deviations, deviations)

    variance = X.sum(squares) / X.n_rows
    return mean, np.where(_are_indicators(X) | (variance < _LEAST_VARIANCE), 1.0, np.sqrt(variance))


def _are_indicators(X: SpreadMatrix) -> Bool[np.ndarray, " features"]:
    """Find the columns of whole numbers in which at least half of those that are not 0 are 1.

    The encoder leaves a column whole if the prior rows have only 0 and 1, or only one value.
    Scaling it here for a stray 2 would make this prior far wider than the reference's.
    """
    low, high, _ = X.statistics
    found = (high - low >= 1) & (low == np.rint(low)) & (high == np.rint(high))
    origins = np.where(high - low == 1, low, 0.0)[found]

    def counts(block: np.ndarray) -> np.ndarray:
        steps = block[:, found]
        steps -= origins
        kinds = (steps == 1, steps != 0, steps != np.rint(steps))
        return np.array([kind.sum(0) for kind in kinds])

    if found.any():
        ones, others, fractions = X.sum(counts)
        found[found] = (fractions == 0) & (2 * ones >= others)
    return found


def _principal_axes(
    unrotated: Directions, X: SpreadMatrix
) -> Float[np.ndarray, "varying rank"] | None:
    """Return the axes along which the standardised rows vary, if they can be found."""
    n_columns = unrotated.rank

    def gram(block: np.ndarray) -> np.ndarray:
        standard = unrotated.rotate(block)
        return standard.T @ standard

    if X.whole is not None and X.n_rows < min(n_columns, _LARGEST_DECOMPOSITION):
        axes, roots, _ = thin_svd(unrotated.rotate(X.whole).T)
        eigenvalues = roots**2
    elif 0 < n_columns <= _LARGEST_DECOMPOSITION:
        eigenvalues, axes = eigh(X.sum(gram))
    else:
        return None
    if not eigenvalues.max() < _LARGEST_EIGENVALUE:
        return None
    axes = axes[:, eigenvalues > _EMPTY * eigenvalues.max()]
    # An axis's sign is arbitrary. Fixing it keeps the draws the same when the units change.
    return axes * np.where(np.cos(np.arange(n_columns) ** 2.0) @ axes < 0, -1.0, 1.0)
