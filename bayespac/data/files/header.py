"""Finding the header among the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayespac.data.limits import check_columns
from bayespac.text.spelling import counted, counts_up, fold, quote, tidy

HEAD_ROWS = 200  # how far down the header is looked for
_NUMBER = re.compile(r"(?i)\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?\s*")


class Record(NamedTuple):
    line: int  # where it starts
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    width: int  # of every row, whose cells beyond `names` must be blank

    def mismatch(self, line: int, n_cells: int) -> ValueError:
        return ValueError(
            f"line {line} has {counted(n_cells, 'cell')}, but the header on line {self.line} names "
            f"{counted(len(self.names), 'column')}. Give every row one cell for each column, and "
            "put quotes around a cell that holds the separator."
        )


def locate_header(records: Sequence[Record], expected: Sequence[str]) -> tuple[int, int]:
    """Return the header's index among records that are not blank, and the expected names in it."""
    wanted = {fold(name) for name in expected}
    usual = Counter(record.n_filled for record in records).most_common(1)[0][0]
    hits: dict[int, int] = {}
    n_full = 0
    for index, record in enumerate(records):
        found = len(wanted & {fold(cell) for cell in record.cells})
        first, n_filled = record.cells[0].strip(), record.n_filled
        is_lone = n_filled == 1 and usual > 1 and (bool(first) or usual > 2)
        is_title = is_lone or 2 * n_filled < usual or first.startswith("# ")
        is_data = n_full > 0 and any(map(_NUMBER.fullmatch, record.cells))
        # A title may well be the target's name, but only in a one-column table is it the header.
        if not is_data and (not is_title or found > 1 or (found and index == 0 and not is_lone)):
            hits[index] = found
        n_full += not is_title and n_filled >= usual
        if n_full == 2:
            break
    index = max(hits, key=hits.__getitem__, default=0)
    return index, len(wanted & {fold(cell) for cell in records[index].cells})


def read_header(header: Record, rows: Sequence[Record]) -> Header:
    """Name the columns. Those at the end with neither a name nor a value in `rows` do not count."""
    check_columns(header.n_filled)
    names = [tidy(cell) for cell in header.cells]
    while not names[-1] and not any("".join(row.cells[len(names) - 1 :]).strip() for row in rows):
        names.pop()
    filled = [name for name in names if name and name.lower() not in ("na", "nan")]
    if filled and all(map(_NUMBER.fullmatch, filled)) and not counts_up(filled):
        raise ValueError(f"line {header.line} holds only numbers. Add a header row of names.")
    names = [name or f"Unnamed: {position}" for position, name in enumerate(names)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"line {header.line}, the header, names {count} columns {quote(name)}. "
            "Give each column its own name."
        )
    # The rows may all end with a separator that the header lacks, or the other way round.
    widths = {len(row.cells) for row in rows}
    is_regular = len(widths) == 1 and min(widths) >= len(names)
    return Header(header.line, names, widths.pop() if is_regular else len(header.cells))
