"""One column of a table, whose cells hold numbers, days or text."""

import datetime
import numbers
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayespac.data.columns.dates import to_days
from bayespac.data.columns.numerals import read_plain_numbers
from bayespac.data.limits import MAX_CELL_BYTES
from bayespac.data.options import TableOptions
from bayespac.text.spelling import fold, quote

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal"}


@dataclass(frozen=True)
class Text:
    """Row i holds `texts[codes[i]]`. A missing cell holds ""."""

    codes: np.ndarray
    texts: pa.Array
    is_typed: np.ndarray  # for each text: it stands for a stored number, which has one meaning


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series | np.ndarray
    lines: pd.Index | None  # where the rows stand in a file

    @property
    def declared(self) -> bool:
        return isinstance(self.cells.dtype, pd.CategoricalDtype)

    @property
    def order(self) -> list[str]:
        """The categories, if they are declared to be ordered."""
        dtype = self.cells.dtype
        is_ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
        return self.text.texts.to_pylist()[: len(dtype.categories)] if is_ordered else []  # type: ignore[union-attr]

    @property
    def holds_dates(self) -> bool:
        return self.cells.dtype.kind == "M"

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The cells if they are stored as numbers or times. Integers stay exact."""
        cells, kind = self.cells, self.cells.dtype.kind
        if kind == "c":
            raise ValueError(f"Complex data not supported: {quote(self.name)} is complex.")
        if kind in "mM":
            return to_days(cells)
        if isinstance(cells.dtype, np.dtype) and kind in "biuf":
            return np.ascontiguousarray(cells, np.int64 if kind == "i" else np.float64)
        if kind in "biuf" or (
            cells.dtype == object and pd.api.types.infer_dtype(cells) in _NUMERIC
        ):
            return pd.Series(cells).to_numpy(np.float64, na_value=np.nan)
        return None

    @cached_property
    def plain_numbers(self) -> tuple[np.ndarray, str] | None:
        """The values and decimal mark, if the cells are text that holds bare numerals."""
        if not isinstance(self.cells.dtype, pd.StringDtype):
            return None
        return read_plain_numbers(pa.chunked_array(pa.array(self.cells, pa.large_string())))

    @cached_property
    def text(self) -> Text:
        """The cells as text. A declared category is listed even if no row holds it."""
        if self.declared:
            codes, distinct = self.cells.array.codes, self.cells.array.categories  # type: ignore[union-attr]
        else:
            try:
                codes, distinct = pd.factorize(self.cells)
            except (TypeError, NotImplementedError):  # a cell that cannot be hashed
                codes, distinct = np.arange(len(self.cells)), self.cells
        is_typed = np.zeros(len(distinct) + (codes < 0).any(), bool)
        if isinstance(distinct.dtype, pd.StringDtype):
            texts = pa.chunked_array([pa.array(distinct, pa.large_string())]).combine_chunks()
        else:
            spelt = [spell(cell) for cell in distinct]
            if None in spelt:
                row = int(np.argmax(codes == spelt.index(None)))
                raise TypeError(
                    f"Column {quote(self.name)}, {self.place(row)}: the argument must be a string "
                    f"or a number, not {type(np.asarray(self.cells)[row]).__name__}."
                )
            texts = pa.array(spelt, pa.large_string())
            is_typed[: len(spelt)] = [isinstance(cell, numbers.Real | Decimal) for cell in distinct]
        if (codes < 0).any():
            codes = np.where(codes < 0, len(texts), codes.astype(np.intp))
            texts = pa.concat_arrays([texts, pa.array([""], pa.large_string())])
        if (too_long := pc.binary_length(texts).to_numpy() > MAX_CELL_BYTES).any():
            problem = f"is longer than the limit of {MAX_CELL_BYTES:,} bytes"
            raise self.error(too_long[codes], problem, "Shorten it, or drop the column.")
        return Text(codes, texts, is_typed)

    def take(self, rows: np.ndarray | slice) -> "Column":
        """Return some rows, which keep their places."""
        lines = pd.RangeIndex(len(self.cells), name="row") if self.lines is None else self.lines
        cells = self.cells.iloc[rows] if isinstance(self.cells, pd.Series) else self.cells[rows]
        return Column(self.name, cells, lines[rows])

    def cell(self, row: int) -> str:
        return spell(getattr(self.cells, "array", self.cells)[row]) or ""

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"{self.lines.name} {self.lines[row]}"

    def describe(self, rows: np.ndarray, problem: str, remedy: str) -> str:
        """Describe the first of the marked rows."""
        row, count = int(rows.argmax()), int(rows.sum())
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        cell = f"Column {quote(self.name)}, {self.place(row)}: {quote(self.cell(row))}"
        return f"{cell} {problem}{others}. {remedy}"

    def error(self, rows: np.ndarray, problem: str, remedy: str) -> ValueError:
        return ValueError(self.describe(rows, problem, remedy))


def missing_in(options: TableOptions, column: str) -> tuple[str, ...]:
    """Return the further values that mean a gap in a column, as text."""
    values = options.missing or []
    if isinstance(values, dict):
        values = [v for name, own in values.items() if fold(name) == fold(column) for v in own]
    return tuple(spell(value) or "" for value in values)


def spell(cell: object) -> str | None:
    """Return a cell as a file would hold it, or None if it is no single value."""
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, np.timedelta64):
        return str(pd.Timedelta(cell))
    if isinstance(cell, bool | np.bool_ | int | np.integer):
        return str(cell)
    if isinstance(cell, numbers.Real | Decimal):
        return repr(float(cell) + 0.0).removesuffix(".0")
    if isinstance(cell, datetime.date | np.datetime64):
        return str(pd.Timestamp(cell)).removesuffix(" 00:00:00")
    is_container = pd.api.types.is_list_like(cell) or isinstance(cell, complex)
    return None if is_container else str(cell)
