"""Columns that say the same thing twice, and so split one effect between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field
from bayespac.text.spelling import listing

_LEAST_CORRELATION = 0.999  # allows for rounding in a change of units
_LEAST_RANK_CORRELATION = 0.95
_MIN_ROWS, _SAMPLE_ROWS, _RANKED_ROWS = 20, 256, 10_000
_MOST_NUMBERS = 2000  # in a wider table single coefficients are not read
_MOST_SUSPECTS, _MOST_NOTICES = 100, 3
_MOST_LEVERAGE = 0.5  # columns that rest on three rows or fewer can agree by chance


def find_twins(fields: Sequence[Field], n_rows: int) -> dict[str, str]:
    """Map each column that repeats an earlier one, in any unit or coding, to that one."""
    if n_rows < _MIN_ROWS:
        return {}
    rows = slice(None, None, -(-n_rows // _SAMPLE_ROWS))
    twins: dict[str, str] = {}
    alike: dict[bytes, Field] = {}
    for field in fields:
        if isinstance(field.values, Levels) and len(field.values.keys) > 1:
            first = alike.setdefault(pd.factorize(field.values.codes[rows])[0].tobytes(), field)
            if first is not field and np.array_equal(first.canonical(), field.canonical()):
                twins[field.name] = first.name
    numbers = {f.name: f.values for f in fields if not isinstance(f.values, Levels)}
    if 1 < len(numbers) <= _MOST_NUMBERS:
        names, sample = list(numbers), _unit_length([values[rows] for values in numbers.values()])
        sample[np.abs(sample).max(1) > _MOST_LEVERAGE] = 0.0
        suspects = np.argwhere(np.tril(np.abs(sample @ sample.T) > _LEAST_CORRELATION, -1))
        for later, earlier in ((names[i], names[j]) for i, j in suspects[:_MOST_SUSPECTS]):
            is_new = later not in twins and earlier not in twins
            if is_new and _agree(numbers[earlier], numbers[later]):
                twins[later] = earlier
    return twins


def twin_notices(twins: dict[str, str]) -> list[str]:
    sets = {first: [first] for first in twins.values()}
    for later, first in twins.items():
        sets[first].append(later)
    notices = [
        f"Columns {listing(names)} say the same thing, so they share one effect and each may look "
        "like none. Keep one of them."
        for names in list(sets.values())[:_MOST_NOTICES]
    ]
    if others := [later for names in list(sets.values())[_MOST_NOTICES:] for later in names[1:]]:
        notices.append(f"These columns repeat earlier ones too: {listing(others)}.")
    return notices


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Compare ranks too, since a few far values in the same rows make any columns correlate."""
    ranks = [pd.Series(values[:_RANKED_ROWS]).rank().to_numpy() for values in (first, second)]
    by_value, by_rank = (abs(np.dot(*_unit_length(pair))) for pair in ([first, second], ranks))
    return bool(by_value > _LEAST_CORRELATION and by_rank > _LEAST_RANK_CORRELATION)


def _unit_length(columns: list[np.ndarray]) -> np.ndarray:
    """Centre each column and scale it to length one, as a row. Gaps and constants become zeros."""
    stacked = np.array(columns)
    stacked -= np.fmin.reduce(stacked, axis=1, keepdims=True)  # leaves a constant exactly zero
    is_known = ~np.isnan(stacked)
    means = stacked.sum(1, where=is_known) / np.maximum(is_known.sum(1), 1)
    centred = np.where(is_known, stacked - means[:, None], 0.0)
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    return centred / np.where(lengths > 0, lengths, 1.0)[:, None]
