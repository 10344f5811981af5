"""Dates and times, as days since 1970-01-01 UTC."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayespac.data.columns.numerals import Reading, is_gap, matches

_TIME = r"((?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[+-]\d\d:?\d*)?)?)$"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WORDS = rf"(?i)^(?:[a-z]{{3,9}},? )?(?:{_DAY}[ -]{_MONTH}|{_MONTH}[ -]{_DAY}),?[ -]"
_YEAR_FIRST = rf"(?i)^(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}"
_YEAR_LAST = rf"(?i)^(\d\d?)[-/](\d\d?)[-/](\d{{4}}){_TIME}"
_NAMED_MONTH = rf"{_WORDS}\d{{4}}{_TIME}"
_SHORT_YEAR = (
    rf"(?i)(?:^\d\d?/\d\d?/|^\d\d-\d\d-|^\d\d\.\d\d\.|{_WORDS}|^(?:\d\d?)?{_MONTH}[ -]?)\d\d{_TIME}"
)
_OVER_12 = r"(1[3-9]|2\d|3[01])"
# Forms with one meaning, and how each is rewritten for the parser. A month is its first day.
_PLAIN_FORMS = (
    (_YEAR_FIRST, r"\1-\2-\3\4"),
    (rf"(?i)^(\d\d?)\.(\d\d?)\.(\d{{4}}){_TIME}", r"\3-\2-\1\4"),
    (_NAMED_MONTH, r"\0"),
    (rf"(?i)^(\d\d?)({_MONTH})(\d{{4}})(?:[ :](\d\d?:\d\d(?::\d\d)?))?$", r"\1 \2 \3 \4"),
    (rf"(?i)^({_MONTH}),?[- /]?(\d{{4}})$", r"1 \1 \2"),
    (r"^((?:19|20)\d\d)(?:[-/](0[1-9]|1[0-2])|[mM](0?[1-9]|1[0-2]))$", r"\1-\2\3-01"),
    (r"^(0?[1-9]|1[0-2])[-/]((?:19|20)\d\d)$", r"\2-\1-01"),
)


def to_days(moments: Any) -> np.ndarray:
    """Convert datetimes or durations. One unit throughout keeps every source equal to the bit."""
    if isinstance(moments.dtype, pd.ArrowDtype):
        moments = pa.array(moments).to_pandas(date_as_object=False)
    index = pd.Index(moments)
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        index = index.tz_convert(None)
    return np.where(index.isna(), np.nan, index.as_unit("us").asi8 / 86_400e6)


def read_dates(texts: pa.Array, formats: Sequence[str] = ()) -> Reading:
    """Read texts as dates, with the day first and with the month first.

    `formats`, as for strptime, take precedence. Dotted dates start with the day.

    >>> read_dates(pa.array(["1970-01-03 12:00", "01/02/1970", "4 Jan 1970"])).values
    {'day': array([ 2.5, 31. ,  3. ]), 'month': array([2.5, 1. , 3. ])}
    """
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), r"\s+", " ")
    days = read_formats(texts, formats)
    has_format = not np.isnan(days).all()

    def filled(days: np.ndarray, pattern: str, rewrite: str) -> np.ndarray:
        days = days.copy()
        if (chosen := np.isnan(days) & matches(texts, pattern)).any():
            days[chosen] = _parse(
                pc.replace_substring_regex(texts.filter(chosen), pattern, rewrite)
            )
        return days

    # Beside dates in the user's format, one with the year last is more likely a mismatch.
    for pattern, rewrite in _PLAIN_FORMS[:1] if has_format else _PLAIN_FORMS:
        days = filled(days, pattern, rewrite)
    values = {"day": days, "month": days}
    if not has_format:
        values["day"] = filled(days, _YEAR_LAST, r"\3-\2-\1\4")
        values["month"] = filled(days, _YEAR_LAST, r"\3-\1-\2\4")
    return Reading(values, np.isnan(np.fmax(*values.values())) & ~is_gap(texts))


def read_formats(texts: pa.Array, formats: Sequence[str]) -> np.ndarray:
    """Return the days that the first matching format gives, or NaN."""
    days = np.full(len(texts), np.nan)
    for style in formats:
        cells = pc.utf8_trim_whitespace(texts).to_pandas()
        found = to_days(pd.to_datetime(cells, format=style, utc=True, errors="coerce"))
        days = np.where(np.isnan(days), found, days)
    return days


def lacks_century(texts: pa.Array) -> np.ndarray:
    return matches(pc.utf8_trim_whitespace(texts), _SHORT_YEAR)


def format_like(cell: str) -> str:
    """Return a format that reads the cell, with the day first if that is in doubt.

    >>> format_like("03/04/2024"), format_like("08-Feb-21 13:30"), format_like("Mar 8, 21")
    ('%d/%m/%Y', '%d-%b-%y %H:%M', '%b %d, %y')
    """
    clock = {r"\d+:\d+:\d+": "%H:%M:%S", r"\d+:\d+": "%H:%M"}
    style = re.sub("[A-Za-z]{3,}", lambda word: "%b" if len(word[0]) == 3 else "%B", cell.strip())
    for pattern, directives in clock.items():
        style = re.sub(pattern, directives, style)
    style = re.sub(r"\d+(?=\D*$)", lambda year: "%y" if len(year[0]) == 2 else "%Y", style)
    for directive in ("%d", "%m"):
        style = re.sub(r"\d+", directive, style, count=1)
    return style


def _parse(texts: pa.Array) -> np.ndarray:
    # The lenient parser would take 2024-13-01 for 13 January, so it never sees such a month.
    in_words = matches(texts, r"(?i)[a-su-y]|,") & ~matches(texts, rf"^\d{{4}}-{_OVER_12}")
    days = np.empty(len(texts))
    for chosen, style in ((~in_words, "ISO8601"), (in_words, "mixed")):
        chunk = pc.ascii_upper(texts.filter(chosen)).to_pandas()
        days[chosen] = to_days(pd.to_datetime(chunk, format=style, utc=True, errors="coerce"))
    return days
