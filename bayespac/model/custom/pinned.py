"""A user's model, recorded as it computes at the time of the fit."""

import hashlib
from dataclasses import dataclass, field
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from bayespac.model.custom.signature import Signature, probe_rows
from bayespac.model.flat import Design, FlatModel, Options, Point, Scores


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, kw_only=True)
class PinnedModel(FlatModel):
    """A model whose predictions replay one recorded call on a single row.

    So no prediction can depend on another row, or on a global variable that changes after the
    fit. Two models share compiled code only if they record the same computations.
    """

    row_scores: ClosedJaxpr = field(repr=False)
    digest: bytes

    @classmethod
    def of(cls, plain: FlatModel, width: int, signature: Signature) -> "PinnedModel":
        weights, (X, y) = np.zeros(plain.size), probe_rows(width, 2)
        with jax.enable_x64(True):
            row_scores = jax.make_jaxpr(partial(plain.scores, options={}))(weights, X[:1])
            parts = jax.make_jaxpr(partial(plain.log_parts, options={}))(weights, X, y)
        digest = hashlib.sha256(f"{plain.latents}{plain.label}{plain.order}{signature}".encode())
        digest.update(f"{row_scores}{parts}".encode())
        for constant in (*row_scores.consts, *parts.consts):
            is_key = jnp.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
            digest.update(
                np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes()
            )
        return cls(**vars(plain), row_scores=row_scores, digest=digest.digest())

    def scores(self, weights: Point, X: Design, options: Options) -> Scores:
        replay = jaxpr_as_fun(self.row_scores)
        return jax.vmap(lambda row: replay(weights, row[None])[0][:, 0], out_axes=1)(X)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PinnedModel) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
