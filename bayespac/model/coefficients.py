"""A posterior whose quantities are log-odds for the encoder's features."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from bayespac.data.encoder.codings import Feature
from bayespac.data.encoder.encoder import Encoder
from bayespac.model.posterior import Posterior, sds_from_zero


@dataclass(frozen=True)
class Coefficients:
    """With several classes, each coefficient is for one class against the first."""

    posterior: Posterior
    encoder: Encoder

    @property
    def names(self) -> list[str]:
        return self.posterior.coords["feature"]

    @property
    def features(self) -> list[Feature]:
        by_name = {feature.name: feature for feature in self.encoder.features}
        return [by_name[name] for name in self.names]

    @property
    def are_one_for_each_column(self) -> bool:
        """Whether they stand for the input columns, one each and in order."""
        return tuple(feature.column for feature in self.features) == self.encoder.columns

    def means(self) -> Float[np.ndarray, "scores features"]:
        return self._with_first_class(self.posterior.variables["coef"].mean((0, 1)))

    def intercepts(self) -> Float[np.ndarray, " scores"]:
        zero = np.zeros(self.posterior.variables["coef"].shape[:-1])
        return self._with_first_class(self.posterior.variables.get("intercept", zero).mean((0, 1)))

    def column_importances(self) -> Float[np.ndarray, " columns"]:
        """Return how many sds from zero each input column's clearest coefficient is."""
        draws = self.posterior.variables["coef"]
        clarity = np.atleast_2d(sds_from_zero(draws.mean((0, 1)), draws.std((0, 1)))).max(0)
        position = {name: index for index, name in enumerate(self.encoder.columns)}
        importances = np.zeros(len(position))
        np.maximum.at(importances, [position[f.column] for f in self.features], clarity)
        return importances

    def _with_first_class(self, means: np.ndarray | np.floating) -> np.ndarray:
        has_several = "class" in self.posterior.coords
        return np.insert(means, 0, 0.0, axis=0) if has_several else np.array([means])
