"""How much each input column matters, for scikit-learn's feature selectors."""

import numpy as np

from bayespac.estimator.fitted import Fitted


def has_one_coefficient_each(fitted: Fitted) -> bool:
    """Say whether the coefficients stand for the input columns, one each and in order."""
    columns = {feature.name: feature.column for feature in fitted.encoder.features}
    return tuple(map(columns.get, fitted.posterior.coords["feature"])) == fitted.encoder.columns


def column_importances(fitted: Fitted) -> np.ndarray:
    """Return how many sds from zero each input column's clearest coefficient is."""
    draws = fitted.posterior.variables["coef"]
    clarity = np.atleast_2d(np.abs(draws.mean((0, 1))) / draws.std((0, 1))).max(0)
    position = {name: index for index, name in enumerate(fitted.encoder.columns)}
    owner = {feature.name: position[feature.column] for feature in fitted.encoder.features}
    importances = np.zeros(len(position))
    np.maximum.at(
        importances, [owner[name] for name in fitted.posterior.coords["feature"]], clarity
    )
    return importances
