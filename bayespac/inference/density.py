"""A model and its rows as the unnormalised log density t, in whitened coordinates.

With q = N(mean, root rootᵀ) and weights = mean + root z,

    ln t(weights) - ln q(weights) = constant - remainder(z).

The remainder is small where q fits, so float32 holds it well; the constant is float64.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayespac._runtime.cluster import sum_in_float64
from bayespac._runtime.jax_threads import LANES, in_lanes
from bayespac._runtime.portable import Values, library, portable, to_device
from bayespac._runtime.programs import ModelStep, Programs
from bayespac.inference.gaussian.distribution import Gaussian, Root
from bayespac.model.flat import Rows, Terms, log_priors, scatter
from bayespac.model.interface import Problem

HOST_PLATFORMS = ("cpu",)
_CPU_BATCH, _GPU_BATCHES = 16, (16, 256)
_LOGITS_PER_GPU = 2**27


class Remainder(NamedTuple):
    """-ln t + ln q as a JAX function of z, up to a constant."""

    rows: Rows
    mean: Array
    root: Root
    at_mean: Terms

    @property
    def programs(self) -> Programs:
        return self.rows.programs

    def value_and_gradient(self, z: Array) -> tuple[Array, Array]:
        with jax.default_matmul_precision("highest"):  # GPUs would round products to TF32
            weights, pull_back = jax.vjp(lambda z: self.mean + self.root.times(z), z)
            rise, slope = self._rise(weights)
            return -rise - 0.5 * jnp.sum(z * z), -pull_back(slope)[0] - z

    def _rise(self, weights: Array) -> tuple[Array, Array]:
        """Return ln t less its value at the mean, and its gradient."""
        rows, at_mean = self.rows, self.at_mean
        if not rows.plan.block:
            return jax.value_and_grad(_rise)(weights, rows, at_mean)
        count = len(rows.X) // rows.plan.block

        def add(total: tuple[Array, Array], index: Array) -> tuple[tuple[Array, Array], None]:
            def cut(array: Array) -> Array:
                if array.shape[:1] != rows.y.shape:
                    return array
                return jax.lax.dynamic_slice_in_dim(array, index * rows.plan.block, rows.plan.block)

            part = jax.value_and_grad(_rise)(
                weights, *jax.tree.map(cut, (rows, at_mean)), 1 / count
            )
            return (total[0] + part[0], total[1] + part[1]), None

        return jax.lax.scan(add, (jnp.zeros(()), jnp.zeros_like(weights)), jnp.arange(count))[0]


def _rise(weights: Array, rows: Rows, at_mean: Terms, share: float = 1.0) -> Array:
    terms = rows.terms(weights)
    others = (terms.prior - at_mean.prior) + (terms.factors - at_mean.factors)
    # Subtract row by row: a float32 sum of a million log likelihoods is off by 0.06.
    return jnp.sum(terms.rows - at_mean.rows) + share * others


@dataclass(frozen=True)
class Density:
    """ln t over the sampled vector. The model may have more weights, as padding, kept at zero."""

    problem: Problem

    def __post_init__(self) -> None:
        # Held, so that other threads' fits cannot push this one's code out.
        vars(self)["_programs"] = self.problem.rows.programs

    @property
    def size(self) -> int:
        return len(self.problem.live)

    @property
    def devices(self) -> list[jax.Device]:
        return list(self.problem.rows.X.sharding.device_set)

    @property
    def device_name(self) -> str:
        count = len(self.devices)
        return f"{count} × " * (count > 1) + self.devices[0].device_kind

    @property
    def lanes(self) -> int:
        """Threads that share the work. Collectives need one order, and a GPU one large batch."""
        return LANES if len(self.devices) == 1 and self.devices[0].platform == "cpu" else 1

    @property
    def batch(self) -> int:
        """How many points fill the device."""
        if self.devices[0].platform == "cpu":
            return _CPU_BATCH
        rows = self.problem.rows
        logits_per_point = len(rows.X) * max(rows.model.size // rows.X.shape[1], 1)
        room = _LOGITS_PER_GPU * len(self.devices) // logits_per_point
        return 1 << (int(np.clip(room, *_GPU_BATCHES)).bit_length() - 1)

    @property
    def is_on_host(self) -> bool:
        return self.devices[0].platform in HOST_PLATFORMS

    @cached_property
    def padding(self) -> "Padding":
        return Padding(self.problem.live, self.problem.rows.model.size, self.batch)

    def place(self, q: Gaussian) -> Gaussian:
        """Put `q` where it is best fitted. A CPU's memory is the host's, so there it stays."""
        return q if self.is_on_host else to_device(q)

    def whiten(self, q: Gaussian) -> "Whitened":
        rows = self.problem.rows
        padded = _padded(self.padding, q)
        mean, root = jax.device_put(padded) if library(q) is np else padded
        at_mean = _terms(rows, mean)
        return Whitened(self, q, Remainder(rows, mean, root, at_mean), _constant(q, at_mean))

    def log_prior(self, sampled: np.ndarray) -> np.ndarray:
        """Return the model's own log prior, for each chain and draw."""
        return np.asarray(log_priors(self.problem.rows, self.padding.pad(sampled)), float)

    def evaluate(self, q: Gaussian, z: Values) -> tuple[Values, Values]:
        """Return ln t at q's points `z`, and its gradient with respect to z, where they lie."""
        target = self.whiten(q)
        return _log_t(q, target.constant, z, *target.evaluate(z))


