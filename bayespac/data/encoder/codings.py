"""How one column becomes features. Each cell is encoded on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import msgspec
import numpy as np

from bayespac.data.columns.column import Column
from bayespac.data.columns.levels import MIN_SHARING_ROWS, Levels
from bayespac.data.columns.notation import Measure, Notation
from bayespac.data.columns.outliers import Extent
from bayespac.data.limits import MAX_MAGNITUDE
from bayespac.text.spelling import counted, level_key, listing, look_up, option, quote


@dataclass(frozen=True)
class Feature:
    """One column of the encoded matrix, which holds (raw - centre) / scale. Dates are in days."""

    name: str
    column: str
    kind: Literal["number", "gap", "level", "pooled"]
    centre: float = 0.0
    scale: float = 1.0

    @property
    def is_level(self) -> bool:
        return self.kind in ("level", "pooled")


def commonest_levels(features: Sequence[Feature], counts: np.ndarray) -> dict[str, int]:
    """Return each categorical column's feature with the highest count, or the first of those."""
    levels = [j for j, feature in enumerate(features) if feature.is_level]
    return {features[j].column: j for j in sorted(levels, key=lambda j: (counts[j], -j))}


class NumberCoding(msgspec.Struct, frozen=True, tag_field="kind", tag="number"):
    """How a column of numbers becomes one feature, and perhaps a flag for its gaps."""

    kind: ClassVar[Measure] = "number"
    column: str
    notation: Notation
    centre: float = 0.0
    scale: float = 1.0
    fill: float | None = None  # None if there were no prior rows to learn it from
    flags_gaps: bool = False
    extent: Extent | None = None  # None if far values are used as they are

    def __post_init__(self) -> None:
        is_finite = np.isfinite([self.centre, self.scale, self.fill or 0.0]).all()
        if not (is_finite and self.scale > 0):
            raise ValueError(f"{self} is not a valid coding")

    @property
    def expected(self) -> tuple[float, float]:
        """The values that are encoded as they are, with no notice."""
        low, high = (self.extent or Extent()).expected
        return max(low, -MAX_MAGNITUDE), min(high, MAX_MAGNITUDE)

    def features(self) -> list[Feature]:
        number = Feature(self.column, self.column, "number", self.centre, self.scale)
        flag = Feature(f"{self.column}[missing]", self.column, "gap")
        return [number, flag] if self.flags_gaps else [number]

    def write(self, column: Column, values: np.ndarray, out: np.ndarray, is_new: bool) -> list[str]:
        """Write the features into `out`, and return notices."""
        notices = []
        low, high = self.expected
        is_plain = low <= values.min() and values.max() <= high  # false with a gap
        if (
            not is_plain
            and self.extent
            and (np.fmin.reduce(values) < low or np.fmax.reduce(values) > high)
        ):
            notices = self._far_notices(self.extent, column, values, is_new)
            values = screened(values, self.extent, self.kind)
        scaled = np.subtract(values, self.centre, out=out[:, 0])
        scaled /= self.scale
        if self.flags_gaps:
            out[:, 1] = np.isnan(values)
        if is_plain or not (gaps := np.isnan(values)).any():
            return notices
        if self.fill is None:
            remedy = "Fill it in, or fit with a prior_fraction above 0."
            raise column.error(gaps, "is a gap, and prior_fraction=0 learns no fill", remedy)
        scaled[gaps] = (self.fill - self.centre) / self.scale
        return [
            *notices,
            f"Column {quote(self.column)}: filled {counted(int(gaps.sum()), 'gap')} with the mean "
            f"of the prior rows, first at {column.place(int(gaps.argmax()))}.",
        ]

    def _far_notices(
        self, extent: Extent, column: Column, values: np.ndarray, is_new: bool
    ) -> list[str]:
        low, high = self.expected
        codes = extent.is_code(values, self.kind)
        capped = extent.is_far(values) & ~codes
        keep = f"To use such values as they are, fit with {option('keep', self.column, True)}."
        found = [
            (codes, "is all nines and far from the rest, so it was read as a gap", keep),
            (capped, "is far outside the usual range, so it was capped", f"Check it. {keep}"),
        ]
        if is_new:
            unusual = ((values < low) | (values > high)) & ~codes & ~capped
            found.append((unusual, "is far outside the training range", "Check its unit."))
        return [column.describe(rows, *words) for rows, *words in found if rows.any()]


class DateCoding(NumberCoding, frozen=True, tag="date"):
    """The same for dates, as days."""

    kind: ClassVar[Measure] = "date"


class CategoryCoding(msgspec.Struct, frozen=True, dict=True, tag_field="kind", tag="category"):
    """How a column of categories becomes one feature for each level, and one for all others."""

    kind: ClassVar[Literal["category"]] = "category"
    column: str
    levels: tuple[str, ...]  # commonest first, unless they are `ordered`
    notation: Notation
    ordered: bool = False

    @cached_property
    def index(self) -> dict[str, int]:
        return {level_key(level): index for index, level in enumerate(self.levels)}

    def features(self) -> list[Feature]:
        names = [f"{self.column}[{level or '(blank)'}]" for level in self.levels]
        pooled = Feature(f"{self.column}[(other)]", self.column, "pooled")
        return [*(Feature(name, self.column, "level") for name in names), pooled]

    def write(self, column: Column, levels: Levels, out: np.ndarray, is_new: bool) -> list[str]:
        """Write the features into `out`, and return notices."""
        indices = np.array(look_up(levels.keys, self.index))
        slot_type = np.min_scalar_type(len(self.levels))
        slots = np.where(indices < 0, len(self.levels), indices).astype(slot_type)[levels.codes]
        np.equal(slots, np.arange(out.shape[1], dtype=slot_type)[:, None], out=out.T)
        pooled = slots == len(self.levels)
        if not pooled.any():
            return []
        spellings = levels.commonest_spellings(pooled)
        # A fit's notices are saved with the model; those about new rows only reach the caller.
        sizes = np.bincount(levels.codes[pooled])
        names = [
            levels.name(spelling)
            for level, spelling in spellings.items()
            if is_new or sizes[level] >= 2 * MIN_SHARING_ROWS
        ]
        remedy = f" To keep, and save, rare levels, pass {option('keep', self.column, True)}."
        among = (", among them " if len(names) < len(spellings) else ": ") + listing(names)
        return [
            f"Column {quote(self.column)}: pooled {counted(len(spellings), 'level')} in "
            f"{counted(int(pooled.sum()), 'row')}, rare or unseen in the prior rows, as (other)"
            f"{among if names else ''}.{'' if is_new else remedy}"
        ]


type Coding = NumberCoding | DateCoding | CategoryCoding
MEASURE_CODINGS = {coding.kind: coding for coding in (NumberCoding, DateCoding)}


def screened(values: np.ndarray, extent: Extent, kind: Measure) -> np.ndarray:
    """Return the values with codes made gaps, and other far values capped."""
    capped = np.clip(values, extent.floor, extent.ceiling)
    capped[extent.is_code(values, kind)] = np.nan
    return capped
