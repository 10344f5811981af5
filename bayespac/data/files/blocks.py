"""The rows of a CSV file, parsed by Arrow a block at a time, each with its line number."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayespac._runtime.threads import map_ahead
from bayespac.data.columns.numerals import matches
from bayespac.data.files.header import Header

_QUOTED = r'"(?:[^"]|"")*+"'


class _Block(NamedTuple):
    """Lines are counted from the block's first, as 0."""

    cells: pa.Table
    lines: np.ndarray
    n_lines: int
    fault: tuple[int, int | None] | None  # a line, and its number of cells or None for a quote


def parse_blocks(
    blocks: Iterable[str], line: int, separator: str, header: Header, whole: bool
) -> Iterator[pd.DataFrame]:
    """Yield frames of text indexed by line: one for each block, or if `whole` one in all."""
    tables, lines = [], []
    for block in map_ahead(partial(_parse, separator=separator, header=header), blocks):
        if block.fault:
            place, n_cells = line + block.fault[0], block.fault[1]
            if n_cells is not None:
                raise header.mismatch(place, n_cells)
            raise ValueError(f"line {place} opens a quote that is not properly closed. Correct it.")
        if whole:
            tables.append(block.cells)
            lines.append(line + block.lines)
        else:
            yield _frame(block.cells, line + block.lines)
        line += block.n_lines
    if tables:
        yield _frame(pa.concat_tables(tables), np.concatenate(lines))


def _frame(cells: pa.Table, lines: np.ndarray) -> pd.DataFrame:
    return cells.to_pandas(use_threads=False).set_axis(pd.Index(lines, name="line"))


def _parse(text: str, separator: str, header: Header) -> _Block:
    data = _without_padding(text, separator).encode()
    names = [str(position) for position in range(header.width)]
    odd: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    cells = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
    n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    spans = np.ones(len(cells) + len(odd), np.int64)  # the lines that each record takes
    is_row = np.ones(len(spans), bool)
    is_row[[row.number - 1 for row in odd]] = False
    faults: list[tuple[int, int | None]] = []
    if b'"' in data and (odd or len(spans) != n_lines or "\n" in cells[names[-1]][-1].as_py()):
        spans[is_row] += sum(pc.count_substring(c, "\n").to_numpy() for c in cells.columns)
        spans[~is_row] += np.array([row.text.count("\n") for row in odd], np.int64)
        faults += _open_quotes(data.decode(), separator)
    starts = np.cumsum(spans) - spans
    lines = starts[is_row]

    filled = (row for row in odd if row.text.replace(separator, "").strip(' \t"'))
    faults += [(starts[row.number - 1], row.actual_columns) for row in filled][:1]
    for extra in cells.columns[len(header.names) :]:
        faults += [(line, header.width) for line in lines[matches(extra, r"\S")][:1]]
    cells = cells.select(range(len(header.names))).rename_columns(header.names)
    if not (is_kept := ~_is_empty_line(cells, lines, data)).all():
        cells, lines = cells.filter(is_kept), lines[is_kept]
    return _Block(cells, lines, n_lines, min(faults, key=lambda fault: fault[0], default=None))


def _without_padding(text: str, separator: str) -> str:
    """Remove the spaces that Arrow would read as cells, or that would hide an opening quote."""
    if separator == " ":
        return re.sub(rf"(?m)({_QUOTED})|^ +| +(?= )", r"\1", text)
    if '"' in text and ' "' in text and re.search(f'(?m)(^|[{separator}]) +"', text):
        return re.sub(rf"(?m)(?:^|(?<=[{separator}])) *({_QUOTED})", r"\1", text)
    return text


def _open_quotes(text: str, separator: str) -> list[tuple[int, int | None]]:
    """Find the first stray quote, which would swallow the rows that follow it."""
    rest = f"[^{separator}\\n]*+"
    cell = rf'(?:{_QUOTED}(?=[{separator}\n])|"(?:[^"\n]|"")*+"{rest}|(?!"){rest})'
    records = re.match(rf"(?:{cell}(?:[{separator}]{cell})*+\n)*+", text)
    assert records
    return [(text.count("\n", 0, records.end()), None)] if records.end() < len(text) else []


def _is_empty_line(cells: pa.Table, lines: np.ndarray, data: bytes) -> np.ndarray:
    """Mark the lines with nothing on them. One that has its separators is a row of gaps."""
    if cells.num_columns == 1:  # an empty line is then a gap too, unless no row follows
        return lines > data.rstrip().count(b"\n") if data.strip() else np.ones(len(lines), bool)
    is_empty = pc.equal(pc.binary_length(cells.column(0)), 0).to_numpy().copy()
    if is_empty.any():
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        is_empty &= np.diff(ends, prepend=-1).take(lines, mode="clip") == 1
    return is_empty
