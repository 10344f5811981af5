"""A Gaussian as mean + root z, with a dense root or a diagonal and low-rank one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from bayespac._runtime.portable import Values, normals, portable

type Pad = Callable[[Values], Values]


class DenseRoot(NamedTuple):
    matrix: Values

    def times(self, z: Values) -> Values:
        return z @ self.matrix.T

    def solve(self, x: np.ndarray) -> np.ndarray:
        sds = np.sqrt(self.variances())  # weights may differ in scale by many orders
        return np.linalg.solve(self.matrix / sds[:, None], (x / sds).T).T

    def variances(self) -> np.ndarray:
        return np.sum(self.matrix**2, axis=1)

    def padded(self, pad: Pad) -> "DenseRoot":
        return DenseRoot(pad(pad(self.matrix).T).T)


class LowRankRoot(NamedTuple):
    """diag(scales) (I + basisᵀ (core - I) basis), where the rows of `basis` are orthonormal."""

    scales: Values
    basis: Values
    core: Values

    def times(self, z: Values) -> Values:
        inside = z @ self.basis.T
        return self.scales * (z + (inside @ self.core.T - inside) @ self.basis)

    def solve(self, x: np.ndarray) -> np.ndarray:
        inverse = LowRankRoot(1.0, self.basis, np.linalg.inv(self.core))
        return inverse.times(x / self.scales)

    def variances(self) -> np.ndarray:
        change = np.sum((self.core.T @ self.basis) ** 2 - self.basis**2, axis=0)
        return self.scales**2 * (1 + change)

    def padded(self, pad: Pad) -> "LowRankRoot":
        return LowRankRoot(pad(self.scales), pad(self.basis), self.core.astype(np.float32))


type Root = DenseRoot | LowRankRoot


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Gaussian:
    """The law of mean + root z for standard normal z."""

    mean: Values
    root: Root
    log_det: Values  # ln |det root|

    @classmethod
    def diagonal(cls, mean: np.ndarray, sds: np.ndarray, *, dense: bool = True) -> "Gaussian":
        no_basis = np.zeros((0, len(sds)))
        root = DenseRoot(np.diag(sds)) if dense else LowRankRoot(sds, no_basis, np.eye(0))
        return cls(mean, root, np.log(sds).sum())

    @property
    def log_peak(self) -> Values:
        return -self.log_det - 0.5 * len(self.mean) * math.log(2 * math.pi)

    def points(self, z: Values) -> Values:
        return self.mean + self.root.times(z)

    def whiten(self, points: np.ndarray) -> np.ndarray:
        """Invert `points`."""
        return self.root.solve(points - self.mean)

    def log_density_at(self, z: Values) -> Values:
        """Return the log density at `points(z)`."""
        if isinstance(z, jax.Array):
            return self.log_peak - 0.5 * (z * z).sum(-1)
        # Stored draws are float32, and too many to copy.
        return self.log_peak - 0.5 * np.einsum("...i,...i", z, z, dtype=float)


# Takes q and points z; returns ln t at q.points(z) and its gradient with respect to z.
type Evaluate = Callable[[Gaussian, Values], tuple[Values, Values]]


def elbo(evaluate: Evaluate, q: Gaussian, rng: np.random.Generator) -> float:
    """Estimate E_q[ln t - ln q], a lower bound on the log evidence."""
    z = normals(q, rng, 256, len(q.mean))
    return float(jax.device_get(mean_log_ratio(q, z, evaluate(q, z)[0])))


@portable
def mean_log_ratio(q: Gaussian, z: Values, log_t: Values) -> Values:
    return (log_t - q.log_density_at(z)).mean()
