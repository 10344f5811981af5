"""The built-in model: a Gaussian prior with a logistic or softmax likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, Float

from bayespac._runtime.spread import SpreadMatrix
from bayespac.data.dataset import Dataset
from bayespac.data.limits import count_scores
from bayespac.model.builtin.coefficient_map import CoefficientMap
from bayespac.model.builtin.directions import informed_directions
from bayespac.model.builtin.rotated_rows import RotatedRows, padded_width
from bayespac.model.builtin.subspace import Subspace, prior_sds, split_weights
from bayespac.model.builtin.tails import with_heavy_tails
from bayespac.model.flat import FlatModel, Options
from bayespac.model.interface import About, Density, Describe, GaussianPrior, SavedModel
from bayespac.model.joint import LogJoint
from bayespac.model.layout import Layout
from bayespac.model.padding import Padding
from bayespac.model.scorer import Scorer
from bayespac.model.shapes import Features, Labels, PerDraw, Weights

# The sd at which a normal log density is zero at zero, so that padding adds nothing to ln t.
_PADDING_SCALE = 1 / math.sqrt(2 * math.pi)


def linear_classifier(
    X: Float[Array, "rows columns"],
    y: Array | None = None,
    *,
    scale: Float[Array, "sides columns"],
    class_basis: Float[Array, "classes sides"] | None = None,
) -> None:
    """w ~ N(0, scale²), and y ~ sigmoid(w·x), or softmax(w·x) if w has several rows.

    `class_basis` maps the rows of w to classes.
    """
    w = numpyro.sample("w", dist.Normal(0.0, scale).to_event(2))
    logits = (w if class_basis is None else class_basis @ w) @ X.T  # X @ w costs twice as much
    labels = dist.Bernoulli(logits=logits[0]) if len(w) == 1 else dist.Categorical(logits=logits.T)
    numpyro.sample("y", labels, obs=y)


@dataclass(frozen=True, kw_only=True)
class LinearModel:
    """`linear_classifier`, padded so that tables of about one shape share a compilation.

    Weights are shaped (scores, features + intercept), flattened. With `standardise`,
    `prior_scale` is the sd of a weight on a column of unit sd (0/1 columns count as they are) and
    the intercept's prior sits at the mean row, both taken from the rows that are prepared. Without
    it the prior depends on no row.
    """

    layout: Layout
    prior_scale: float
    fit_intercept: bool
    standardise: bool

    has_proper_prior = True

    @property
    def about(self) -> About:
        return About(f"Bayesian {'logistic' if self._n_scores == 1 else 'softmax'} regression")

    @cached_property
    def scorer(self) -> Scorer:
        flat, padding, options = _padded_model(self._sds)
        return Scorer(flat, self._n_scores, padding, options, self._design)

    def numpy_scores(
        self, weights: Weights, X: Features
    ) -> Float[np.ndarray, "scores *draws rows"]:
        w, b = split_weights(weights, self._n_scores, self._n_features)
        return np.tensordot(np.moveaxis(w, -2, 0), X.T, 1) + np.moveaxis(b, -1, 0)[..., None]

    def prepare(self, X: SpreadMatrix, y: Labels) -> RotatedRows:
        n_classes = len(self.layout.classes)
        directions = informed_directions(X, n_classes, self.standardise, self.fit_intercept)
        return RotatedRows.of(X, y, directions)

    def density(self, rows: RotatedRows) -> Density:
        directions = rows.directions
        subspace = Subspace(directions, self.prior_scale)
        sds = np.tile(subspace.sampled_sds, (directions.class_basis.shape[1], 1))
        flat, padding, options = _padded_model(sds)
        if self._n_scores > 1:
            options["class_basis"] = np.float32(directions.class_basis)
        is_slope = np.arange(sds.size) % sds.shape[1] < directions.rank
        is_number = np.array([feature.kind == "number" for feature in self.layout.features])
        return Density(
            LogJoint(flat, rows.X, rows.y, jax.device_put(options), rows.division, rows.is_row),
            padding,
            subspace,
            GaussianPrior(sds.ravel(), is_slope),
            is_log_concave=True,
            with_heavy_tails=partial(with_heavy_tails, subspace, is_number),
        )

    def with_prior_scale(self, scale: float) -> Self:
        return replace(self, prior_scale=scale)

    def draw_prior(self, rng: np.random.Generator, count: int) -> Weights:
        return self._sds.ravel() * rng.standard_normal((count, self._sds.size))

    def log_prior(self, weights: Weights) -> PerDraw:
        sds = self._sds.ravel()
        return np.sum(np.log(_PADDING_SCALE / sds) - 0.5 * (weights / sds) ** 2, axis=-1)

    def describer(self, data: Dataset, rows: RotatedRows) -> Describe:
        return CoefficientMap.of(data, self.fit_intercept)

    def saved(self) -> "SavedLinear":
        return SavedLinear(self.prior_scale, self.fit_intercept, self.standardise)

    @property
    def _n_features(self) -> int:
        return len(self.layout.features)

    @property
    def _n_scores(self) -> int:
        return count_scores(len(self.layout.classes))

    @property
    def _sds(self) -> Float[np.ndarray, "scores columns"]:
        sds = prior_sds(self.prior_scale, self._n_features, self.fit_intercept)
        return np.tile(sds, (self._n_scores, 1))

    def _design(self, X: Features) -> Float[np.ndarray, "rows columns"]:
        width = self._n_features
        padded = np.zeros((len(X), padded_width(width + self.fit_intercept)))
        padded[:, :width] = X
        padded[:, width : width + self.fit_intercept] = 1.0
        return padded


class SavedLinear(SavedModel, frozen=True, tag="linear"):
    prior_scale: float
    fit_intercept: bool
    standardise: bool

    def restore(self, function: Callable[..., Any] | None, layout: Layout) -> LinearModel:
        if function is not None:
            raise ValueError("it holds the built-in model, not the one given. Leave the model out.")
        return LinearModel(
            layout=layout,
            prior_scale=self.prior_scale,
            fit_intercept=self.fit_intercept,
            standardise=self.standardise,
        )


def _padded_model(sds: Float[np.ndarray, "sides columns"]) -> tuple[FlatModel, Padding, Options]:
    scale = np.full((len(sds), padded_width(sds.shape[1])), _PADDING_SCALE, np.float32)
    scale[:, : sds.shape[1]] = sds
    positions = np.arange(scale.size).reshape(scale.shape)[:, : sds.shape[1]].ravel()
    flat = FlatModel(linear_classifier, (("w", scale.shape),))
    return flat, Padding(positions, scale.size), {"scale": scale}
