"""Values far from the rest of their column: outliers, and codes for a gap such as -999."""

import math
from dataclasses import dataclass

import numpy as np

from bayespac.data.columns.notation import Measure
from bayespac.data.limits import MAX_MAGNITUDE

REACH = 4  # a value is far if it lies this many widths of the usual range beyond it
_ENOUGH_ROWS = 20  # off the commonest value. With fewer the range says little, so the reach grows.
_TAIL, _ROW_TAIL, _MANY_VALUES = 0.05, 0.25, 20
_SAMPLE_ROWS = 1024
_LEAST_NEGATIVE_CODE = 99
_YEAR_9999 = float(np.datetime64("9999-01-01", "D").astype(int))
# 9, 99, 99.9, 9999.99 and their like, also as single precision holds them.
_NINES = np.array([float(f"{'9' * a}.{'9' * b}") for a in range(1, 16) for b in range(4)])
_NINES = np.union1d(_NINES, _NINES[_NINES < 1e4].astype(np.float32))


@dataclass(frozen=True)
class Extent:
    """A column's usual range, and how many of its widths further a value counts as far."""

    low: float = -MAX_MAGNITUDE
    high: float = MAX_MAGNITUDE
    reach: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, kind: Measure) -> "Extent":
        """Start from the middle of the values, and take in all that are not far from it."""
        for stride in (max(len(values) // _SAMPLE_ROWS, 1), 1):
            sample = np.sort(values[::stride])
            sample = sample[~(np.isnan(sample) | looks_like_code(sample, kind))]
            ends = np.concatenate(
                [[0], np.flatnonzero(sample[1:] != sample[:-1]) + 1, [len(sample)]]
            )
            n_informative = len(sample) - int((ends[1:] - ends[:-1]).max())
            if n_informative >= _ENOUGH_ROWS or stride == 1:
                break
        if not n_informative:
            return cls()
        # The middle of the rows holds a common zero, and that of the distinct values the others.
        # Among few distinct values, such as doses, one that many rows share is no outlier.
        row_tail = _ROW_TAIL if len(ends) > _MANY_VALUES else _TAIL
        middles = (*_middle(sample, row_tail), *_middle(sample[ends[:-1]], _TAIL))
        reach = REACH * max(_ENOUGH_ROWS / n_informative, 1) ** 2
        extent = cls(min(middles), max(middles), reach)
        if extent.low == extent.high:
            return cls()
        least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        while not extent.holds(least, most):
            near = values[~(extent.is_far(values) | extent.is_code(values, kind))]
            wider = cls(float(np.fmin.reduce(near)), float(np.fmax.reduce(near)), reach)
            if wider == extent:
                return extent._rounded(sample[~extent.is_far(sample)])
            extent = wider
        return cls(least, most, reach)._rounded(sample)

    @property
    def floor(self) -> float:
        return self.low - self.reach * (self.high - self.low)

    @property
    def ceiling(self) -> float:
        return self.high + self.reach * (self.high - self.low)

    @property
    def expected(self) -> tuple[float, float]:
        """The range outside which a new value suggests a wrong unit. No code lies within it."""
        margin = self.reach / REACH * (self.high - self.low)
        tenth = self.low / 10 if self.low > self.high / 100 else -math.inf
        return max(self.low - margin, tenth, self._least_plain), self.high + margin

    def holds(self, least: float, most: float) -> bool:
        """Say whether no value from `least` to `most` is far or a code."""
        return not (least < self._least_plain or most > self.ceiling)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return (values < self.floor) | (values > self.ceiling)

    def is_code(self, values: np.ndarray, kind: Measure) -> np.ndarray:
        marked = (values < self._least_plain) | (values > self.ceiling)
        marked[marked] = looks_like_code(values[marked], kind)
        return marked

    @property
    def _least_plain(self) -> float:
        # Among values that are never negative, -99 is a code however wide their range.
        return max(self.floor, 1 - _LEAST_NEGATIVE_CODE) if self.low >= 0 else self.floor

    def _rounded(self, sample: np.ndarray) -> "Extent":
        """Widen the range to a grid, the same in any unit, so that its ends are no row's values."""
        centre = float(sample.sum()) / len(sample)
        step = float(np.abs(sample - centre).sum()) / len(sample) / 8
        if not step > 0:
            return self
        low = centre + step * math.floor((self.low - centre) / step)
        high = centre + step * math.ceil((self.high - centre) / step)
        return Extent(max(low, 0.0) if self.low >= 0 else low, high, self.reach)


def looks_like_code(values: np.ndarray, kind: Measure) -> np.ndarray:
    """Mark the numbers whose digits are all nines, or the dates in the year 9999."""
    if kind == "date":
        return values >= _YEAR_9999
    sizes = np.abs(values)
    return _NINES.take(_NINES.searchsorted(sizes), mode="clip") == sizes


def _middle(ordered: np.ndarray, tail: float) -> tuple[float, float]:
    trim = min(math.ceil(tail * len(ordered)), (len(ordered) - 1) // 2)
    return float(ordered[trim]), float(ordered[-1 - trim])
