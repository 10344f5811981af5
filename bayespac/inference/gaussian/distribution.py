"""A Gaussian as mean + root z, with a dense root or a diagonal and low-rank one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayespac.model.padding import Padding
from bayespac.model.shapes import PerDraw, Sampled, Whitened

_ELBO_DRAWS = 256
PROBE = 0.05  # finite-difference step, in sds of the current fit

type Vector = Float[np.ndarray, " sampled"]
type Points = Float[np.ndarray, "points sampled"]
type Values = Float[np.ndarray, " points"]


# A padded root is also applied within compiled code, to JAX arrays.
class DenseRoot(NamedTuple):
    matrix: Float[np.ndarray, "sampled sampled"]

    def times(self, z: Any) -> Any:
        return z @ self.matrix.T

    def solve(self, x: Sampled) -> Whitened:
        sds = np.sqrt(self.variances())  # weights may differ in scale by many orders
        return np.linalg.solve(self.matrix / sds[:, None], (x / sds).T).T

    def variances(self) -> Vector:
        return np.sum(self.matrix**2, axis=1)

    def padded(self, padding: Padding) -> "DenseRoot":
        return DenseRoot(padding.pad(padding.pad(self.matrix).T).T)


class LowRankRoot(NamedTuple):
    """diag(scales) (I + basisᵀ (core - I) basis), where the rows of `basis` are orthonormal."""

    scales: Float[np.ndarray, " sampled"]
    basis: Float[np.ndarray, "rank sampled"]
    core: Float[np.ndarray, "rank rank"]

    def times(self, z: Any) -> Any:
        inside = z @ self.basis.T
        return self.scales * (z + (inside @ self.core.T - inside) @ self.basis)

    def solve(self, x: Sampled) -> Whitened:
        inverse = LowRankRoot(np.ones(1), self.basis, np.linalg.inv(self.core))
        return inverse.times(x / self.scales)

    def variances(self) -> Vector:
        change = np.sum((self.core.T @ self.basis) ** 2 - self.basis**2, axis=0)
        return self.scales**2 * (1 + change)

    def padded(self, padding: Padding) -> "LowRankRoot":
        core = self.core.astype(np.float32)
        return LowRankRoot(padding.pad(self.scales), padding.pad(self.basis), core)


type Root = DenseRoot | LowRankRoot


@dataclass(frozen=True)
class Gaussian:
    """The law of mean + root z for standard normal z."""

    mean: Vector
    root: Root
    log_det: float  # ln |det root|

    @classmethod
    def diagonal(cls, mean: Vector, sds: Vector, *, dense: bool = True) -> "Gaussian":
        no_basis = np.zeros((0, len(sds)))
        root = DenseRoot(np.diag(sds)) if dense else LowRankRoot(sds, no_basis, np.eye(0))
        return cls(mean, root, np.log(sds).sum())

    @property
    def log_peak(self) -> float:
        return -self.log_det - 0.5 * len(self.mean) * math.log(2 * math.pi)

    def points(self, z: Whitened) -> Sampled:
        return self.mean + self.root.times(z)

    def whiten(self, points: Sampled) -> Whitened:
        """Invert `points`."""
        flat = points.reshape(-1, len(self.mean))
        return self.root.solve(flat - self.mean).reshape(points.shape)

    def log_density_at(self, z: Whitened) -> PerDraw:
        """Return the log density at `points(z)`."""
        # Stored draws are float32, and too many to copy.
        return self.log_peak - 0.5 * np.einsum("...i,...i", z, z, dtype=float)


# Takes q and points z; returns ln t at q.points(z) and its gradient with respect to z.
type Evaluate = Callable[[Gaussian, Points], tuple[Values, Points]]


def elbo(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> float:
    """Estimate E_q[ln t - ln q], a lower bound on the log evidence."""
    z = rng.standard_normal((_ELBO_DRAWS, len(q.mean)))
    return mean_log_ratio(q, z, evaluate(q, z)[0])


def mean_log_ratio(q: Gaussian, z: Points, log_t: Values) -> float:
    return float((log_t - q.log_density_at(z)).mean())
