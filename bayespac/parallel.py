"""Run compiled work on several threads.

XLA spreads one small computation poorly over cores, so two batches side by side are up to
twice as fast as one of double the size.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from os import getpid

import jax

# Fixed, so that the draws do not depend on the number of cores.
LANES = 2
MOST_LANES = 8  # for work whose result does not depend on how it is divided


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's threads; a forked child inherits none that run."""
    return ThreadPoolExecutor(MOST_LANES - 1, thread_name_prefix=f"bayespac-{process}")


def in_lanes[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `work` of each item, the first on this thread and the others beside it."""
    # These JAX settings belong to the calling thread.
    float64, device = jax.config.jax_enable_x64, jax.config.jax_default_device

    def beside(item: T) -> R:
        with jax.enable_x64(float64), jax.default_device(device):
            return work(item)

    others = [_pool(getpid()).submit(beside, item) for item in items[1:]]
    return [work(items[0]), *(other.result() for other in others)]
