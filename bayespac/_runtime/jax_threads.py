"""Run compiled work on several threads, and share a process's threads among its callers.

XLA spreads one small computation poorly over cores, so two batches side by side are up to
twice as fast as one of double the size.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Condition, Lock, current_thread, main_thread

import jax
from threadpoolctl import ThreadpoolController

# Fixed, so that the draws do not depend on the number of cores.
CPU_THREADS = 2
# Threads start on demand. With room for many callers, none waits behind another's chains.
_MOST_THREADS = 256


@cache
def _pool(process: int, size: int = _MOST_THREADS) -> ThreadPoolExecutor:
    """Return this process's threads; a forked child inherits none that run."""
    return ThreadPoolExecutor(size, thread_name_prefix=f"bayespac-{process}")


def in_threads[T, R](
    work: Callable[[T], R], items: Sequence[T], may_stall: bool = False
) -> list[R]:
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

    def with_settings() -> R:
        with jax.enable_x64(float64), jax.default_device(device):
            return work()

    return _pool(os.getpid()).submit(with_settings)


class BlasThreads:
    """BLAS usually has one thread limit for the process, and its rounding depends on it.

    So fits that want the same limit share it, the last restores it, and other fits wait.
    """

    def __init__(self) -> None:
        self._controller = cache(ThreadpoolController)
        self._queue, self._changed = Lock(), Condition()
        self._users, self._restore = 0, ExitStack()
        self._limit: int | None = None

    @contextmanager
    def limited_to(self, limit: int | None) -> Iterator[None]:
        limiter = partial(self._controller().limit, limits=limit, user_api="blas")
        # threadpoolctl lets only the thread that set a shared limit restore it.
        keeper = _pool(os.getpid(), 1)
        with self._queue, self._changed:  # no later fit can overtake one that waits
            self._changed.wait_for(lambda: not self._users or self._limit == limit)
            if not self._users:
                keeper.submit(lambda: self._restore.enter_context(limiter())).result()
            self._users, self._limit = self._users + 1, limit
        try:
            with limiter():  # for a BLAS with a limit for each thread
                yield
        finally:
            with self._changed:
                self._users -= 1
                if not self._users:
                    self._changed.notify_all()
                    keeper.submit(self._restore.close).result()


@cache
def _first_process() -> int:
    return os.getpid()


def check_not_forked() -> None:
    """Call before using JAX. A fork copies none of its threads, so their work would never end."""
    if _first_process() != os.getpid():
        raise RuntimeError(
            "This process was forked after JAX had started, so it cannot fit or predict. Start "
            'workers with multiprocessing.get_context("spawn") or joblib, use threads, or fork '
            "before the first fit, load or prediction."
        )
