"""When two pieces of text name the same level, class or column."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bayespac.text.escaping import printable

_TWO_LETTER_WORDS = {"no", "ok", "ja", "si", "sí", "on"}
# One letter repeated (the ratings AAA and Aaa) or letters in pairs (the genotype AaBb).
_REPEATED_LETTERS = re.compile(r"(.)\1*|(?:(.)\2)+")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u00ad"))


def tidy(text: str) -> str:
    """Return text without the differences that a reader cannot see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    return tidy(text).casefold()


def level_key(text: str) -> str:
    """Return what all spellings of a level share. Case counts only in short codes.

    >>> [level_key(text) for text in ("Yes", "NO ", "Aa")]
    ['yes', 'no', 'Aa']
    """
    text = tidy(text)
    folded = text.casefold()
    is_short = len(folded) <= 2 and folded not in _TWO_LETTER_WORDS
    return text if is_short or _REPEATED_LETTERS.fullmatch(folded) else folded


def look_up(keys: Iterable[str], known: dict[str, int]) -> list[int]:
    """Return each key's index in `known`, or -1. A gap makes pandas write the code 7 as 7.0."""
    return [known.get(key, known.get(key.removesuffix(".0"), -1)) for key in keys]


def clashes(keys: Iterable[str], likeness: Callable[[str], str] = str.casefold) -> list[str]:
    """Return the keys that are like another. By default, short codes that differ only in case."""
    alike: dict[str, list[str]] = {}
    for key in keys:
        alike.setdefault(likeness(key), []).append(key)
    return [key for codes in alike.values() if len(codes) > 1 for key in sorted(codes)]


def bare(text: str) -> str:
    """Return text without its case, its letters' width and any full stop after it."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".,;:。") or text


def find_column(columns: Iterable[Any], name: str) -> str:
    """Return the column called `name`, or else the one that differs only in padding or case."""
    names = list(columns)
    if name in names:
        return name
    alike = [column for column in names if fold(str(column)) == fold(name)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise ValueError(f"Column {quote(name)} could be any of {listing(alike)}. Rename one.")
    raise ValueError(f"There is no column {quote(name)}. The columns are {listing(names, 60)}.")


def counts_up(labels: Sequence[str]) -> bool:
    """Say whether these are the labels that pandas gives to columns that have none."""
    return all(label == str(position) for position, label in enumerate(labels))


def quote(value: object) -> str:
    """Show a cell or a name on one short line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Sequence[Any], most: int = 6) -> str:
    shown = ", ".join(map(quote, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def option(name: str, value: str, in_list: bool = False) -> str:
    """Show a remedy as it is typed in Python and on the command line.

    >>> print(option("keep", "dose", in_list=True))
    keep=['dose'] (--keep dose)
    """
    typed = f"[{value!r}]" if in_list else repr(value)
    return f"{name}={typed} (--{name.replace('_', '-')} {shlex.quote(printable(value))})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
