"""The target: its classes, and each row's class."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayespac._runtime.processes import Processes
from bayespac.data.columns.classes import OBJECT_TYPES
from bayespac.data.columns.column import Column, spell
from bayespac.data.columns.levels import Levels, is_among
from bayespac.data.columns.numerals import is_gap, matches, read_numbers
from bayespac.data.columns.outliers import REACH, looks_like_code
from bayespac.data.columns.table import as_array, file_lines
from bayespac.data.limits import MAX_CLASSES
from bayespac.text.spelling import (
    bare,
    clashes,
    counted,
    level_key,
    listing,
    look_up,
    option,
    quote,
    tidy,
)

UNKNOWN, UNLABELLED = -1, -2

_FEW_CLASSES = 20  # up to here, nothing suggests a measurement or an identifier
_ANSWERS = {"yes", "no", "true", "false", "Y", "N", "y", "n"}
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})([.,](\d\d?|\d{4,}))?([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # sorted
    y: np.ndarray  # each labelled row's index in `classes`
    is_labelled: np.ndarray
    order: tuple[int, ...]  # the indices of `classes` in their declared order, if they have one
    notices: list[str]

    @cached_property
    def levels(self) -> Levels:
        keys = _keys(self.classes)
        return Levels(keys, self.y, keys, np.arange(len(keys)))


def read_labels(
    column: Column,
    missing: Sequence[str],
    unlabelled: str,
    processes: Processes,
    classes: np.ndarray | None = None,
) -> Labels:
    """Read the labels, and find the classes unless they are given."""
    if classes is None:
        processes.together(lambda: _refuse_measurements(column))
        classes = _find_classes(column, missing, unlabelled == "class", processes)
    y = processes.together(lambda: _index(column, classes, missing, unlabelled == "skip", False))
    is_labelled = y >= 0
    notices = Levels.of(column, missing).notices(column.name)
    if n_skipped := len(y) - int(is_labelled.sum()):
        y = y[is_labelled]
        notices.append(
            f"Skipped {counted(n_skipped, 'row')} with no label, first at "
            f"{column.place(int(is_labelled.argmin()))}. The bounds are for rows like the "
            "labelled ones."
        )
    index = {key: k for k, key in enumerate(_keys(classes))}
    declared = dict.fromkeys(look_up(map(level_key, column.order), index))
    order = tuple(k for k in declared if k >= 0)
    return Labels(classes, y, is_labelled, order, notices)


def encode_labels(
    y: Any,
    classes: np.ndarray,
    n_rows: int,
    missing: Sequence[str] = (),
    skips: bool = False,
    allow_unknown: bool = False,
) -> np.ndarray:
    """Return the index in `classes` of each label of `n_rows` new rows."""
    return _index(label_column(y, (n_rows,), None), classes, missing, skips, allow_unknown)


def _index(
    column: Column, classes: np.ndarray, missing: Sequence[str], skips: bool, allow_unknown: bool
) -> np.ndarray:
    y = _find_labels(column, classes, missing)
    if not allow_unknown and (y == UNKNOWN).any():
        remedy = f"The model's classes are {listing(list(classes), 20)}."
        raise column.error(y == UNKNOWN, "is an unknown label", remedy)
    _refuse_unlabelled(column, y, skips)
    return y


def _find_labels(column: Column, classes: np.ndarray, missing: Sequence[str]) -> np.ndarray:
    """Return each row's index in `classes`, or UNKNOWN, or UNLABELLED."""
    levels, class_keys = Levels.of(column, missing), _keys(classes)
    known = {key: index for index, key in enumerate(class_keys)}
    if classes.dtype == bool:
        known |= {"0": 0, "1": 1}
    elif known.keys() == {"0", "1"}:
        known |= {"false": known["0"], "true": known["1"]}
    indices = np.array(look_up(levels.keys, known))
    if (indices < 0).any():
        if classes.dtype.kind in "iuf":  # 001 is the number 1
            numbers = read_numbers(pa.array(levels.keys, pa.string())).values["."]
            indices = np.maximum(indices, look_up((spell(n) or "" for n in numbers), known))
        is_absent = _means_no_label([*class_keys, *levels.keys])[len(class_keys) :]
        indices[(indices < 0) & is_absent] = UNLABELLED
    return indices[levels.codes]


def _refuse_unlabelled(column: Column, y: np.ndarray, skips: bool) -> None:
    rows = y == UNLABELLED
    if rows.all() or (rows.any() and not skips):
        first = int(rows.argmax())
        cell = column.cell(first).strip()
        is_word = f" If {quote(cell)} is a class, pass {option('unlabelled', 'class')}."
        raise ValueError(
            f"The target {quote(column.name)} is missing in {counted(int(rows.sum()), 'row')}, "
            f"first at {column.place(first)}. Fill in the label, or skip such rows with "
            f"{option('unlabelled', 'skip')}.{is_word if cell else ''}"
        )


def label_column(y: Any, shape: tuple[int, ...], lines: pd.Index | None) -> Column:
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    if isinstance(y, pd.Index | pd.api.extensions.ExtensionArray):  # keeps a declared order
        y = pd.Series(y)
    if not isinstance(y, pd.Series | pd.DataFrame):
        y = as_array(y, "y")
    if y.shape not in (shape[:1], (shape[0], 1)):
        raise ValueError(
            f"X has shape {shape} and y has shape {y.shape}, but y should be a 1d array with one "
            f"label for each row, of shape {shape[:1]}."
        )
    if y.ndim == 2:
        from sklearn.exceptions import DataConversionWarning  # slow, and rarely needed

        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    name = getattr(y, "name", None)
    lines = file_lines(y) if lines is None else lines
    return Column(name if isinstance(name, str) and name else "y", y, lines)


