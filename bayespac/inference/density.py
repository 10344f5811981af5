"""The unnormalised log density ln t, in whitened coordinates.

With q = N(mean, root rootᵀ) and sampled = mean + root z,

    ln t(sampled) - ln q(sampled) = constant - remainder(z).

The remainder is small where q fits, so float32 holds it well; the constant is float64.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayespac._runtime.batches import map_batches
from bayespac._runtime.cluster import sum_in_float64
from bayespac._runtime.programs import ModelStep, Programs
from bayespac.inference.gaussian.distribution import Evaluate, Gaussian, Points, Root, Values
from bayespac.model.flat import LogParts, Point
from bayespac.model.interface import Density
from bayespac.model.joint import LogJoint, Scalar


class Remainder(NamedTuple):
    """-ln t + ln q as a JAX function of padded z, up to a constant."""

    joint: LogJoint
    mean: Point
    root: Root
    at_mean: LogParts

    @property
    def programs(self) -> Programs:
        return self.joint.programs

    def value_and_gradient(self, z: Point) -> tuple[Scalar, Point]:
        with jax.default_matmul_precision("highest"):  # GPUs would round products to TF32
            sampled, pull_back = jax.vjp(lambda z: self.mean + self.root.times(z), z)
            log_ratio, slope = self.joint.log_ratio(sampled, self.at_mean)
            return -log_ratio - 0.5 * jnp.sum(z * z), -pull_back(slope)[0] - z


@dataclass(frozen=True)
class WhitenedDensity:
    """A density in the coordinates z that make `q` standard normal."""

    density: Density
    q: Gaussian
    remainder: Remainder
    constant: float

    def evaluate(self, z: Points) -> tuple[Values, Points]:
        """Return the remainder, which is infinite where undefined, and its gradient."""
        padding, placement = self.density.padding, self.density.placement
        values, gradients = map_batches(
            partial(_remainders, self.remainder),
            [padding.pad(z)],
            placement.batch,
            n_threads=placement.n_threads,
            may_stall=placement.platform != "cpu",
        )
        values = np.where(np.isnan(values), np.inf, values.astype(float))
        return values, padding.unpad(gradients).astype(float)


def whiten(density: Density, q: Gaussian) -> WhitenedDensity:
    mean, root = jax.device_put((density.padding.pad(q.mean), q.root.padded(density.padding)))
    at_mean = _parts(density.joint, mean)
    constant = sum(map(sum_in_float64, at_mean)) - q.log_peak
    return WhitenedDensity(density, q, Remainder(density.joint, mean, root, at_mean), constant)


def evaluator(density: Density) -> Evaluate:
    """Return ln t and its gradient as a Gaussian fit asks for them."""

    def evaluate(q: Gaussian, z: Points) -> tuple[Values, Points]:
        whitened = whiten(density, q)
        remainder, gradient = whitened.evaluate(z)
        return whitened.constant - remainder + q.log_density_at(z), -gradient - z

    return evaluate


@ModelStep
def _parts(joint: LogJoint, weights: Point) -> LogParts:
    return joint.parts(weights)


@ModelStep
def _remainders(
    remainder: Remainder, z: Float[Array, "batch padded"]
) -> tuple[Float[Array, " batch"], Float[Array, "batch padded"]]:
    return jax.vmap(remainder.value_and_gradient)(z)
