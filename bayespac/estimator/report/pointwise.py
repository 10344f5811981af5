"""The posterior with each row's log likelihood and predictive draws, for ArviZ."""

from typing import Any

import numpy as np
import xarray as xr

from bayespac._runtime.threads import blocks
from bayespac.data.columns.table import count_rows
from bayespac.estimator.fitted import Fitted
from bayespac.inference.draws import predicting_positions

MOST_VALUES = 50_000_000  # rows × draws
_VALUES_AT_ONCE = 4_000_000


def check_size(fitted: Fitted, X: Any) -> None:
    n_rows, n_draws = count_rows(X, len(fitted.encoder.columns)), fitted.certificate.n_draws
    if n_rows > (most := MOST_VALUES // n_draws):
        raise ValueError(
            f"Got {n_rows:,} rows, but with {n_draws:,} draws the limit is {most:,}, "
            "since each draw has a value for each row. Pass a random sample of the rows."
        )


def to_arviz(fitted: Fitted, rows: np.ndarray, labels: np.ndarray) -> xr.DataTree:
    draws, sampler = fitted.predictor.draws, fitted.certificate.sampler
    shape = (*draws.weights.shape[:2], len(labels))
    log_likelihood, predictive = np.empty(shape), np.empty(shape, np.int16)
    rng = np.random.default_rng(fitted.settings.random_state)
    step = max(_VALUES_AT_ONCE // (draws.size * len(fitted.classes)), 256)
    for block in blocks(len(labels), step):
        log_p = draws.log_probabilities(rows[block])
        own = log_p[np.arange(len(log_p)), labels[block]]
        picks = np.sum(np.exp(log_p[:, :-1]).cumsum(1) <= rng.random(own.shape)[:, None], axis=1)
        log_likelihood[..., block] = np.moveaxis(own, 0, -1)
        predictive[..., block] = np.moveaxis(picks, 0, -1)

    kept = predicting_positions(sampler.chains, sampler.draws)
    tree = fitted.posterior.to_datatree().isel(draw=kept)
    coords = {"chain": np.arange(sampler.chains), "draw": kept, "row": np.arange(len(labels))}

    def group(values: np.ndarray) -> xr.Dataset:
        dims = list(coords)[-values.ndim :]
        attrs = {"inference_library": "bayespac", "classes": list(map(str, fitted.classes))}
        return xr.Dataset({"y": (dims, values)}, {dim: coords[dim] for dim in dims}, attrs)

    tree["log_likelihood"] = group(log_likelihood)
    tree["posterior_predictive"] = group(predictive)
    tree["observed_data"] = group(labels)
    return tree