@dataclass(frozen=True)
class Whitened:
    """A density in the coordinates z that make `q` standard normal."""

    density: Density
    q: Gaussian
    remainder: Remainder
    constant: Values

    def evaluate(self, z: Values) -> tuple[Values, Values]:
        """Return the remainder (infinite where undefined) and its gradient at each row of `z`."""
        batches = _in_batches(self.density.padding, z)
        share = -(-len(batches) // self.density.lanes)

        def run(first: int) -> list[tuple[Values, Values]]:
            results = [_remainders(self.remainder, each) for each in batches[first : first + share]]
            return jax.tree.map(np.asarray, results) if library(z) is np else results

        lanes = in_lanes(run, range(0, len(batches), share), may_stall=not self.density.is_on_host)
        return _from_batches(self.density.padding, z, [batch for lane in lanes for batch in lane])


@partial(jax.tree_util.register_dataclass, data_fields=["live"], meta_fields=["size", "batch"])
@dataclass(frozen=True)
class Padding:
    """How sampled vectors become the float32 batches that the compiled model takes."""

    live: np.ndarray
    size: int
    batch: int

    def pad(self, points: Values) -> Values:
        return scatter(points, self.live, self.size, np.float32)


@portable
def _padded(padding: Padding, q: Gaussian) -> tuple[Values, Root]:
    return padding.pad(q.mean), q.root.padded(padding.pad)


@portable
def _in_batches(padding: Padding, z: Values) -> list[Values]:
    padded = library(z).pad(padding.pad(z), ((0, -len(z) % padding.batch), (0, 0)))
    return list(padded.reshape(-1, padding.batch, padding.size))


@portable
def _from_batches(
    padding: Padding, z: Values, batches: list[tuple[Values, Values]]
) -> tuple[Values, Values]:
    xp = library(z)
    values, gradients = (
        xp.concatenate(parts, dtype=float)[: len(z)] for parts in zip(*batches, strict=True)
    )
    return xp.where(xp.isnan(values), np.inf, values), gradients[:, padding.live]


@portable
def _log_t(
    q: Gaussian, constant: Values, z: Values, remainder: Values, gradient: Values
) -> tuple[Values, Values]:
    return constant - remainder + q.log_density_at(z), -gradient - z


def _constant(q: Gaussian, at_mean: Terms) -> Values:
    if library(q) is np:
        return sum(map(sum_in_float64, at_mean)) - q.log_peak
    return _constant_on_device(q, at_mean)


@portable
def _constant_on_device(q: Gaussian, at_mean: Terms) -> Values:
    return sum(jnp.sum(term, dtype=float) for term in at_mean) - q.log_peak


@ModelStep
def _terms(rows: Rows, weights: Array) -> Terms:
    return rows.terms(weights)


@ModelStep
def _remainders(remainder: Remainder, z: Array) -> tuple[Array, Array]:
    return jax.vmap(remainder.value_and_gradient)(z)
