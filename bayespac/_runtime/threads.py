"""Spreading work on large tables over cores. NumPy, Arrow and hashlib release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

_MIN_ROWS = 50_000
_MAX_THREADS = 16
_BLOCK_CELLS = 2**18  # stays in a core's cache


def map_ahead[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, in order, but working a few items ahead."""
    n_threads = min(pa.cpu_count(), _MAX_THREADS)  # Arrow heeds OMP_NUM_THREADS
    with ThreadPoolExecutor(n_threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_columns[T, R](function: Callable[[T], R], columns: Iterable[T], n_rows: int) -> list[R]:
    """Apply `function` to each column, in threads if the columns are long enough to gain."""
    return list(map_ahead(function, columns) if n_rows >= _MIN_ROWS else map(function, columns))


def map_rows[R](function: Callable[[slice], R], shape: tuple[int, ...]) -> Iterator[R]:
    """Apply `function` to each block of a matrix's rows, in order, and to one if it has none."""
    n_rows, n_columns = shape
    step = max(_BLOCK_CELLS // n_columns, 256)
    blocks = (slice(first, min(first + step, n_rows)) for first in range(0, n_rows or 1, step))
    # On a wide matrix BLAS has threads of its own, and the results that wait would be large.
    is_tall = n_rows >= max(_MIN_ROWS, 1000 * n_columns)
    return (map_ahead if is_tall else map)(function, blocks)


def take_rows(X: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Return X[is_kept]."""
    kept = np.flatnonzero(is_kept)
    taken = np.empty((len(kept), X.shape[1]), X.dtype)
    list(map_rows(lambda rows: np.copyto(taken[rows], X[kept[rows]]), taken.shape))
    return taken


def column_statistics(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's least value, greatest value and sum."""

    def of(rows: slice) -> tuple[np.ndarray, ...]:
        return X[rows].min(0, initial=np.inf), X[rows].max(0, initial=-np.inf), X[rows].sum(0)

    lows, highs, sums = zip(*map_rows(of, X.shape), strict=True)
    return np.min(lows, 0), np.max(highs, 0), np.sum(sums, 0)
