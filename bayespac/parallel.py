"""Run compiled work on several threads.

XLA spreads one small computation poorly over cores, so two batches side by side are up to
twice as fast as one of double the size.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from os import getpid
from threading import current_thread, main_thread

import jax

# Fixed, so that the draws do not depend on the number of cores.
LANES = 2
MOST_LANES = 8  # for work whose result does not depend on how it is divided


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's threads; a forked child inherits none that run."""
    return ThreadPoolExecutor(MOST_LANES - 1, thread_name_prefix=f"bayespac-{process}")


def in_lanes[T, R](work: Callable[[T], R], items: Sequence[T], may_stall: bool = False) -> list[R]:
    """Return `work` of each item, the first on this thread and the others beside it.

    Work that `may_stall` for seconds, as in a GPU's compiler, leaves the main thread free.
    """
    others = [_start(partial(work, item)) for item in items[1:]]
    first = partial(work, items[0])
    return [interruptibly(first) if may_stall else first(), *(other.result() for other in others)]


def interruptibly[R](work: Callable[[], R]) -> R:
    """Return `work`, while the main thread is free to see Ctrl-C, as it is not when compiling."""
    return _start(work).result() if current_thread() is main_thread() else work()


def _start[R](work: Callable[[], R]) -> Future[R]:
    # These JAX settings belong to the calling thread.
    float64, device = jax.config.jax_enable_x64, jax.config.jax_default_device

    def beside() -> R:
        with jax.enable_x64(float64), jax.default_device(device):
            return work()

    return _pool(getpid()).submit(beside)
