"""Models and densities on plain matrices, without a table or a fit."""

import numpy as np

from bayespac import Layout
from bayespac._runtime.spread import SpreadMatrix
from bayespac.data.encoder.codings import Feature
from bayespac.model.builtin.linear import LinearModel


def linear_model(X, n_classes=2, **changes):
    features = tuple(Feature(f"x{j}", f"x{j}", "number") for j in range(X.shape[1]))
    layout = Layout(features, tuple(map(str, range(n_classes))))
    settings = {"prior_scale": 1.5, "fit_intercept": True, "standardise": True} | changes
    return LinearModel(layout=layout, **settings)


def density_of(model, X, y):
    return model.density(model.prepare(SpreadMatrix(X), np.asarray(y, int)))
