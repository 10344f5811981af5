"""The built-in model's weights as coefficients in the user's units.

Sampling keeps every level and class, so the raw weights are not identified. What is reported is
each level against its column's commonest, or its first if it is ordered, and each class against
the first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayespac._runtime import cluster
from bayespac.data.dataset import Dataset
from bayespac.data.encoder.encoder import Feature
from bayespac.model.builtin.linear import LinearModel
from bayespac.model.posterior import Posterior


@dataclass(frozen=True)
class CoefficientMap:
    family: LinearModel
    features: tuple[Feature, ...]
    classes: list[str]
    baselines: dict[str, int]  # the level that each categorical column's others are against
    shown: list[int]  # all features but those, and levels that no row has

    @classmethod
    def of(cls, data: Dataset, family: LinearModel) -> "CoefficientMap":
        features = data.encoder.features
        levels = [j for j, feature in enumerate(features) if feature.kind in ("level", "pooled")]
        counts = np.zeros(len(features))
        counts[levels] = [data.X[:, j].sum() for j in levels]
        counts = cluster.total(counts)
        ordered = {r.column for r in data.encoder.codings if r.kind == "category" and r.ordered}

        def precedence(j: int) -> tuple[float, int]:
            return min(counts[j], 1) if features[j].column in ordered else counts[j], -j

        baselines = {features[j].column: j for j in sorted(levels, key=precedence)}
        hidden = {*baselines.values(), *(j for j in levels if not counts[j])}
        shown = [j for j in range(len(features)) if j not in hidden]
        return cls(family, features, [str(label) for label in data.classes], baselines, shown)

    @property
    def baseline_levels(self) -> dict[str, str]:
        """The name of the level that each shown level is measured against."""
        levels = [self.features[j] for j in self.shown if self.features[j].column in self.baselines]
        return {level.name: self.features[self.baselines[level.column]].name for level in levels}

    @cached_property
    def _linear_map(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each shown feature's baseline (or -1) and scale, and the row that the intercept is at."""
        shown = [self.features[j] for j in self.shown]
        baselines = np.array([self.baselines.get(feature.column, -1) for feature in shown], int)
        at_zero = np.array([-feature.centre / feature.scale for feature in self.features])
        at_zero[list(self.baselines.values())] = 1.0
        return baselines, np.array([feature.scale for feature in shown]), at_zero

    def __call__(self, weights: np.ndarray) -> Posterior:
        w, b = self.family.split(weights)
        baselines, scales, at_zero = self._linear_map
        values = np.empty((*b.shape, len(self.shown) + 1))
        np.divide(w.take(self.shown, axis=-1), scales, out=values[..., :-1])
        if self.baselines:
            values[..., :-1] -= w.take(baselines, axis=-1) * (baselines >= 0)
        values[..., -1] = b + w @ at_zero

        coords = {"feature": [self.features[j].name for j in self.shown]}
        if len(self.classes) == 2:
            values, by_class = values[:, :, 0], []
        else:
            values, by_class = values[:, :, 1:] - values[:, :, :1], ["class"]
            coords["class"] = self.classes[1:]
        variables = {"coef": values[..., :-1]}
        if self.family.fit_intercept or self.baselines:
            variables["intercept"] = values[..., -1]
        dims = {"coef": [*by_class, "feature"], "intercept": by_class}
        return Posterior(variables=variables, dims=dims, coords=coords)
