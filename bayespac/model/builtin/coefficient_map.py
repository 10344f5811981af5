"""The built-in model's weights as coefficients in the user's units.

Sampling keeps every level and class, so the raw weights are not identified. What is reported is
each level against its column's commonest, or its first if it is ordered, and each class against
the first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayespac.data.dataset import Dataset
from bayespac.data.encoder.codings import CategoryCoding, Feature, commonest_levels
from bayespac.data.limits import count_scores
from bayespac.model.builtin.subspace import split_weights
from bayespac.model.posterior import Posterior
from bayespac.model.shapes import Weights


@dataclass(frozen=True)
class CoefficientMap:
    features: tuple[Feature, ...]
    classes: list[str]
    has_intercept: bool
    baseline_levels: dict[str, int]  # the feature that each categorical column's others are against
    shown: list[int]  # all features but those, and levels that no row has

    @classmethod
    def of(cls, data: Dataset, has_intercept: bool) -> "CoefficientMap":
        features, codings = data.encoder.features, data.encoder.codings
        ordered = {c.column for c in codings if isinstance(c, CategoryCoding) and c.ordered}
        counts = data.matrix.statistics.sums
        # The levels of a scale tie, so that the first that any row has wins.
        counts = np.where([f.column in ordered for f in features], np.minimum(counts, 1), counts)
        baselines = commonest_levels(features, counts)
        hidden = {j for j, feature in enumerate(features) if feature.is_level and not counts[j]}
        hidden |= set(baselines.values())
        shown = [j for j in range(len(features)) if j not in hidden]
        return cls(features, list(map(str, data.classes)), has_intercept, baselines, shown)

    def __call__(self, weights: Weights) -> Posterior:
        w, b = split_weights(weights, count_scores(len(self.classes)), len(self.features))
        baselines, scales, at_zero = self._linear_map
        values = np.empty((*b.shape, len(self.shown) + 1))
        np.divide(w.take(self.shown, axis=-1), scales, out=values[..., :-1])
        if self.baseline_levels:
            values[..., :-1] -= w.take(baselines, axis=-1) * (baselines >= 0)
        values[..., -1] = b + w @ at_zero

        coords = {"feature": [self.features[j].name for j in self.shown]}
        if len(self.classes) == 2:
            values, by_class = values[:, :, 0], []
        else:
            values, by_class = values[:, :, 1:] - values[:, :, :1], ["class"]
            coords["class"] = self.classes[1:]
        variables = {"coef": values[..., :-1]}
        if self.has_intercept or self.baseline_levels:
            variables["intercept"] = values[..., -1]
        return Posterior(
            kind="coefficients",
            variables=variables,
            dims={"coef": [*by_class, "feature"], "intercept": by_class},
            coords=coords,
            baseline_levels=self._baseline_names,
        )

    @cached_property
    def _baseline_names(self) -> dict[str, str]:
        levels = (self.features[j] for j in self.shown if self.features[j].is_level)
        return {f.name: self.features[self.baseline_levels[f.column]].name for f in levels}

    @cached_property
    def _linear_map(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each shown feature's baseline (or -1) and scale, and the row that the intercept is at."""
        shown = [self.features[j] for j in self.shown]
        baselines = np.array([self.baseline_levels.get(f.column, -1) for f in shown], int)
        at_zero = np.array([-feature.centre / feature.scale for feature in self.features])
        at_zero[list(self.baseline_levels.values())] = 1.0
        return baselines, np.array([feature.scale for feature in shown]), at_zero
