"""Turning cells into numbers and days. Some cells, like 1,250 and 01/02/2024, mean two things.

A *convention* picks the meaning: the decimal mark, or the part of a date that comes first. It is
decided when a model is fitted, and stored. Other cells may settle what that leaves open, or
contradict it, so they can turn an error into a value or the reverse, but never change the value
that a row has alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayespac.data.columns.column import Column
from bayespac.data.columns.dates import format_like, lacks_century, read_dates
from bayespac.data.columns.levels import is_among
from bayespac.data.columns.numerals import Reading, is_gap, matches, read_numbers, read_truths
from bayespac.data.limits import MAX_MAGNITUDE
from bayespac.text.spelling import level_key, option

type Measure = Literal["number", "date"]

OR_DECLARE = "If the column holds categories, declare it categorical."
_CONVENTIONS = {"number": {".", ","}, "date": {"day", "month"}}
_PROBE_ROWS = 64


@dataclass(frozen=True)
class Notation:
    """How a column was written."""

    convention: str = ""  # "" if nothing showed it
    separators: str = ""  # those of . , and / whose meaning the column showed
    currency: str = ""
    formats: tuple[str, ...] = ()  # of dates, as for strptime
    missing: tuple[str, ...] = ()  # further values that mean a gap


@dataclass(frozen=True)
class Cells:
    """A column of numbers or dates, read but for the cells that have two meanings."""

    column: Column
    kind: Measure
    notation: Notation  # with no convention yet
    proofs: frozenset[str]  # the conventions that some cell needs
    values: np.ndarray  # for each row, or for each distinct text if there is a `reading`
    reading: Reading | None = None

    @cached_property
    def in_doubt(self) -> np.ndarray:
        """For each distinct text, whether it has two meanings."""
        if self.reading is None:
            return np.zeros(0, bool)
        first, second = self.reading.values.values()
        return (first < second) | (first > second)

    @cached_property
    def doubtful_separators(self) -> set[str]:
        if not self.in_doubt.any():
            return set()
        return set(_separators(self.column.text.texts.filter(self.in_doubt), self.kind))

    def read(self, convention: str) -> np.ndarray:
        """Return the value of each row, with NaN for gaps."""
        values = self.values
        if self.reading is not None:
            if self.in_doubt.any():
                if not convention:
                    raise self._ambiguity()
                values = np.where(self.in_doubt, self.reading.values[convention], values)
            values = values[self.column.text.codes]
        if self.notation.missing:
            words = _read(pa.array(self.notation.missing), self.kind, self.notation)
            first, second = words.values.values()
            codes = np.where(np.isnan(first), second, first)
            values = np.where(np.isin(values, codes), np.nan, values)
        if np.fmax.reduce(values) > MAX_MAGNITUDE or np.fmin.reduce(values) < -MAX_MAGNITUDE:
            problem = f"is infinite, or beyond the limit of {MAX_MAGNITUDE:g}"
            remedy = "Correct it, or leave it blank to have it filled."
            raise self.column.error(np.abs(values) > MAX_MAGNITUDE, problem, remedy)
        return values

    def _ambiguity(self) -> ValueError:
        rows = self.in_doubt[self.column.text.codes]
        cell = self.column.cell(int(rows.argmax()))
        if self.kind == "date":
            style = option("date_format", format_like(cell))
            problem = "is ambiguous: day and month cannot be told apart"
            return self.column.error(
                rows, problem, f"Name the format: with the day first, {style}."
            )
        mark = "comma" if "," in cell else "point"
        problem = f"is ambiguous: the {mark} may mark decimals or thousands"
        remedy = (
            f"Name the decimal mark, with {option('decimal', '.')} or {option('decimal', ',')}."
        )
        return self.column.error(rows, problem, remedy)


def parse(column: Column, kind: Measure, known: Notation) -> Cells:
    """Read the cells with what is `known` of their notation, and refuse those of another kind."""
    notation = Notation("", "", known.currency, known.formats, known.missing)
    is_coded_date = kind == "date" and bool(known.formats) and not column.holds_dates
    if column.numbers is not None and not is_coded_date:
        values = column.numbers.astype(np.float64, copy=False)
        if column.holds_dates != (kind == "date"):
            _refuse_foreign(column, kind, ~np.isnan(values))
        if kind == "number" and column.numbers.dtype.kind == "f" and _has_fractions(values):
            notation = replace(notation, convention=".", separators=".")
        return Cells(column, kind, notation, frozenset(), values)
    if kind == "number" and column.plain_numbers is not None:
        values, mark = column.plain_numbers
        # Where the mark is not the known one, the cells that have two meanings must be found.
        if not mark or known.convention in ("", mark):
            return Cells(column, kind, replace(notation, separators=mark), frozenset(mark), values)
    return _parse_text(column, kind, notation)


def read_texts(column: Column, kind: Measure, notation: Notation) -> tuple[pa.Array, Reading]:
    """Return the distinct texts, with the words for a gap made blank, and what they say."""
    texts = column.text.texts
    if notation.missing:
        is_missing = is_among(list(map(level_key, texts.to_pylist())), notation.missing)
        texts = pc.if_else(is_missing, pa.scalar("", texts.type), texts)
    return texts, _read(texts, kind, notation)


def decide(columns: Sequence[Cells], decimal: str | None, doubts_points: bool) -> list[Notation]:
    """Decide each column's notation for a fit: by its cells, the option, or the other columns'."""
    proofs = frozenset().union(*(cells.proofs for cells in columns))
    notations = []
    for cells in columns:
        notation = cells.notation
        if cells.kind == "number" and decimal and not notation.convention:
            notation = replace(notation, convention=_only(cells.proofs) or decimal, separators=".,")
        elif notation.separators and not notation.convention:
            notation = replace(notation, convention=_unaided(cells, proofs, doubts_points))
        notations.append(notation)
    return notations


def follow(
    columns: Sequence[Cells],
    stored: Sequence[Notation],
    decimal: str | None,
    doubts_points: bool,
    earlier: dict[str, frozenset[str]],
) -> list[str]:
    """Return each column's convention in new rows, or "" where it is in doubt.

    `earlier` gathers each column's proofs over the blocks of one table.
    """
    proofs, departures = set[str](), set[str]()
    for cells, notation in zip(columns, stored, strict=True):
        name = cells.column.name
        earlier[name] = own = cells.proofs.union(earlier.get(name, ()))
        proofs |= own
        departures |= own - {notation.convention}

    def convention(cells: Cells, notation: Notation) -> str:
        own, possible = earlier[cells.column.name], _CONVENTIONS[cells.kind]
        if cells.kind == "number" and decimal:
            return _only(own | {decimal})
        doubtful, shown = cells.doubtful_separators, set(notation.separators)
        if doubtful & shown:
            if not notation.convention:
                return _unaided(replace(cells, proofs=own), frozenset(proofs), doubts_points)
            if (own or departures & possible) - {notation.convention}:
                return ""
            if doubtful <= shown:
                return notation.convention
        return _only(proofs & possible)

    return list(map(convention, columns, stored))


def _unaided(cells: Cells, all_proofs: frozenset[str], doubts_points: bool) -> str:
    """Return the convention that the cells prove, or else a point if nothing is against it."""
    if proofs := cells.proofs or all_proofs & _CONVENTIONS[cells.kind]:
        return _only(proofs)
    # 950 beside 1.250 suggests thousands.
    is_mixed = (np.abs(cells.values[~cells.in_doubt]) >= 100).any()
    return "." if cells.doubtful_separators == {"."} and not (doubts_points or is_mixed) else ""


def _only(conventions: frozenset[str] | set[str]) -> str:
    return next(iter(conventions)) if len(conventions) == 1 else ""


def _read(texts: pa.Array, kind: Measure, notation: Notation) -> Reading:
    if kind == "date":
        return read_dates(texts, notation.formats)
    truths = read_truths(texts)
    return read_numbers(texts, notation.currency) if truths.foreign.any() else truths


def _parse_text(column: Column, kind: Measure, notation: Notation) -> Cells:
    texts, reading = read_texts(column, kind, notation)
    is_typed, foreign = column.text.is_typed, reading.foreign
    if kind == "number":
        point = reading.values["."]
        reading.values[","] = np.where(is_typed, point, reading.values[","])
    values = np.fmax(*reading.values.values())
    needs = {
        convention: np.isnan(reading.values[other]) & ~np.isnan(values)
        for convention, other in zip(reading.values, reversed(reading.values), strict=True)
    }
    fewer, more = sorted(needs, key=lambda convention: needs[convention].sum())
    if kind == "date" and needs[fewer].any():  # no program writes both orders in one column
        foreign = foreign | needs[fewer]
    _refuse_foreign(column, kind, foreign[column.text.codes] if foreign.any() else foreign)
    proofs = frozenset(convention for convention in (fewer, more) if needs[convention].any())
    separators = _separators(texts.filter(~is_typed & ~is_gap(texts)), kind)
    notation = replace(notation, separators=separators, currency=reading.currency)
    if not separators and _has_fractions(values[is_typed]):
        notation = replace(notation, convention=".", separators=".")
    return Cells(column, kind, notation, proofs, values, reading)


def _separators(texts: pa.Array, kind: Measure) -> str:
    patterns = {"/": r"^\s*\d\d?[-/]\d\d?[-/]"} if kind == "date" else {".": r"\.\d", ",": r",\d"}
    return "".join(name for name, pattern in patterns.items() if matches(texts, pattern).any())


def _has_fractions(values: np.ndarray) -> bool:
    probe = values[:_PROBE_ROWS]
    return bool((np.floor(probe) < probe).any() or (np.floor(values) < values).any())


def _refuse_foreign(column: Column, kind: Measure, rows: np.ndarray) -> None:
    if not rows.any():
        return
    cell = column.cell(int(rows.argmax()))
    if kind == "date" and lacks_century(pa.array([cell]))[0]:
        remedy = (
            f"Name the format, as with {option('date_format', format_like(cell))}. {OR_DECLARE}"
        )
        raise column.error(rows, "is ambiguous: the century is missing", remedy)
    remedy = f"Correct it or, if it means a gap, pass {option('missing', cell[:60], in_list=True)}."
    if kind == "date":
        remedy += " Name any unusual format with date_format (--date-format)."
    raise column.error(
        rows, f"is not a {kind} like the rest of the column", f"{remedy} {OR_DECLARE}"
    )
