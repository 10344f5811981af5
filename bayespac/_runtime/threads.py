"""Spreading work on large tables over cores. NumPy, Arrow and hashlib release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

_MIN_ROWS = 50_000
_MAX_THREADS = 16
_BLOCK_CELLS = 2**18  # stays in a core's cache
_LEAST_BLOCK_ROWS = 256
_TALL_RATIO = 1000  # rows for each column


def blocks(count: int, size: int) -> list[slice]:
    """Cut `count` items into runs of `size` and a shorter last one. No items make one empty run.

    >>> blocks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(first, min(first + size, count)) for first in range(0, count or 1, size)]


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
    step = max(_BLOCK_CELLS // n_columns, _LEAST_BLOCK_ROWS)
    # On a wide matrix BLAS has threads of its own, and the results that wait would be large.
    is_tall = n_rows >= max(_MIN_ROWS, _TALL_RATIO * n_columns)
    return (map_ahead if is_tall else map)(function, blocks(n_rows, step))


def map_pieces[R](function: Callable[[np.ndarray], R], array: np.ndarray, size: int) -> Iterator[R]:
    """Apply `function` in threads to pieces of the first axis, of about `size` values each."""
    count = min(len(array), max(2, array.size // size))
    return map_ahead(function, np.array_split(array, count))
