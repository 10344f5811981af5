"""Numbers and gaps, as people and spreadsheets write them."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A workbook's reader gives blanks for these, so they are blanks in any format and column.
SHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
)
# These are gaps among numbers and dates only. Among categories each is a level.
_GAPS = pa.array(
    [
        *("", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "<na>"),
        *("nan", "-nan", "nat", "null", "none", "missing", "\\n"),
        *map(str.lower, SHEET_ERRORS),
    ]
)
_GAP_WORDS = set(_GAPS.to_pylist())
_USUAL_GAPS = pa.concat_arrays([_GAPS, pc.ascii_upper(_GAPS)])
_SPACERS = " '’\u00a0\u202f\u2009"
_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|BRL|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON"
    r"|MXN|ZAR|zł|Kč|Ft|lei|kr\.?|Rs\.?|Fr\."
)
_PROBE_ROWS = 32
# On lines of lower case: a cell that is no bare numeral, and one whose mark cannot be thousands.
_NOT_BARE = re.compile(r"(?m)^(?![+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?$).+$")
_PROOF = re.compile(r"(?m)^(?![+-]?[1-9]\d{0,2}[.,]\d{3}(?:$|e))[+-]?(?:\d+[.,]|[.,]\d)")


def _numeral(point: str, thousands: str) -> str:
    lead = r"[1-9]\d{0,2}"
    whole = rf"\d+|{lead}([{thousands}]\d\d\d)+|{lead}([{_SPACERS}]\d\d\d)+"
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d\d\d" if point == "." else whole
    return rf"(?i)^[+-]?((({whole}|{lakhs})([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?|inf|infinity)$"


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


class Reading(NamedTuple):
    """What some texts say, one entry each."""

    # Under each of two conventions, such as the decimal marks; NaN where that gives no value.
    values: dict[str, np.ndarray]
    foreign: np.ndarray  # neither a gap nor of this kind
    currency: str = ""


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def is_gap(texts: pa.Array) -> np.ndarray:
    folded = pc.ascii_lower(pc.utf8_trim_whitespace(texts))
    return pc.is_in(folded, _GAPS).to_numpy(zero_copy_only=False)


def read_numbers(texts: pa.Array, currency: str = "") -> Reading:
    """Read texts as numbers, by each decimal mark. Only one currency counts, by default the first.

    >>> read_numbers(pa.array(["1.234,5", "1,250", "12%", "($3)", "N/A"])).values[","].tolist()
    [1234.5, 1.25, 0.12, -3.0, nan]
    """
    foreign = ~is_gap(texts)
    bare, currency = _without_symbols(texts, currency)
    values = {}
    for mark, thousands in (".,", ",."):
        valid = matches(bare, _NUMERALS[mark])
        digits = pc.replace_substring_regex(bare.filter(valid), f"[{thousands}{_SPACERS}]", "")
        values[mark] = np.full(len(texts), np.nan)
        values[mark][valid] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        foreign &= ~valid
    return Reading(values, foreign, currency)


def read_plain_numbers(texts: pa.ChunkedArray) -> tuple[np.ndarray, str] | None:
    """Read a column of bare numerals many times faster than `read_numbers`, to the same values.

    Returns them with the decimal mark that they prove, or "" if they have none. Any other column
    gives None.
    """
    probe = _as_lines(texts[:_PROBE_ROWS])
    mark = "," if "," in probe else "."
    words = set(_NOT_BARE.findall(probe))
    # A cast is slow to fail, so the first cells go ahead.
    if not words <= _GAP_WORDS or (mark == "," and _has_point(texts)):
        return None
    has_gaps = bool(words) or probe.count("\n") + 1 < min(len(texts), _PROBE_ROWS)
    try:
        values = _cast(texts, mark, has_gaps)
    except pa.ArrowInvalid:
        return None
    if _PROOF.search(probe):
        return values, mark
    if mark == "." and not _has_point(texts):
        return values, ""
    fractions = np.flatnonzero(np.floor(values) < values)[:_PROBE_ROWS]
    return (values, mark) if _PROOF.search(_as_lines(texts.take(fractions))) else None


def read_truths(texts: pa.Array) -> Reading:
    """Read true and false as 1 and 0."""
    folded = pc.ascii_lower(pc.utf8_trim_whitespace(texts))
    index = pc.index_in(folded, pa.array(["false", "true"]))
    values = index.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return Reading(dict.fromkeys(_NUMERALS, values), np.isnan(values) & ~is_gap(texts))


def _as_lines(texts: pa.ChunkedArray) -> str:
    return "\n".join(filter(None, texts.to_pylist())).lower()


def _has_point(texts: pa.ChunkedArray) -> bool:
    # Scanning the bytes is ten times faster than going cell by cell. A slice's buffer may hold
    # other cells too, which at worst sends the column the slow way.
    buffers = filter(None, (chunk.buffers()[2] for chunk in texts.chunks))
    return any((np.frombuffer(buffer, np.uint8) == ord(".")).any() for buffer in buffers)


def _cast(texts: pa.ChunkedArray, mark: str, has_gaps: bool) -> np.ndarray:
    cells = pc.if_else(pc.is_in(texts, _USUAL_GAPS), None, texts) if has_gaps else texts
    try:
        values = (pc.replace_substring(cells, ",", ".") if mark == "," else cells).cast(
            pa.float64()
        )
    except pa.ArrowInvalid:
        if has_gaps:
            raise
        return _cast(texts, mark, has_gaps=True)
    return values.to_numpy()


def _without_symbols(texts: pa.Array, currency: str) -> tuple[pa.Array, str]:
    """Reduce percentages, money and accountants' negatives to a sign and digits."""
    texts = pc.utf8_trim_whitespace(texts)
    if not matches(texts, rf"[−(%]|\d-$|{_CURRENCY}").any():
        return texts, currency
    rewrites = [("^−", "-"), (r"^\((.*)\)$|^(.*[.,]\d+)-$", r"-\1\2"), (r"[\s\p{Zs}]*%$", "e-2")]
    # Only one currency is dropped, so that a second is refused, not taken at par.
    if not currency and (signs := pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})").drop_null()):
        currency = signs[0]["sign"].as_py()
    if currency:
        sign = rf"[\s\p{{Zs}}]*\Q{currency}\E[\s\p{{Zs}}]*"
        rewrites.append((f"^([+-]?){sign}|{sign}$", r"\1"))
    for pattern, replacement in rewrites:
        texts = pc.replace_substring_regex(texts, pattern, replacement, max_replacements=1)
    return texts, currency
