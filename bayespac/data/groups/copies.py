"""Equal rows, and whether they are copies or independent rows that happen to be equal.

Neither reading is the safe one. Counting independent rows once hides their errors, and counting
every copy rewards memory. docs/independence.md gives the test in words.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from bayespac._runtime.processes import Processes
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field, count_distinct

type Verdict = Literal["independent", "copies", "unclear"]

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying loses nothing
_WIDESPREAD = 0.2  # of the distinct rows of a class
_HEAVY = 1 / 3  # of the rows of a class
_BY_CHANCE = 0.02
_FEW_SETS = 5  # so few may be point masses
_MIN_STACKED = 12  # distinct rows, whose counts then have no common factor by chance
_SHUFFLED_ROWS = 2000  # a smaller class is shuffled several times


def equal_rows(fields: Sequence[Field], y: np.ndarray) -> np.ndarray:
    """Number the distinct rows, label included, as they first appear.

    Rows are compared by a 64-bit hash. A collision would only join two groups, which is safe.
    """
    hashes = _row_hashes((field.canonical() for field in fields), y, until_distinct=True)
    return np.arange(len(y)) if hashes is None else pd.factorize(hashes)[0]


def judge(
    fields: Sequence[Field], y: np.ndarray, sets: np.ndarray, processes: Processes
) -> Verdict:
    """Say what the `sets` of equal rows are. Copying is widespread, even and beyond chance."""
    if not processes.is_spread and sets[-1] == len(sets) - 1:
        return "independent"
    examples = examples_of(sets)
    sizes, labels, holders = processes.sum_by_key(
        lambda: set_hashes(fields, y, examples), np.bincount(sets), y[examples], 1 + 0 * examples
    )
    labels //= holders
    verdicts = set[Verdict]()
    for label in np.unique(labels[sizes > 1]):
        own = np.sort(sizes[labels == label])
        n_sets = np.count_nonzero(own > 1)
        is_widespread = n_sets > _WIDESPREAD * len(own)
        is_heavy = np.sum(own[:-_FEW_SETS] - 1) > _HEAVY * own.sum()
        is_few = n_sets < _FEW_SETS
        if not (is_widespread or is_heavy) or (is_few and (n_sets < 2 or own[-2] < _FEW_SETS)):
            continue
        is_stacked = len(own) >= _MIN_STACKED and np.gcd.reduce(own) > 1
        # A few rows cannot show what chance does, so the whole table stands in for them.
        rows = examples if is_few else examples[y[examples] == label]
        if is_stacked or max(processes.gather(_chance(fields, rows))) < _BY_CHANCE:
            is_even = own[-1] <= 3 * own.mean() + 6
            verdicts.add("copies" if is_widespread and is_even and not is_few else "unclear")
    return "unclear" if "unclear" in verdicts else "copies" if verdicts else "independent"


def examples_of(sets: np.ndarray) -> np.ndarray:
    """Return the first row of each set."""
    examples = np.empty(sets.max() + 1, np.intp)
    examples[sets[::-1]] = np.arange(len(sets))[::-1]
    return examples


def set_hashes(fields: Sequence[Field], y: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Hash these rows in a way that is the same in every process."""
    hashes = _row_hashes((field.hashes()[examples] for field in fields), y[examples])
    assert hashes is not None
    return pd.util.hash_array(hashes)


def _row_hashes(
    columns: Iterable[np.ndarray], start: np.ndarray, until_distinct: bool = False
) -> np.ndarray | None:
    """Hash each row of 64-bit columns. With `until_distinct`, None says that all rows differ."""
    hashes = start.astype(np.uint64)
    for count, column in enumerate(columns, 1):
        for _ in range(2):
            hashes *= _MIXER
            hashes ^= hashes >> 32
        hashes += column.view(np.uint64)
        # A few columns usually tell all rows apart.
        if until_distinct and count.bit_count() == 1 and count_distinct(hashes) == len(hashes):
            return None
    return hashes


def _chance(fields: Sequence[Field], rows: np.ndarray) -> float:
    """Return the share of these distinct rows that repeat when their columns are shuffled apart."""
    if len(rows) < 2:
        return 0.0
    rng = np.random.default_rng(0)
    repeats = -(-_SHUFFLED_ROWS // len(rows))
    trial = np.repeat(np.arange(repeats), len(rows))

    def shuffled(values: np.ndarray) -> np.ndarray:
        return rng.permuted(np.tile(values, (repeats, 1)), axis=1).ravel()

    def share(finest: Field | None) -> float:
        columns = (
            _nudged(field, shuffled(rows), rng)
            if field is finest
            else field.canonical()[shuffled(rows)]
            for field in fields
        )
        hashes = _row_hashes(columns, trial, until_distinct=True)
        return 0.0 if hashes is None else 1 - count_distinct(hashes) / len(hashes)

    # If one column alone tells the rows apart, no shuffle makes a repeat. Moving its values by
    # their own smallest step then shows how crowded they are.
    plain = share(None)
    return plain if plain >= _BY_CHANCE else share(max(fields, key=lambda field: field.n_distinct))


def _nudged(field: Field, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the values at `rows` in whole steps, with half of them one step up."""
    distinct, ranks = np.unique(field.canonical(), return_inverse=True)
    spacings = np.ones(len(distinct) - 1)
    if not isinstance(field.values, Levels) and len(distinct) > 1:
        spacings = np.diff(distinct)
    is_adjacent = spacings < 1.5 * spacings.min(initial=np.inf)
    steps = np.concatenate([[0], np.cumsum(np.where(is_adjacent, 1, 2))])
    return steps[ranks[rows]] + rng.integers(2, size=len(rows))