def labels_from_file(cells: pd.Series, unlabelled: str = "error") -> pd.Series:
    """Make numbers of labels that are written as numbers. Codes such as 001 and +1 stay text."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind != "O":
        return cells
    text = Column(str(cells.name), cells, file_lines(cells)).text
    texts = pc.utf8_trim_whitespace(text.texts)
    is_number = matches(texts, _PLAIN_NUMBER)
    is_missing = matches(texts, "^$") if unlabelled == "class" else is_gap(texts)
    if not (is_number.any() and (is_number | is_missing).all()):
        return cells
    numbers = pd.Series(np.fmax(*read_numbers(texts).values.values())).convert_dtypes()
    return numbers.iloc[text.codes].set_axis(cells.index).rename(cells.name)


def _keys(classes: np.ndarray) -> list[str]:
    return [level_key(spell(label) or "") for label in classes]


def _find_classes(
    column: Column, missing: Sequence[str], words_are_classes: bool, processes: Processes
) -> np.ndarray:
    """Return the sorted classes, each as its commonest spelling and in the caller's own type."""
    codes = column.text.codes
    seen, example_rows = pd.unique(codes), np.empty(len(column.text.texts), np.intp)
    example_rows[codes] = np.arange(len(codes))
    examples, sizes = column.take(example_rows[seen]), np.bincount(codes)[seen]
    if processes.is_spread:
        own = pd.Series(examples.cells).astype(object)
        cells = processes.joined(own.where(own.notna(), None).tolist())
        examples = Column(column.name, np.array(cells, object), None)
        sizes = np.array(processes.joined(sizes.tolist()))
    levels = Levels.of(examples, missing)
    sizes = np.bincount(levels.spelling_codes, sizes)[levels.spelling_codes]
    rows: dict[str, int] = {}
    for row in np.argsort(-sizes, kind="stable").tolist():
        rows.setdefault(levels.keys[levels.codes[row]], row)
    if not words_are_classes:
        is_absent = _means_no_label(list(rows))
        rows = {
            key: row
            for (key, row), absent in zip(rows.items(), is_absent, strict=True)
            if not absent
        }
    rows.pop("", None)
    if alike := clashes(rows, bare):
        raise ValueError(
            f"The labels {listing(alike)} in {quote(column.name)} differ only in case, width or a "
            "final stop, so they may be one class or several. Spell each class one way, and "
            "unlike the others."
        )
    if len(rows) < 2:
        found = f"only one class, {listing(list(rows))}," if rows else "no label"
        raise ValueError(
            f"The target {quote(column.name)} has {found} in {counted(len(column.cells), 'row')}. "
            "A classifier needs rows of two classes or more."
        )
    return np.sort(_in_own_type(examples.take(np.array(list(rows.values())))))


def _means_no_label(keys: list[str]) -> np.ndarray:
    """Mark the labels that stand for a missing one: blanks, words like NA, and codes like -99."""
    texts = pa.array(keys, pa.string())
    is_absent = is_gap(texts)
    numbers, others = read_numbers(texts).values["."], set(np.array(keys, object)[~is_absent])
    if others and not np.isnan(numbers[~is_absent]).any():
        is_code = looks_like_code(numbers, "number")
        if len(plain := np.unique(numbers[~is_absent & ~is_code])) > 1:
            margin = REACH * (plain[-1] - plain[0])
            is_far = (numbers < plain[0] - margin) | (numbers > plain[-1] + margin)
            is_absent |= is_code & (is_far | ((numbers < 0) & (plain[0] >= 0)))
        return is_absent
    if len(others) < 2:  # as with NA and EU
        return np.array([not key for key in keys])
    # None is a degree of severity, and - the opposite of +.
    classes = ["none"] * (not others <= _ANSWERS) + ["-", "--"] * ("+" in others)
    return is_absent & ~is_among(keys, classes)


def _refuse_measurements(column: Column) -> None:
    remedy = "Choose a column of classes, or cut this one into ranges."
    if (numbers := column.numbers) is not None and not column.holds_dates:
        if np.isinf(numbers).any():
            raise column.error(np.isinf(numbers), "is infinite, so it is no label", "Correct it.")
        if (fractional := np.floor(numbers) < numbers).any():
            raise column.error(fractional, "is a fraction, so the target is continuous", remedy)
    count, n_rows = np.count_nonzero(np.bincount(column.text.codes)), len(column.cells)
    if count > min(MAX_CLASSES, max(_FEW_CLASSES, n_rows / 2)) or count == n_rows > 2:
        raise ValueError(
            f"The target {quote(column.name)} has {count:,} values in {n_rows:,} rows, so it "
            f"looks continuous or like an identifier. The limit is {MAX_CLASSES:,} classes, "
            f"and half the rows. {remedy}"
        )


def _in_own_type(column: Column) -> np.ndarray:
    """Return the cells in the caller's own type, or as text if types are mixed or have no order."""
    labels = np.asarray(column.cells)
    if labels.dtype.kind not in "OU":
        return labels
    if all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        return np.array(labels.tolist())
    if pd.api.types.infer_dtype(labels) in OBJECT_TYPES:
        return labels
    names = [tidy(spell(label) or "") for label in labels]
    return np.array(names, dtype=object if labels.dtype == object else None)
