"""A model on its rows: the log joint density of padded weights, in JAX."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Integer

from bayespac._runtime.programs import ModelStep, Programs, programs_for
from bayespac.model.flat import FlatModel, LogParts, Options, Point

type Scalar = Float[Array, ""]


@jax.tree_util.register_static
@dataclass(frozen=True)
class RowDivision:
    """How the work on rows is divided."""

    # Rows at a time, to stay in a CPU's cache; 0 for all. Only for a model whose log density is a
    # prior plus a sum over rows.
    block: int = 0
    sharding: jax.sharding.Sharding | None = None  # for rows that devices do not divide evenly


class LogJoint(NamedTuple):
    """A model with the arrays it is called on."""

    flat: FlatModel
    X: Float[Array, "rows columns"]
    y: Integer[Array, " rows"]
    options: Options
    division: RowDivision = RowDivision()
    is_row: Bool[Array, " rows"] | None = None  # false for padding

    @property
    def programs(self) -> Programs:
        return programs_for((self.flat, self.X.shape))

    def parts(self, weights: Point) -> LogParts:
        X, sharding = self.X, self.division.sharding
        X = jax.lax.with_sharding_constraint(X, sharding) if sharding else X
        parts = self.flat.log_parts(weights, X, self.y, self.options)
        if self.is_row is None:
            return parts
        return parts._replace(rows=jnp.where(self.is_row, parts.rows, 0.0))

    def log_ratio(self, weights: Point, origin: LogParts) -> tuple[Scalar, Point]:
        """Return the log density less its value where the parts are `origin`, and its gradient."""
        block = self.division.block
        if not block:
            return jax.value_and_grad(_log_ratio)(weights, self, origin)
        count = len(self.X) // block

        def add(total: tuple[Array, Array], index: Array) -> tuple[tuple[Array, Array], None]:
            def cut(array: Array) -> Array:
                if array.shape[:1] != self.y.shape:
                    return array
                return jax.lax.dynamic_slice_in_dim(array, index * block, block)

            pieces = jax.tree.map(cut, (self, origin))
            value, gradient = jax.value_and_grad(_log_ratio)(weights, *pieces, 1 / count)
            return (total[0] + value, total[1] + gradient), None

        return jax.lax.scan(add, (jnp.zeros(()), jnp.zeros_like(weights)), jnp.arange(count))[0]


def _log_ratio(weights: Point, joint: LogJoint, origin: LogParts, share: float = 1.0) -> Scalar:
    parts = joint.parts(weights)
    others = (parts.prior - origin.prior) + (parts.factors - origin.factors)
    # Subtract row by row: a float32 sum of a million log likelihoods is off by 0.06.
    return jnp.sum(parts.rows - origin.rows) + share * others


@ModelStep
def log_priors(
    joint: LogJoint, weights: Float[Array, "chains draws padded"]
) -> Float[Array, "chains draws"]:
    return jax.vmap(jax.vmap(lambda point: joint.parts(point).prior))(weights)
