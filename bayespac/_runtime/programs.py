"""Compiled code that is freed once its model, or its table's shape, has gone out of use.

JAX keeps every program for as long as the jitted function lives, and a fit's take some 25 MiB.
So each model and shape has jitted functions of its own.
"""

import ctypes
import sys
import threading
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, Protocol
from weakref import WeakValueDictionary

from bayespac._runtime.devices import quick_jit

RECENT = 12  # a fit uses two or three


class Programs:
    """The steps compiled for one key. They last while this is held, or the key is a recent one."""

    def __init__(self) -> None:
        self.compiled: dict[Callable[..., Any], Any] = {}


_in_use: WeakValueDictionary[Hashable, Programs] = WeakValueDictionary()
_lock = threading.Lock()


@lru_cache(RECENT)
def programs_for(key: Hashable) -> Programs:
    with _lock:
        if (programs := _in_use.get(key)) is None:
            _return_free_memory()
            programs = _in_use[key] = Programs()
        return programs


def _return_free_memory() -> None:
    """glibc would keep what old programs have freed, in pieces too scattered to use again."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class HasPrograms(Protocol):
    @property
    def programs(self) -> Programs: ...


class ModelStep[R]:
    """Like `quick_jit`, but the code is kept with the `programs` of the first argument."""

    def __init__(self, step: Callable[..., R]) -> None:
        self._step = step

    def __call__(self, first: HasPrograms, *others: Any) -> R:
        compiled, step = first.programs.compiled, self._step
        if step not in compiled:  # JAX's caches hang on the function, so each gets a new one
            compiled.setdefault(step, quick_jit(partial(step)))
        return compiled[step](first, *others)

    def _cache_size(self) -> int:
        """Count this step's programs, as a jitted function does."""
        with _lock:
            found = [programs.compiled.get(self._step) for programs in _in_use.values()]
        return sum(jitted._cache_size() for jitted in found if jitted)
