"""A matrix whose rows may lie in several processes, and its statistics over all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayespac._runtime.processes import Processes
from bayespac._runtime.threads import map_rows


class ColumnStatistics(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    sums: np.ndarray


@dataclass(frozen=True)
class SpreadMatrix:
    """Every process must ask for the same statistics in the same order, and gets the same answers.

    Tall matrices are worked on in threads, a block of rows at a time.
    """

    own: np.ndarray  # this process's rows
    processes: Processes = field(default_factory=Processes)

    @cached_property
    def n_rows(self) -> int:
        return int(self.processes.total(len(self.own)))

    @property
    def whole(self) -> np.ndarray | None:
        """All rows, if this process has them."""
        return None if self.processes.is_spread else self.own

    def sum(self, of_block: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Add up a function of a block of rows, over blocks that cover each row once."""
        sums = map_rows(lambda rows: of_block(self.own[rows]), self.own.shape)
        return self.processes.total(sum(sums))

    @cached_property
    def statistics(self) -> ColumnStatistics:
        def of(rows: slice) -> tuple[np.ndarray, ...]:
            block = self.own[rows]
            return block.min(0, initial=np.inf), block.max(0, initial=-np.inf), block.sum(0)

        lows, highs, sums = zip(*map_rows(of, self.own.shape), strict=True)
        stack = self.processes.stack
        return ColumnStatistics(
            stack(np.min(lows, 0)).min(0),
            stack(np.max(highs, 0)).max(0),
            self.processes.total(np.sum(sums, 0)),
        )

    def take(self, is_kept: np.ndarray) -> "SpreadMatrix":
        """Return the matrix of those of each process's rows that it keeps."""
        kept = np.flatnonzero(is_kept)
        taken = np.empty((len(kept), self.own.shape[1]), self.own.dtype)
        list(map_rows(lambda rows: np.copyto(taken[rows], self.own[kept[rows]]), taken.shape))
        return SpreadMatrix(taken, self.processes)

    def write_into(self, out: np.ndarray, of_block: Callable[[np.ndarray], np.ndarray]) -> None:
        """Fill the first rows of `out` with a function of this process's rows."""

        def write(rows: slice) -> None:
            out[rows] = of_block(self.own[rows])

        list(map_rows(write, self.own.shape))
