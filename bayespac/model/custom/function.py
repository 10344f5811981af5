"""A user's NumPyro function as a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions.transforms import biject_to

from bayespac._runtime.devices import common_height, place_rows, row_sharding
from bayespac._runtime.jax_threads import check_not_forked
from bayespac._runtime.spread import SpreadMatrix
from bayespac.data.dataset import Dataset
from bayespac.data.limits import count_scores
from bayespac.model.custom.calling import in_standard_form, name_of
from bayespac.model.custom.pinned import PinnedModel
from bayespac.model.custom.signature import Signature, matches, probe_rows, signature_of
from bayespac.model.custom.sites import Sites
from bayespac.model.custom.sketch import sketch
from bayespac.model.flat import FlatModel, Latents
from bayespac.model.interface import About, Density, Describe, LogDensities, SavedModel
from bayespac.model.joint import LogJoint, RowDivision, log_priors
from bayespac.model.layout import Layout, in_single_precision
from bayespac.model.padding import Padding
from bayespac.model.scorer import Scorer
from bayespac.model.shapes import Labels, PerDraw, StackedDensities, Weights
from bayespac.model.tracing import trace_of
from bayespac.text.spelling import quote

# It may have modes that a reference misses. Mixing this much of its prior in caps their cost.
_PRIOR_SHARE = 0.1
_SAMPLING_ADVICE = (
    "If a prior's scale is itself a latent, reparameterise it to the non-centred form: sample "
    "z ~ Normal(0, 1) and use mean + scale * z, or apply NumPyro's LocScaleReparam(0). If the "
    "posterior has many modes, as a neural network's does, the chains will not agree."
)


@dataclass(frozen=True, kw_only=True)
class CustomModel:
    """`signature` is what the model computed at fixed probes when it was fitted."""

    function: Callable[..., Any]
    layout: Layout
    latents: Latents
    has_proper_prior: bool
    signature: Signature

    numpy_scores = prior_scale = None

    @classmethod
    def of(
        cls, function: Callable[..., Any], layout: Layout, plain: FlatModel, has_proper_prior: bool
    ) -> "CustomModel":
        """Pin the model as it computes now."""
        model = cls(
            function=function,
            layout=layout,
            latents=plain.latents,
            has_proper_prior=has_proper_prior,
            signature=signature_of(plain, layout),
        )
        vars(model)["flat"] = PinnedModel.of(plain, model._width, model.signature)
        return model

    @property
    def about(self) -> About:
        title = f"The NumPyro model {quote(name_of(self.function))}"
        return About(title, self.function, ("prior_scale", "fit_intercept"), _SAMPLING_ADVICE)

    @property
    def scorer(self) -> Scorer:
        n_scores = count_scores(len(self.layout.classes))
        return Scorer(self.flat, n_scores, Padding.none(self.flat.size))

    @cached_property
    def flat(self) -> PinnedModel:
        """After loading or unpickling, the function must first prove to be the same."""
        check_not_forked()
        different = (
            f"{name_of(self.function)} is not the model that was fitted: {{}}. Pass the original "
            "function with the same settings, or fit again."
        )
        n_classes = len(self.layout.classes)
        try:
            function = in_standard_form(self.function, self.layout)
            with jax.enable_x64(True):
                label = sketch(function, *probe_rows(self._width, n_classes), n_classes).label
            plain = FlatModel(function, self.latents, label, self.layout.order)
            signature = signature_of(plain, self.layout)
        except Exception as error:
            raise ValueError(
                different.format(f"it fails on the fit's sites ({error!r})")
            ) from error
        if not matches(signature, self.signature):
            raise ValueError(different.format("its prior, likelihood or predictions differ"))
        return PinnedModel.of(plain, self._width, signature)

    def prepare(self, X: SpreadMatrix, y: Labels) -> LogJoint:
        rows, y, is_row = in_single_precision(X.own, self.layout), y.astype(np.int32), None
        if X.whole is None:  # vetting has seen to it that masked copies change nothing
            height = common_height(len(y))
            is_row = place_rows(np.arange(height) < len(y))
            rows, y = np.resize(rows, (height, self._width)), np.resize(y, height)
        division = RowDivision(sharding=row_sharding())
        return LogJoint(self.flat, place_rows(rows), place_rows(y), {}, division, is_row)

    def density(self, rows: LogJoint) -> Density:
        return Density(rows, self.scorer.padding, with_heavy_tails=self._mixed_with_prior)

    def with_prior_scale(self, scale: float) -> Self:
        raise ValueError("A user's model sets its own prior.")

    def draw_prior(self, rng: np.random.Generator, count: int) -> Weights:
        flat = self.flat  # its first use computes, which it cannot do while being compiled

        def draw(key: Array) -> Array:
            blank = handlers.substitute(flat.function, {flat.label: jnp.zeros(1, int)})
            sites = trace_of(handlers.seed(blank, key), jnp.zeros((1, self._width)), None)
            free = [
                biject_to(sites[n]["fn"].support).inv(sites[n]["value"]) for n, _ in self.latents
            ]
            return jnp.concatenate([jnp.ravel(values) for values in free])

        with jax.enable_x64(True):
            keys = jax.random.split(jax.random.key(rng.integers(2**63)), count)
            return np.asarray(jax.jit(jax.vmap(draw))(keys))

    def log_prior(self, weights: Weights) -> PerDraw:
        """The model is given one blank row, so that no data can reach the result."""
        blank = LogJoint(self.flat, jnp.zeros((1, self._width)), jnp.zeros(1, int), {})
        with jax.enable_x64(True):
            return np.asarray(log_priors(blank, weights), float)

    def describer(self, data: Dataset, rows: LogJoint) -> Describe:
        return Sites(rows, self.layout)

    def saved(self) -> "SavedFunction":
        name = name_of(self.function)
        return SavedFunction(name, self.latents, self.has_proper_prior, self.signature)

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}

    @property
    def _width(self) -> int:
        return len(self.layout.features)

    def _mixed_with_prior(self, learned: LogDensities) -> LogDensities:
        def mixed(weights: Weights) -> StackedDensities:
            log_prior = np.nan_to_num(self.log_prior(weights), nan=-np.inf, neginf=-np.inf)
            return np.logaddexp(
                learned(weights) + math.log1p(-_PRIOR_SHARE), log_prior + math.log(_PRIOR_SHARE)
            )

        return mixed if self.has_proper_prior else learned


class SavedFunction(SavedModel, frozen=True, tag="function"):
    name: str
    latents: Latents
    has_proper_prior: bool
    signature: Signature

    def restore(self, function: Callable[..., Any] | None, layout: Layout) -> CustomModel:
        if function is None:
            raise ValueError(
                f"it was fitted with the model {self.name!r}, and stores no code. Pass that "
                "function again, with model= in Python or --model on the command line."
            )
        return CustomModel(
            function=function,
            layout=layout,
            latents=self.latents,
            has_proper_prior=self.has_proper_prior,
            signature=self.signature,
        )
