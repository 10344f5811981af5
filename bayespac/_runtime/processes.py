"""The processes that a table's rows may be spread over, none of which holds them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_SKETCH = 2048  # the smallest hashes of each process stand for all of its own


@dataclass(frozen=True)
class Processes:
    """The processes that hold a table, which must all make the same calls. By default, one."""

    gather: Callable[[Any], list[Any]] = lambda value: [value]  # lists every process's plain data
    stack: Callable[[Any], np.ndarray] = lambda array: np.asarray(array)[None]  # or their arrays
    rank: int = 0
    count: int = 1

    @property
    def is_spread(self) -> bool:
        return self.count > 1

    def total(self, array: Any) -> np.ndarray:
        return self.stack(array).sum(0)

    def together[T](self, step: Callable[[], T]) -> T:
        """Take a step that may fail here alone, and raise on every process if it fails on any."""
        if not self.is_spread:
            return step()
        try:
            result, message = step(), None
        except (ValueError, TypeError) as error:
            message = f"Process {self.rank}: {error}"
        if failures := list(filter(None, self.gather(message))):
            raise ValueError(failures[0])
        return result

    def require_same(self, value: Any, message: str) -> None:
        if self.is_spread and len(set(map(str, self.gather(value)))) > 1:
            raise ValueError(message)

    def joined(self, items: list[Any]) -> list[Any]:
        return [item for part in self.gather(items) for item in part]

    def notices(self, own: list[str]) -> list[str]:
        if not self.is_spread:
            return own
        return self.joined([f"Process {self.rank}: {notice}" for notice in own])

    def sum_by_key(self, hashes: Callable[[], np.ndarray], *counts: np.ndarray) -> np.ndarray:
        """Sum each of `counts` over the processes, for a sample of keys that all agree on.

        Each key is listed once in a process, and is known to the others by its 64-bit hash.
        """
        if not self.is_spread:
            return np.array(counts)
        keys = hashes() >> 1
        cutoff = min(self.gather(int(np.sort(keys)[_SKETCH]) if len(keys) > _SKETCH else 2**63 - 1))
        sample = np.column_stack([keys.astype(np.int64), *counts])[keys <= cutoff]
        pooled = np.array(self.joined(sample.tolist()), np.int64).reshape(-1, len(counts) + 1)
        slots = np.unique(pooled[:, 0], return_inverse=True)[1]
        return np.array([np.bincount(slots, column) for column in pooled.T[1:]], np.int64)
