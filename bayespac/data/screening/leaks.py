"""Columns that give the label away: row counters, identifiers and copies of the target."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field
from bayespac.data.groups.copies import equal_rows
from bayespac.data.groups.subjects import names_rows, names_subjects
from bayespac.text.spelling import quote

_MIN_ROWS = 10  # in fewer rows a run of whole numbers is no evidence
_MIN_SORTED_ROWS = 20
_PROBE_ROWS = 64  # most columns are cleared by their first rows


def find_counters(fields: Sequence[Field], y: np.ndarray, n_originals: int) -> list[str]:
    """Name the columns that number the rows, of which `n_originals` are distinct."""

    def is_counter(field: Field) -> bool:
        if field.as_given or not _numbers_rows(field, y, n_originals):
            return False
        # A counter that was copied with its row ties only where whole rows do. So does the one
        # measurement of a table, but there no other column tells the rows apart.
        others = [other for other in fields if other is not field]
        return (
            _numbers_rows(field, y, len(y)) or 2 * (equal_rows(others, y).max() + 1) > n_originals
        )

    return [field.name for field in fields if is_counter(field)]


def _numbers_rows(field: Field, y: np.ndarray, n_originals: int) -> bool:
    """Say whether a column of whole numbers was handed out instead of measured."""
    if isinstance(field.values, Levels) or field.kind != "number":
        return False
    values = field.values
    if (values[:_PROBE_ROWS] % 1 > 0).any():
        return False
    low, high = field.ends
    if high < 2**53 and 4 * (high - low + 1) < len(y):  # too few values; saves the sort
        return False
    values = values[~np.isnan(values)]
    if max(-low, high) >= 2**63 or (values != np.rint(values)).any():
        return False
    values = values.astype(np.int64)
    if high >= 2**53:  # floats blur long identifiers
        with suppress(ValueError, TypeError):
            values = np.asarray(field.column.cells).astype(np.int64)
    spacings = np.diff(np.sort(values)).view(np.uint64)
    spacings = spacings[spacings != 0]
    n_distinct = len(spacings) + 1
    if n_distinct < 3 or 4 * n_distinct < len(y):
        return False
    n_ties = max(0, min(len(values), n_originals) - n_distinct)
    hardly_ties = 10 * n_ties <= n_distinct
    if hardly_ties and (names_rows(field.name) or names_subjects(field.name)):
        return True
    if n_distinct < _MIN_ROWS:
        return False
    if n_ties == 0 and spacings.min() == spacings.max():
        return True
    # Independent draws that lie a median of d steps apart tie about n / 3d times. Numbers that
    # are packed so closely and yet hardly tie were handed out, in whatever order they now stand.
    if n_distinct * float(np.gcd.reduce(spacings)) / np.median(spacings) >= 24 + 12 * n_ties:
        return True
    if n_distinct < _MIN_SORTED_ROWS:
        return False
    # Tables that were numbered one by one and then stacked.
    if (np.abs(np.diff(values)) == 1).mean() >= 0.9:
        return True
    # A few identifiers may be out of place, as when one is typed twice.
    return hardly_ties and _is_monotone(values, len(values) // 25) and _is_sorted_by_class(y)


def leak_notices(fields: Sequence[Field], y: np.ndarray) -> list[str]:
    """Name the columns that are kept but may make the certificate too good to be true."""
    notices = []
    sorted_by_class = _is_sorted_by_class(y)
    examples = np.zeros(y.max() + 1, np.intp)
    examples[y] = np.arange(len(y))
    for field in fields:
        name = quote(field.name)
        if _copies_target(field, y, examples):
            notices.append(
                f"Column {name} is a copy of the target. Drop it unless it is known at prediction."
            )
        elif (
            sorted_by_class
            and _is_monotone(field.canonical())
            and field.n_distinct >= _MIN_SORTED_ROWS
        ):
            notices.append(
                f"The rows are sorted both by class and by column {name}, which gives the label "
                "away. Drop it if it only records the order in which rows were gathered."
            )
    return notices


def _copies_target(field: Field, y: np.ndarray, examples: np.ndarray) -> bool:
    """Say whether the column is the target, in any coding. `examples` has a row of each class."""
    values = field.values.codes if isinstance(field.values, Levels) else field.values
    coding = values[examples]
    return all(
        np.array_equal(values[rows], coding[y[rows]], equal_nan=True)
        for rows in (slice(_PROBE_ROWS), slice(None))
    ) and len(np.unique(coding)) == len(coding)


def _is_monotone(values: np.ndarray, exceptions: int = 0) -> bool:
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    return bool(min(rises.sum(), falls.sum()) <= exceptions)


def _is_sorted_by_class(y: np.ndarray) -> bool:
    """Say whether each class forms one block of rows, or a few long ones."""
    changes = np.flatnonzero(y[1:] != y[:-1]) + 1
    return bool(len(changes) == y.max() or np.diff([0, *changes[:1000], len(y)]).min() >= _MIN_ROWS)
