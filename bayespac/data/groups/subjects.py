"""Columns that are named like a subject or an identifier, and whether their values repeat."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayespac._runtime.processes import Processes
from bayespac.data.columns.column import Column
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.notation import Notation
from bayespac.data.columns.schema import Field
from bayespac.text.spelling import option, quote

_ROW_NAME = re.compile(
    r"(?i)|unnamed: ?\d+|index|idx|level_0|#|row|row.?(n|nr|no|num|number|names?)"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIERS = {"id", "uid", "uuid", "guid", "identifier", "mrn", "ssn", "pid", "eid", "usubjid"}
_SUBJECTS = (
    "patient|subject|subj|participant|person|individual|respondent|volunteer|donor|speaker|user"
    "|customer|client|student|pupil|employee|account|mouse|rat"
)
_OTHER_UNITS = (
    "record|case|sample|specimen|member|child|family|household|animal|device|cust|acct|pat|pt|hh"
)
_TAGS = "id|no|nr|num|number|code|key|ref|name"
_SUBJECT_NAME = re.compile(rf"({_SUBJECTS})({_TAGS})?|({_OTHER_UNITS})({_TAGS})")
_MIN_SUBJECTS = 4  # fewer values are an answer, such as student: yes or no
_SLIPS = 0.02  # of the rows may repeat an identifier by mistake


def names_rows(name: str) -> bool:
    return bool(_ROW_NAME.fullmatch(name.strip()))


def names_subjects(name: str) -> bool:
    """Say whether a column is named like a subject or an identifier.

    >>> [names_subjects(name) for name in ("PatientID", "subject no", "paid", "patient_age")]
    [True, True, False, False]
    """
    words = [word.lower() for word in _WORD.findall(name)]
    is_identifier = not _IDENTIFIERS.isdisjoint(words)
    return not names_rows(name) and (is_identifier or bool(_SUBJECT_NAME.fullmatch("".join(words))))


def has_repeating_subjects(field: Field, units: np.ndarray, processes: Processes) -> bool:
    """Say whether the values of the column recur in several of the `units`."""
    if isinstance(field.values, Levels):
        is_named = np.array([bool(key) for key in field.values.keys])[field.values.codes]
    else:
        is_named = (field.values % 1 == 0) & (field.kind == "number")
        is_named &= is_named.sum() == np.count_nonzero(~np.isnan(field.values))
    # Floats blur long identifiers, so those are told apart as they were written.
    is_long = not isinstance(field.values, Levels) and (np.abs(field.values) >= 2**53).any()
    exact = _as_levels(field.column) if is_long else field
    hashes, subjects = np.unique(exact.hashes()[is_named], return_inverse=True)
    pairs = np.unique(subjects * (units.max() + 1) + units[is_named])
    (n_units,) = processes.sum_by_key(lambda: hashes, np.bincount(pairs // (units.max() + 1)))
    n_repeats = n_units.sum() - len(n_units)
    return bool(len(n_units) >= _MIN_SUBJECTS and n_repeats > max(_SLIPS * n_units.sum(), 2))


def dropped_subject_notices(table: pd.DataFrame, dropped: Iterable[str]) -> tuple[str, ...]:
    """Warn of subjects that repeat in columns which the fit will not see."""
    columns = (Column(name, table[name], None) for name in dropped if names_subjects(name))
    return tuple(
        f"Column {quote(column.name)} was dropped, but its subjects repeat, so the bounds are at "
        f"best for new rows of these same subjects. For new subjects, pass "
        f"{option('group_column', column.name)} instead."
        for column in columns
        if has_repeating_subjects(_as_levels(column), np.arange(len(table)), Processes())
    )


def _as_levels(column: Column) -> Field:
    return Field(column, "category", Notation(), Levels.of(column))
