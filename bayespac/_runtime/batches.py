"""Calling compiled code, which takes one shape, on any number of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayespac._runtime.jax_threads import in_threads
from bayespac._runtime.threads import blocks


def map_batches(
    compiled: Callable[..., Sequence[Any]],
    arrays: Sequence[np.ndarray],
    size: int,
    *,
    n_threads: int = 1,
    may_stall: bool = False,
    then: Callable[..., Sequence[np.ndarray]] = lambda *answers: answers,
) -> list[np.ndarray]:
    """Return each of the function's answers for all rows of the `arrays`.

    It is given `size` rows of each at a time, with the last batch filled up by repeating rows.
    `then` reduces a batch's answers on the host, so that large ones need not be kept.
    """

    def start(rows: slice) -> Sequence[Any]:
        return compiled(*(_filled(array[rows], size) for array in arrays))

    def finish(rows: slice, answers: Sequence[Any]) -> Sequence[np.ndarray]:
        return then(*(np.asarray(answer)[: rows.stop - rows.start] for answer in answers))

    def run(share: slice) -> list[Sequence[np.ndarray]]:
        # JAX returns at once, so the next batch is under way while this one is read.
        rows, *later = batches[share]
        results, answers = [], start(rows)
        for next_rows in later:
            next_answers = start(next_rows)
            results.append(finish(rows, answers))
            rows, answers = next_rows, next_answers
        return [*results, finish(rows, answers)]

    batches = blocks(len(arrays[0]), size)
    shares = in_threads(run, blocks(len(batches), -(-len(batches) // n_threads)), may_stall)
    results = (answers for share in shares for answers in share)
    return [np.concatenate(answer) for answer in zip(*results, strict=True)]


def _filled(rows: np.ndarray, size: int) -> np.ndarray:
    return rows if len(rows) == size else np.resize(rows, (size, *rows.shape[1:]))
