"""Each column's kind and notation. These are read from all rows, and count as known beforehand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayespac._runtime.threads import map_columns
from bayespac.data.columns.column import Column
from bayespac.data.columns.dates import lacks_century, read_formats
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.notation import OR_DECLARE, Cells, Notation, decide, parse, read_texts
from bayespac.data.columns.numerals import SHEET_ERRORS, is_gap, matches, read_truths
from bayespac.data.columns.outliers import Extent, looks_like_code
from bayespac.data.options import TableOptions

type Kind = Literal["number", "date", "category"]

_MIN_QUANTITIES = 20  # fewer, like "36 months" and "60 months", serve well as levels
_MAYBE_DATE = r"\d{4}|\d[-/. ]\w+[-/., ]+\d|[A-Za-z]{3}[ -]?\d\d\s*$"
_WITH_UNIT = (
    r"^\s*(?:[+-]?\d[\d.,]*\s*[\pL°\p{Sc}][\pL°/²³.]*|[+-]?\p{Sc}\s*\d[\d.,]*"
    r"|\pL{1,4}\.?\s+[+-]?\d[\d.,' ]*[.,]\d+)\s*$"
)


@dataclass(frozen=True)
class Hint:
    """What is known of a column before it is read."""

    missing: tuple[str, ...] = ()
    as_given: bool = False  # no guess may leave it out or alter its values
    kind: Kind | None = None


@dataclass(frozen=True)
class Field:
    """A column read as its kind."""

    column: Column
    kind: Kind
    notation: Notation
    values: np.ndarray | Levels  # floats with NaN for gaps, unless the kind is "category"
    as_given: bool = False

    @property
    def name(self) -> str:
        return self.column.name

    def canonical(self) -> np.ndarray:
        """Floats, or first-seen codes of levels, whose bits are equal just where the cells are."""
        if isinstance(self.values, Levels):
            return self.values.first_seen[0]
        values = self.values + 0.0  # zero and NaN each have several bit patterns
        return np.fmin(values, np.inf, out=values)

    def hashes(self) -> np.ndarray:
        """Return a hash of each cell that is the same in every process."""
        if isinstance(self.values, Levels):
            return pd.util.hash_array(np.array(self.values.keys, object))[self.values.codes]
        return pd.util.hash_array(self.canonical())

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and greatest of a column of numbers or dates; NaN if it is empty."""
        assert not isinstance(self.values, Levels)
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @cached_property
    def codes(self) -> np.ndarray | None:
        """The rows that hold a code such as -999, if any. The encoder finds them for itself."""
        if self.kind == "category" or isinstance(self.values, Levels):
            return None
        if not looks_like_code(np.array(self.ends), self.kind).any():
            return None
        codes = Extent.of(self.values, self.kind).is_code(self.values, self.kind)
        return codes if codes.any() else None

    @cached_property
    def n_distinct(self) -> int:
        return count_distinct(self.canonical().view(np.int64))


def count_distinct(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + (len(values) > 0)


def read_fields(
    columns: Mapping[str, Column],
    hints: Mapping[str, Hint],
    options: TableOptions,
    doubts_points: bool,
) -> list[Field]:
    """Read each column as the kind that most of its cells have."""
    n_rows = max((len(column.cells) for column in columns.values()), default=0)

    def start(name: str) -> Cells | Field:
        column, hint = columns[name], hints[name]
        known = Notation(formats=options.date_formats, missing=hint.missing)
        kind = hint.kind or _kind(column, known)
        if kind != "category":
            return parse(column, kind, known if kind == "date" else replace(known, formats=()))
        missing = hint.missing if hint.kind else (*hint.missing, *SHEET_ERRORS)
        if not (hint.kind or column.declared):
            _refuse_quantities(column)
        levels = Levels.of(column, missing)
        return Field(column, kind, Notation(missing=missing), levels, hint.as_given)

    started = map_columns(start, columns, n_rows)
    measures = [cells for cells in started if isinstance(cells, Cells)]
    notations = decide(measures, options.decimal, doubts_points)
    decided = {cells.column.name: found for cells, found in zip(measures, notations, strict=True)}

    def finish(cells: Cells | Field) -> Field:
        if isinstance(cells, Field):
            return cells
        name = cells.column.name
        values = cells.read(decided[name].convention)
        return Field(cells.column, cells.kind, decided[name], values, hints[name].as_given)

    return map_columns(finish, started, n_rows)


def why_useless(field: Field) -> str:
    """Say why a column can tell a model nothing, or return ""."""
    if not isinstance(field.values, Levels):
        return "it is empty" if np.isnan(field.ends[0]) else ""
    keys, n_rows = field.values.keys, len(field.values.codes)
    if field.column.declared:
        return ""
    if len(keys) == 1 and is_gap(pa.array(keys))[0]:
        return "it is empty"
    if not field.as_given and len(keys) > 0.9 * n_rows:
        nearly = "nearly " * (len(keys) < n_rows)
        return f"its text differs in {nearly}every row, like an identifier's"
    return ""


def _kind(column: Column, known: Notation) -> Kind:
    if column.declared:
        return "category"
    if column.holds_dates:
        return "date"
    is_numeric = column.numbers is not None or column.plain_numbers is not None
    if is_numeric and not known.formats:
        return "number"
    texts = column.text.texts
    if known.missing:
        texts = read_texts(column, "number", known)[0]
    counts = np.where(is_gap(texts), 0, np.bincount(column.text.codes, minlength=len(texts)))

    def is_most(chosen: np.ndarray) -> bool:
        return 2 * counts[chosen].sum() > counts.sum()

    if known.formats and is_most(~np.isnan(read_formats(texts, known.formats))):
        return "date"
    if is_numeric or (counts.any() and not read_truths(texts).foreign.any()):
        return "number"
    if not matches(texts, r"\d").any():
        return "category"
    if (
        is_most(matches(texts, _MAYBE_DATE))
        and not _holds_seasons(texts.filter(counts > 0))
        and is_most(~read_texts(column, "date", known)[1].foreign | lacks_century(texts))
    ):
        return "date"
    is_number = ~read_texts(column, "number", known)[1].foreign & (counts > 0)
    # Measurements stay numbers even where a word such as "unknown" fills most rows.
    is_measured = is_most(is_number) or is_number.sum() > max(_MIN_QUANTITIES, 0.8 * len(texts))
    return "number" if is_measured else "category"


def _holds_seasons(texts: pa.Array) -> bool:
    """2010-11 and 2011-12 are school years, not months."""
    return bool(matches(texts, r"^\d{4}[-/]\d\d$").all()) and all(
        (int(text[2:4]) + 1) % 100 == int(text[5:]) for text in texts.to_pylist()
    )


def _refuse_quantities(column: Column) -> None:
    """Measurements that all carry a unit must not pass for levels or identifiers."""
    texts = column.text.texts
    if len(texts) <= _MIN_QUANTITIES:
        return
    with_unit = matches(texts, _WITH_UNIT)
    if with_unit.sum() > max(_MIN_QUANTITIES, 0.8 * len(texts)):
        units = pc.replace_substring_regex(texts.filter(with_unit), r"[^\pL]", "")
        if len(units.unique()) <= 2:
            remedy = f"Remove the units. {OR_DECLARE}"
            raise column.error(with_unit[column.text.codes], "is a number with a unit", remedy)
