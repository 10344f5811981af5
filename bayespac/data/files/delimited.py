"""CSV and TSV files: their encoding, separator and header."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import chardet
import pandas as pd

from bayespac.data.files.blocks import parse_blocks
from bayespac.data.files.header import HEAD_ROWS, Header, Record, locate_header, read_header
from bayespac.data.limits import MAX_CELL_BYTES, MAX_LINE_CHARACTERS

BLOCK_CHARACTERS = 8_000_000
_SAMPLE_BYTES = 2**24
_HEAD_LINES = 20_000
_SEPARATORS = "\t;|, "  # a tie goes to the one least likely to stand inside a cell
# Single-byte code pages cannot be told apart on a table's few words; `encoding` names any other.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def detect_encoding(file: IO[bytes]) -> str:
    sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def read_delimited(
    text: io.TextIOWrapper, expected: Sequence[str], whole: bool
) -> tuple[Header, str, Iterator[pd.DataFrame]]:
    """Return the header, the separator and the rows, in frames of text indexed by line."""
    lines = _Lines(text)
    head = lines.block().removeprefix("\ufeff")
    while head.count("\n") <= HEAD_ROWS and (more := lines.block()):
        head += more
    if "\0" in head:
        raise ValueError(
            "it holds NUL bytes, so it is not a table of text. Give a CSV, TSV, Parquet or xlsx "
            "file, or name its encoding if it is UTF-16."
        )
    head_lines = [f"{line}\n" for line in head.split("\n", _HEAD_LINES)[:-1]]
    separator, records = _choose_separator(head_lines, expected)
    if not records:
        raise ValueError("it is empty. A table needs a header and at least one row.")
    first, *rows = records
    start = first.line + "".join(first.cells).count("\n")
    if _has_row_names(first, rows, head_lines):
        first = Record(first.line, ["", *first.cells])
    header = read_header(first, rows)
    body = head[sum(map(len, head_lines[:start])) :]
    blocks = chain(filter(None, [body]), iter(lines.block, ""))
    return header, separator, parse_blocks(blocks, start + 1, separator, header, whole)


class _Lines:
    """Decoded text in blocks of whole lines, each ending in a line feed."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def block(self) -> str:
        """Return the next lines, ending outside quotes and not on an empty line if they can."""
        pieces = [self._read(BLOCK_CHARACTERS)]
        n_quotes, extra = pieces[0].count('"') if '"' in pieces[0] else 0, 0
        while pieces[-1] and extra <= MAX_CELL_BYTES:
            if n_quotes % 2 == 0 and pieces[-1][-2:] not in ("\n", "\n\n"):
                break
            pieces.append(self._read(0))
            n_quotes, extra = n_quotes + pieces[-1].count('"'), extra + len(pieces[-1])
        return "".join(pieces)

    def _read(self, size: int) -> str:
        try:
            start, end = self._text.read(size), self._text.readline(MAX_LINE_CHARACTERS)
        except UnicodeError as error:
            raise ValueError(
                f"it is not {self._text.encoding} text ({error}). "
                "Save it as UTF-8, or name its encoding."
            ) from error
        if len(end) == MAX_LINE_CHARACTERS:
            raise ValueError(f"a line exceeds the limit of {MAX_LINE_CHARACTERS:,} characters.")
        text = start + end
        return text if not text or text.endswith("\n") else text + "\n"


def _choose_separator(lines: list[str], expected: Sequence[str]) -> tuple[str, list[Record]]:
    """Return the separator that makes the most regular table, and the records from its header."""
    best: tuple[tuple[float, ...], str, list[Record]] = ((), ",", [])
    for separator in _SEPARATORS:
        records = list(islice(_sniff(lines, separator), HEAD_ROWS))
        if not records:
            continue
        index, found = locate_header(records, expected)
        header, *rows = records[index:]
        fit = sum(len(row.cells) == len(header.cells) for row in rows) / max(len(rows), 1)
        # Spaces stand in most titles and names, so they need the expected names as proof.
        splits = len(header.cells) > 1 and separator != " "
        score = (found, splits, fit) if found or separator != " " else ()
        if score > best[0]:
            best = score, separator, records[index:]
    return best[1:]


def _has_row_names(header: Record, rows: list[Record], lines: list[str]) -> bool:
    """R's write.table starts each row with a quoted name, for which the header has no cell."""
    return (
        len({row.cells[0] for row in rows}) == len(rows) > 0
        and any(row.cells[-1] for row in rows)
        and all(len(row.cells) == len(header.cells) + 1 for row in rows)
        and all(lines[row.line - 1].startswith('"') for row in rows)
    )


def _sniff(lines: list[str], separator: str) -> Iterator[Record]:
    """Yield the first records that are not blank. Unlike the rows, they may differ in length."""
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):  # a very long cell; the records before it will do
        for cells in reader:
            if "".join(cells).strip():
                yield Record(line, cells)
            line = reader.line_num + 1
