"""A user's NumPyro function as a model family."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from numpyro import handlers
from numpyro.distributions.transforms import biject_to

from bayespac._runtime import cluster
from bayespac._runtime.devices import common_height, place_rows, row_sharding
from bayespac._runtime.jax_threads import check_not_forked
from bayespac.model.calling import in_standard_form, name_of, trace_of
from bayespac.model.custom.layout import Layout, in_single_precision
from bayespac.model.custom.signature import Signature, matches, probe_rows, signature_of
from bayespac.model.custom.sketch import sketch
from bayespac.model.flat import FlatModel, Latents, Options, RowPlan, Rows, log_priors
from bayespac.model.interface import Coordinates, Problem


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
            terms = jax.make_jaxpr(partial(plain.terms, options={}))(weights, X, y)
        digest = hashlib.sha256(f"{plain.latents}{plain.label}{plain.order}{signature}".encode())
        digest.update(f"{row_scores}{terms}".encode())
        for constant in (*row_scores.consts, *terms.consts):
            is_key = jnp.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
            digest.update(
                np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes()
            )
        return cls(**vars(plain), row_scores=row_scores, digest=digest.digest())

    def scores(self, weights: Array, X: Array, options: Options) -> Array:
        replay = jaxpr_as_fun(self.row_scores)
        return jax.vmap(lambda row: replay(weights, row[None])[0][:, 0], out_axes=1)(X)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PinnedModel) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


@dataclass(frozen=True, kw_only=True)
class CustomModel:
    """`signature` is what the model computed at fixed probes when it was fitted."""

    function: Callable[..., Any]
    layout: Layout
    latents: Latents
    has_proper_prior: bool
    signature: Signature

    @classmethod
    def of(
        cls, function: Callable[..., Any], layout: Layout, plain: FlatModel, has_proper_prior: bool
    ) -> "CustomModel":
        """Pin the model as it computes now."""
        family = cls(
            function=function,
            layout=layout,
            latents=plain.latents,
            has_proper_prior=has_proper_prior,
            signature=signature_of(plain, layout),
        )
        vars(family)["flat"] = PinnedModel.of(plain, family.width, family.signature)
        return family

    @property
    def width(self) -> int:
        return len(self.layout.features)

    @property
    def n_scores(self) -> int:
        return 1 if len(self.layout.classes) == 2 else len(self.layout.classes)

    @property
    def options(self) -> Options:
        return {}

    @property
    def live(self) -> np.ndarray:
        return np.arange(self.flat.size)

    @cached_property
    def flat(self) -> PinnedModel:
        """After loading or unpickling, the function must first prove to be the same."""
        check_not_forked()
        different = (
            f"{name_of(self.function)} is not the model that was fitted: {{}}. Pass the original "
            "function with the same settings, or fit again."
        )
        try:
            model, n_classes = (
                in_standard_form(self.function, self.layout),
                len(self.layout.classes),
            )
            with jax.enable_x64(True):
                label = sketch(model, *probe_rows(self.width, n_classes), n_classes).label
            plain = FlatModel(model, self.latents, label, self.layout.order)
            signature = signature_of(plain, self.layout)
        except Exception as error:
            raise ValueError(
                different.format(f"it fails on the fit's sites ({error!r})")
            ) from error
        if not matches(signature, self.signature):
            raise ValueError(different.format("its prior, likelihood or predictions differ"))
        return PinnedModel.of(plain, self.width, signature)

    def design(self, X: np.ndarray) -> np.ndarray:
        return X

    def bind(self, X: np.ndarray, y: np.ndarray) -> Problem:
        X, y, is_row = in_single_precision(X, self.layout), y.astype(np.int32), None
        if cluster.is_distributed():  # vetting has seen to it that masked copies change nothing
            height = common_height(len(X))
            is_row = place_rows(np.arange(height) < len(X))
            X, y = np.resize(X, (height, self.width)), np.resize(y, height)
        plan = RowPlan(sharding=row_sharding())
        rows = Rows(self.flat, place_rows(X), place_rows(y), self.options, plan, is_row)
        return Problem(rows, self.live, np.full(self.flat.size, 0.3), Coordinates())

    def log_prior(self, weights: np.ndarray) -> np.ndarray:
        """The model is given one blank row, so that no data can reach the result."""
        blank = Rows(self.flat, jnp.zeros((1, self.width)), jnp.zeros(1, int), self.options)
        with jax.enable_x64(True):
            return np.asarray(log_priors(blank, weights), float)

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        flat = self.flat  # its first use computes, which it cannot do while being compiled

        def draw(key: Array) -> Array:
            blank = handlers.substitute(flat.function, {flat.label: jnp.zeros(1, int)})
            sites = trace_of(handlers.seed(blank, key), jnp.zeros((1, self.width)), None)
            free = [
                biject_to(sites[n]["fn"].support).inv(sites[n]["value"]) for n, _ in self.latents
            ]
            return jnp.concatenate([jnp.ravel(values) for values in free])

        with jax.enable_x64(True):
            keys = jax.random.split(jax.random.key(rng.integers(2**63)), count)
            return np.asarray(jax.jit(jax.vmap(draw))(keys))

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}
