"""Spreadsheet workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice
from typing import IO, Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from bayespac.data.columns.column import spell
from bayespac.data.files.header import HEAD_ROWS, Header, Record, locate_header, read_header

_BLOCK_ROWS = 10_000


def read_sheet(file: IO[bytes], expected: Sequence[str]) -> tuple[Header, Iterator[pd.DataFrame]]:
    """Read the first visible sheet that has the most of the expected columns."""
    best: tuple[int, list[Record], CalamineSheet] | None = None
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        for about in workbook.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if head := list(islice(_records(sheet), HEAD_ROWS)):
                index, found = locate_header(head, expected)
                if best is None or found > best[0]:
                    best = found, head[index:], sheet
                if found == len(expected):
                    break
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise ValueError(
                f"a sheet reaches {_furthest_cell(file)}, which is too far to read. If a stray "
                "cell is to blame, delete the rows and columns beyond the table (Ctrl+End goes "
                "there). Otherwise save the table as CSV."
            ) from error
        raise ValueError(
            f"it is not a readable workbook ({error}). Save it again, with no password."
        ) from error
    if best is None:
        raise ValueError("it is empty. A table needs a header and at least one row.")
    _, (first, *rows), sheet = best
    header = read_header(first, rows)
    return header, (_frame(block, header) for block in batched(_rows(sheet, header), _BLOCK_ROWS))


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    for line, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        if _is_filled(row):
            yield Record(line, [spell(cell) or "" for cell in row])


def _rows(sheet: CalamineSheet, header: Header) -> Iterator[tuple[int, list[Any]]]:
    """Yield each line and its cells, from below the header to the last that is not blank."""
    width, last = len(header.names), header.line
    for line, row in islice(enumerate(sheet.iter_rows(), 1), header.line, None):
        if _is_filled(row[width:]):
            raise header.mismatch(line, max(j for j, c in enumerate(row, 1) if _is_filled([c])))
        if _is_filled(row):
            yield from ((blank, [""] * width) for blank in range(last + 1, line))
            yield line, row[:width]
            last = line


def _frame(rows: Sequence[tuple[int, list[Any]]], header: Header) -> pd.DataFrame:
    """Cells keep their types, since a stored number, unlike text, has no notation."""
    lines, cells = zip(*rows, strict=True)
    values = np.array(cells, object)
    values[values == ""] = None
    return pd.DataFrame(values, pd.Index(lines, name="line"), header.names, dtype=object)


def _is_filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def _furthest_cell(file: IO[bytes]) -> str:
    """Name the last cell of the widest sheet, which an xlsx file notes before its rows."""
    ends = []
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        for name in filter(lambda name: name.startswith("xl/worksheets/"), archive.namelist()):
            with archive.open(name) as sheet:
                ends += re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
    if not ends:
        return "a distant cell"
    return "cell " + b"".join(max(ends, key=lambda end: 26 ** len(end[0]) * int(end[1]))).decode()
