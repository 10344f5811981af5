"""Rows that are no data: further headers above it, and totals below."""

import re
from collections.abc import Sequence

import numpy as np

from bayespac.data.columns.column import Column
from bayespac.data.columns.numerals import is_gap, matches, read_numbers
from bayespac.text.spelling import fold

_MIN_ROWS, _PROBE_ROWS = 10, 200
_MOST_HEADERS = 3
_FEW_COLUMNS = 64  # a total shows in the first ones
_SUMMARY = re.compile(r"(grand |sub ?)?(totals?|totale?|totaal|sum|summe|gesamt|average|mean):?")


def refuse_further_headers(columns: Sequence[Column]) -> None:
    """Refuse a first row that is unlike the others wherever they are alike, as a question is."""
    if len(columns[0].cells) < _MIN_ROWS:
        return
    n_odd = 0
    for column in columns:
        odd = _is_first_cell_odd(column)
        if odd is False:
            return
        n_odd += bool(odd)
    if n_odd > 1:
        raise ValueError(
            f"The cells at {columns[0].place(0)} are unlike all below them, so they look like a "
            "second header, such as a survey's questions or the columns' units. Remove the extra "
            "header lines, and keep one row of names."
        )


def refuse_totals(columns: Sequence[Column]) -> None:
    """Refuse a last row that is called a total, or that adds up the columns."""
    n_rows = len(columns[0].cells)
    if n_rows < _MIN_ROWS:
        return
    columns = [*columns[:-1][:_FEW_COLUMNS], columns[-1]]
    n_sums = n_others = 0
    for column in columns:
        last = column.cell(n_rows - 1)
        if _SUMMARY.fullmatch(fold(last)) and _is_alone(column, -1):
            n_sums, n_others = 1, 0
            break
        if last.strip() and not n_others and (values := _numbers(column)) is not None:
            above, total = values[:-1], values[-1]
            if np.count_nonzero(above > 0) > 2 and not np.isnan(total):
                is_sum = abs(np.nansum(above) - total) <= 1e-3 * abs(total)
                # Values of both signs can cancel to the last one by chance.
                n_sums += is_sum and not (above < 0).any()
                n_others += not is_sum
    if n_sums and not n_others:
        raise ValueError(
            f"The cells at {columns[0].place(n_rows - 1)} look like a footer of totals, not a "
            "row of data. Remove it, or if it is data, move it up."
        )


def _is_first_cell_odd(column: Column) -> bool | None:
    """Return None if the column cannot tell."""
    if column.numbers is not None:
        return None if np.isnan(column.numbers[0]) else False
    head = column.take(slice(_PROBE_ROWS)).text
    texts, codes = head.texts, head.codes
    # A row of units has a dash where a column has none.
    is_word = read_numbers(texts).foreign | matches(texts, r"^\s*[-–—]\s*$")
    below = codes[_MOST_HEADERS:]
    if is_gap(texts)[codes[0]] and (codes[0] in below or not is_word[codes[0]]):
        return None
    if not is_word[codes[0]] or codes[0] in below:
        return False
    # Below it stand numbers, or levels that all recur.
    n_lone = np.count_nonzero(np.bincount(below) == 1)
    return True if not is_word[below].any() or 50 * n_lone <= len(below) else None


def _is_alone(column: Column, row: int) -> bool:
    return np.count_nonzero(column.text.codes == column.text.codes[row]) == 1


def _numbers(column: Column) -> np.ndarray | None:
    if column.numbers is not None:
        return None if column.holds_dates else column.numbers.astype(float, copy=False)
    return column.plain_numbers[0] if column.plain_numbers else None
