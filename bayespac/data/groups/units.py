"""The units that are taken to be independent: rows, named groups, or sets of copied rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayespac._runtime.processes import Processes
from bayespac.data.columns.column import Column
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field
from bayespac.data.groups.copies import examples_of, judge, set_hashes
from bayespac.data.groups.subjects import has_repeating_subjects, names_subjects
from bayespac.data.options import Grouping, TableOptions
from bayespac.text.spelling import option, quote

_SAY_WHICH = (
    f"pass {option('copies', 'grouped')} if they are copies, as after oversampling or a join, or "
    f"{option('copies', 'independent')} if each is a case of its own"
)


@dataclass(frozen=True)
class Units:
    groups: np.ndarray  # each row's unit, numbered from 0 as they first appear
    grouping: Grouping


def named_groups(column: Column, processes: Processes) -> Units:
    """Return the groups that a column names."""
    codes = processes.together(lambda: _group_codes(column))

    def hashes() -> np.ndarray:
        return pd.util.hash_array(np.array(Levels.of(column).first_seen[1], object))

    if processes.sum_by_key(hashes, np.ones(codes.max() + 1, int)).max() > 1:
        raise ValueError(
            f"A group of column {quote(column.name)} has rows on several processes. Deal the "
            "rows to the processes by group."
        )
    return Units(codes, "column")


def rows_or_copies(
    fields: Sequence[Field], y: np.ndarray, sets: np.ndarray, are_copies: bool, processes: Processes
) -> Units:
    """Return the rows, or else the `sets` of equal rows."""
    if not are_copies:
        return Units(np.arange(len(y)), "rows")
    examples = examples_of(sets)
    if processes.sum_by_key(lambda: set_hashes(fields, y, examples), 1 + 0 * examples).max() > 1:
        raise ValueError(
            "Several processes hold the same rows, as exact copies. Remove the copies, or deal "
            "each row and its copies to one process. If they are no copies, pass "
            f"{option('copies', 'independent')}."
        )
    return Units(sets, "copies")


def find_units(
    used: Sequence[Field],
    everything: Sequence[Field],
    y: np.ndarray,
    sets: np.ndarray,
    group: Column | None,
    options: TableOptions,
    processes: Processes,
) -> tuple[Units, tuple[str, ...], list[str]]:
    """Return the units, the columns of subjects that recur among them, and notices.

    `sets` numbers the rows that are equal in the `used` columns. Where the table cannot tell which
    rows are independent, this raises an error that names the options.
    """
    verdict = "copies" if options.copies == "grouped" else "independent"
    if group is not None:
        units = named_groups(group, processes)
    else:
        verdict = judge(used, y, sets, processes) if options.copies == "auto" else verdict
        units = rows_or_copies(used, y, sets, verdict == "copies", processes)
    subjects = [
        field
        for field in everything
        if names_subjects(field.name) and has_repeating_subjects(field, units.groups, processes)
    ]
    if group is None:
        processes.together(lambda: _refuse_unexplained(subjects))
    n_distinct, n_rows = np.sum(processes.gather([int(sets.max()) + 1, len(y)]), 0)
    equal = f"only {n_distinct:,} of its {n_rows:,} rows are distinct"
    if verdict == "unclear":
        raise ValueError(
            f"The table has more equal rows than chance explains ({equal}), and the certificate "
            f"depends on why. Say which: {_SAY_WHICH}."
        )
    notices = []
    if options.copies == "auto" and verdict == "copies":
        notices.append(
            f"The table looks oversampled: {equal}. Copies count as one, and the bounds cover new, "
            f"distinct rows. As this is a guess, no bound is below what counting every row gives; "
            f"{_SAY_WHICH}."
        )
    return units, tuple(field.name for field in subjects), notices


def _refuse_unexplained(subjects: Sequence[Field]) -> None:
    for field in subjects:
        if not (field.column.declared or field.as_given):
            raise ValueError(
                f"Column {quote(field.name)} is named like a subject or an identifier, and its "
                "values repeat, so the rows may not be independent. If new rows will come from "
                f"other subjects, pass {option('group_column', field.name)}. If they will come "
                "from these same ones, declare the column categorical (the category dtype, or "
                f"--categorical). If it is a measurement, pass {option('keep', field.name, True)}."
            )


def _group_codes(column: Column) -> np.ndarray:
    if column.numbers is not None:
        codes = pd.factorize(column.numbers)[0]
        missing = codes < 0
    else:
        codes, keys = Levels.of(column).first_seen
        missing = np.array([not key for key in keys])[codes]
    if missing.any():
        raise column.error(missing, "is blank, but every row needs a group", "Fill it in.")
    if codes.max() == 0:
        raise ValueError(
            f"The group column {quote(column.name)} puts all rows in one group, but a certificate "
            "needs many independent groups. Name another column."
        )
    return codes
