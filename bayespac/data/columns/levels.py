"""A column read as categories, with the spellings of each level merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from bayespac.data.columns.column import Column
from bayespac.text.spelling import clashes, level_key, listing, look_up, quote, tidy

# Text that fewer rows share could identify a person, so it is never saved or reported.
MIN_SHARING_ROWS = 3


@dataclass(frozen=True)
class Levels:
    spellings: list[str]
    spelling_codes: np.ndarray  # for each row
    keys: list[str]  # one for each level
    level_of_spelling: np.ndarray

    @classmethod
    def of(cls, column: Column, missing: Sequence[str] = ()) -> "Levels":
        """Read a column, in which the `missing` words count as blanks."""
        spellings = column.text.texts.to_pylist()
        keys = list(map(level_key, spellings))
        for spelling in np.flatnonzero(is_among(keys, missing)):
            spellings[spelling] = keys[spelling] = ""
        index: dict[str, int] = {}
        levels = [index.setdefault(key, len(index)) for key in keys]
        return cls(spellings, column.text.codes, list(index), np.array(levels, np.intp))

    @property
    def has_variants(self) -> bool:
        """Whether any level has several spellings. If none has, both are numbered alike."""
        return len(self.keys) < len(self.spellings)

    @cached_property
    def codes(self) -> np.ndarray:
        """The level of each row."""
        codes = self.spelling_codes
        return self.level_of_spelling[codes] if self.has_variants else codes

    @cached_property
    def first_seen(self) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and each code's key, with levels numbered as they first appear."""
        codes, levels = pd.factorize(self.codes)
        return codes.astype(np.int64, copy=False), [self.keys[level] for level in levels]

    def commonest_spellings(self, rows: np.ndarray | slice) -> dict[int, int]:
        """Map each level in `rows` to its commonest spelling there; the earliest wins a tie."""
        chosen: dict[int, int] = {}
        for spelling in by_count(self.spelling_codes[rows])[0].tolist():
            chosen.setdefault(int(self.level_of_spelling[spelling]), spelling)
        return chosen

    def name(self, spelling: int) -> str:
        return tidy(self.spellings[spelling])

    def notices(self, name: str) -> list[str]:
        notices = []
        is_merged = np.bincount(self.level_of_spelling)[self.level_of_spelling] > 1
        codes = clashes(self.keys)
        if not (is_merged.any() or codes):
            return []
        sizes = np.bincount(self.spelling_codes, minlength=len(self.spellings))
        is_common = np.bincount(self.level_of_spelling, sizes) >= MIN_SHARING_ROWS
        order = np.argsort(self.level_of_spelling, kind="stable")
        shown = order[(is_merged & is_common[self.level_of_spelling])[order]]
        if merged := [text for spelling in shown if (text := self.spellings[spelling])]:
            notices.append(
                f"Column {quote(name)}: merged spellings that differ only in case or spacing, "
                f"among {listing(merged, 8)}."
            )
        # These are a letter or two, or letters repeated, so they identify nobody.
        if codes:
            notices.append(
                f"Column {quote(name)}: kept the codes {listing(codes)} apart, though they "
                "differ only in case."
            )
        return notices


def is_among(keys: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """Mark the level keys that are spellings of any of the words."""
    if not words:
        return np.zeros(len(keys), bool)
    return np.array(look_up(keys, _index_of(tuple(words)))) == 0


@lru_cache(256)
def _index_of(words: tuple[str, ...]) -> dict[str, int]:
    return dict.fromkeys(map(level_key, words), 0)


def by_count(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes and their counts, commonest first and then earliest first."""
    distinct = pd.unique(codes)
    counts = np.bincount(codes)[distinct]
    order = np.argsort(-counts, kind="stable")
    return distinct[order], counts[order]
