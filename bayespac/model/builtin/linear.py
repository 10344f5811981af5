"""The built-in model: a Gaussian prior with a logistic or softmax likelihood."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import scipy.linalg
from jax import Array

from bayespac._runtime import cluster
from bayespac._runtime.devices import common_height, place_rows
from bayespac._runtime.threads import column_statistics, map_rows
from bayespac.model.builtin.subspace import INTERCEPT_SCALE, Subspace, informed_basis
from bayespac.model.flat import FlatModel, Options, RowPlan, Rows
from bayespac.model.interface import Problem

# In rows. Every padded height above the first is a multiple of the second.
_TALL, _BLOCK = 2**16, 2**13
# The sd at which a normal log density is zero at zero, so that padding adds nothing to ln t.
_PADDING_SCALE = 1 / math.sqrt(2 * math.pi)


def linear_classifier(
    X: Array,
    y: Array | None = None,
    *,
    scale: Array,
    contrasts: Array | None = None,
) -> None:
    """w ~ N(0, scale²), and y ~ sigmoid(w·x), or softmax(w·x) if w has several rows.

    `contrasts` maps the rows of w to classes.
    """
    w = numpyro.sample("w", dist.Normal(0.0, scale).to_event(2))
    logits = (w if contrasts is None else contrasts @ w) @ X.T  # X @ w costs twice as much
    labels = dist.Bernoulli(logits=logits[0]) if len(w) == 1 else dist.Categorical(logits=logits.T)
    numpyro.sample("y", labels, obs=y)


@dataclass(frozen=True, kw_only=True)
class LinearModel:
    """`linear_classifier`, padded so that tables of about one shape share a compilation.

    Weights are shaped (scores, features + intercept), flattened. With `standardise`,
    `prior_scale` is the sd of a weight on a column of unit sd (0/1 columns count as they are) and
    the intercept's prior sits at the mean row, both taken from the rows that are bound. Without
    it the prior depends on no row.
    """

    n_features: int
    n_classes: int
    prior_scale: float
    fit_intercept: bool
    standardise: bool

    @property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def flat(self) -> FlatModel:
        return self._predictor[0]

    @property
    def live(self) -> np.ndarray:
        return self._predictor[1]

    @property
    def options(self) -> Options:
        return self._predictor[2]

    def design(self, X: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(X), self.options["scale"].shape[1]))
        padded[:, : self.n_features] = X
        padded[:, self.n_features : self.n_features + self.fit_intercept] = 1.0
        return padded

    def bind(self, X: np.ndarray, y: np.ndarray) -> Problem:
        subspace = self._subspace(X)
        sds = np.tile(subspace.sampled_sds, (subspace.contrasts.shape[1], 1))
        model, live, options = _padded_model(sds)
        height = common_height(len(X), lambda count: _bucket(count, 256))
        padded = np.zeros((height, options["scale"].shape[1]), np.float32)

        def write(rows: slice) -> None:
            padded[rows, : subspace.rank] = subspace.rotate(X[rows])
            padded[rows, subspace.rank : sds.shape[1]] = 1.0

        list(map_rows(write, X.shape))
        if self.n_classes > 2:
            options["contrasts"] = np.float32(subspace.contrasts)
        labels = np.pad(y.astype(np.int32), (0, height - len(y)))
        placed = place_rows(padded)
        is_one_cpu = [device.platform for device in placed.devices()] == ["cpu"]
        plan = RowPlan(block=_BLOCK if is_one_cpu and height > _TALL else 0)
        is_row = place_rows(np.arange(height) < len(X))
        bound = Rows(model, placed, place_rows(labels), jax.device_put(options), plan, is_row)
        return Problem(bound, live, sds.ravel(), subspace, is_log_concave=True)

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self._sds.ravel() * rng.standard_normal((count, self._sds.size))

    def log_prior(self, weights: np.ndarray) -> np.ndarray:
        sds = self._sds.ravel()
        return np.sum(np.log(_PADDING_SCALE / sds) - 0.5 * (weights / sds) ** 2, axis=-1)

    def split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return w, shaped (..., scores, features), and the intercepts, shaped (..., scores)."""
        weights = weights.reshape(*weights.shape[:-1], self.n_scores, -1)
        return weights[..., : self.n_features], weights[..., self.n_features :].sum(-1)

    @property
    def _sds(self) -> np.ndarray:
        sds = [self.prior_scale] * self.n_features + [INTERCEPT_SCALE] * self.fit_intercept
        return np.tile(sds, (self.n_scores, 1))

    @cached_property
    def _predictor(self) -> tuple[FlatModel, np.ndarray, Options]:
        return _padded_model(self._sds)

    def _subspace(self, X: np.ndarray) -> Subspace:
        lows, highs, sums = map(cluster.gather, column_statistics(X))
        low, high = lows.min(0), highs.max(0)
        centre, unit = np.zeros(self.n_features), np.ones(self.n_features)
        if self.standardise:
            mean, unit = _mean_and_unit(X, low, high, sums.sum(0))
            centre = mean if self.fit_intercept else centre
        varies = (low != centre) | (high != centre)
        varies[0] |= not varies.any()  # leave something to sample
        subspace = Subspace(
            centre=centre,
            unit=unit,
            varies=varies,
            basis=None,
            contrasts=np.eye(1) if self.n_classes == 2 else scipy.linalg.helmert(self.n_classes).T,
            prior_scale=self.prior_scale,
            has_intercept=self.fit_intercept,
        )
        return replace(subspace, basis=informed_basis(subspace, X))


def _padded_model(sds: np.ndarray) -> tuple[FlatModel, np.ndarray, Options]:
    scale = np.full((len(sds), _bucket(sds.shape[1], 16)), _PADDING_SCALE, np.float32)
    scale[:, : sds.shape[1]] = sds
    live = np.arange(scale.size).reshape(scale.shape)[:, : sds.shape[1]].ravel()
    return FlatModel(linear_classifier, (("w", scale.shape),)), live, {"scale": scale}


def _mean_and_unit(
    X: np.ndarray, low: np.ndarray, high: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = cluster.total(len(X))
    mean = np.where(low == high, low, sums / count)

    def squares(rows: slice) -> np.ndarray:
        deviations = X[rows] - mean
        return np.einsum("ij,ij->j", deviations, deviations)

    variance = cluster.total(sum(map_rows(squares, X.shape))) / count
    # The encoder leaves a column whole if the prior rows have only 0 and 1, or only one value.
    # Scaling it here for a stray 2 would make this prior far wider than the reference's.
    is_indicator = (high - low >= 1) & (low == np.rint(low)) & (high == np.rint(high))
    for j in np.flatnonzero(is_indicator):
        steps = X[:, j] - (low[j] if high[j] - low[j] == 1 else 0.0)
        ones, others = cluster.total(np.array([np.sum(steps == 1), np.count_nonzero(steps)]))
        is_whole = cluster.gather(np.all(steps == np.rint(steps))).all()
        is_indicator[j] = is_whole and 2 * ones >= others
    return mean, np.where(is_indicator | (variance < 1e-200), 1.0, np.sqrt(variance))


def _bucket(size: int, least_step: int) -> int:
    """Round up to a multiple of `least_step`, or of a step near an eighth of a larger size."""
    step = max(least_step, 1 << max(size.bit_length() - 4, 0))
    return max(-(-size // step), 1) * step
