"""Refitting on growing shares of a table, and testing each fit on the same held-out rows."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from bayespac.certificate.certificates import Certificate
from bayespac.certificate.losses import row_losses
from bayespac.certificate.tally import mean_losses
from bayespac.certificate.wording import UNITS
from bayespac.data.columns.labels import encode_labels
from bayespac.data.columns.table import Table
from bayespac.data.dataset import Dataset, prepare
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.settings import Settings
from bayespac.text.spelling import find_column

_LEAST_SIZE, _SPAN = 20, 16


class CurvePoint(NamedTuple):
    """One fit. Its size counts rows, or groups if there are any."""

    size: int
    certificate: Certificate
    test_losses: dict[str, float]


class Curve(NamedTuple):
    points: list[CurvePoint]
    unit: str
    n_test: int


def learning_curve(
    fit: Callable[[Any, Any], Fitted],
    settings: Settings,
    X: Any,
    y: Any,
    sizes: int | Sequence[int],
    test_fraction: float,
) -> Curve:
    if not 0 < test_fraction < 1:
        raise ValueError(f"Got test_fraction={test_fraction}, but it must lie in (0, 1).")
    data = prepare(X, y, settings)
    X = _without_unused_columns(X, data, settings.group_column)
    X, name = _safe_indexing(X, data.is_labelled), getattr(y, "name", None)
    y = data.classes[data.y]
    if data.class_order:
        y = pd.Categorical(y, data.classes[list(data.class_order)], ordered=True)
    # Whole groups are shuffled and never stratified, so each fit's rows are still a fair sample.
    n_units, unit = int(data.groups.max()) + 1, UNITS[data.grouping]
    turns = np.random.default_rng(data.seed).permutation(n_units)[data.groups]
    n_training = int(n_units * (1 - test_fraction))
    test = np.flatnonzero(turns >= n_training)

    points = []
    for size in _sizes(sizes, n_training, unit):
        chosen = np.flatnonzero(turns < size)
        if len(np.unique(data.y[chosen])) < len(data.classes):
            continue
        with _no_notices():
            fitted = fit(_safe_indexing(X, chosen), pd.Series(y[chosen], name=name))
        rows = fitted.encoder.transform(_safe_indexing(X, test))[0]
        labels = encode_labels(y[test], fitted.classes, len(test))
        losses = mean_losses(row_losses(fitted.predictor, rows, labels), data.groups[test])
        points.append(CurvePoint(size, fitted.certificate, losses))
    if not points:
        raise ValueError(
            f"No size leaves training {unit} of every class. Ask for larger sizes, or merge the "
            "rarest classes."
        )
    return Curve(points, unit, n_units - n_training)


def _sizes(sizes: int | Sequence[int], most: int, unit: str) -> list[int]:
    found: list[Any] = np.ravel(sizes).tolist()
    if isinstance(sizes, Integral) and int(sizes) > 0 and most:
        least = min(max(most / _SPAN, _LEAST_SIZE), most)
        found = np.rint(np.geomspace(most, least, int(sizes))).astype(int).tolist()
    if not (found and all(isinstance(size, int) and 2 <= size <= most for size in found)):
        raise ValueError(
            f"Got sizes={sizes!r}, but it must be a number of fits, or a list of sizes from 2 to "
            f"the {most:,} {unit} that are not held out."
        )
    return sorted(set(found))


def _without_unused_columns(X: Any, data: Dataset, group: str | int | None) -> Any:
    """Empty the columns that a fit leaves out. In a subset, a row counter would go unnoticed."""
    columns, kept = data.encoder.columns, set(data.encoder.used_columns)
    if group is not None:
        kept.add(find_column(columns, group) if isinstance(group, str) else columns[group])
    table = Table(X).data
    if len(kept) < len(columns):
        table = pd.DataFrame(table).copy()
        for position in np.flatnonzero([name not in kept for name in columns]).tolist():
            table.isetitem(position, np.nan)
    return table


@contextmanager
def _no_notices() -> Iterator[None]:
    """Notices about subsets would only repeat those about the table, with other row numbers."""

    def refuse(_: logging.LogRecord) -> bool:
        return False

    log = logging.getLogger("bayespac")
    log.addFilter(refuse)
    try:
        yield
    finally:
        log.removeFilter(refuse)
