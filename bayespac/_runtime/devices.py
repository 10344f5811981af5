"""Which devices do the work. Every setting here lasts only as long as its `with` block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, Literal

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from bayespac._runtime import cluster
from bayespac._runtime.jax_threads import BlasThreads, check_not_forked

type DeviceChoice = Literal["auto", "cpu", "gpu"]

# Below this many rows × weights, a CPU usually finishes a fit before a GPU has compiled it.
LARGE_WORK = 10_000_000
_LARGE_MATRIX = 600  # weights; from here the Gaussian fit gains from BLAS's threads

# GPU compiling is slow, but with autotuning and Triton off, sampling takes 15 times as long.
quick_jit = partial(
    jax.jit,
    compiler_options={
        # Level 1 compiles in half the time and runs as fast: the products are library calls.
        "xla_backend_optimization_level": 1,
        "xla_cpu_prefer_vector_width": 512,
    },
)

_active: ContextVar[list[Any]] = ContextVar("devices")
_blas = BlasThreads()


def check_choice(choice: DeviceChoice) -> None:
    if choice not in ("auto", "cpu", "gpu"):
        raise ValueError(f'Got device={choice!r}, but it must be "auto", "cpu" or "gpu".')
    if choice == "gpu" and not _visible("gpu"):
        raise ValueError(
            'Got device="gpu", but JAX finds no GPU. Install the cuda extra on a machine with an '
            'NVIDIA card, or pass device="auto".'
        )


def choose(choice: DeviceChoice, work: float) -> list[Any]:
    """Return this process's devices for `work` rows × weights."""
    check_not_forked()
    check_choice(choice)
    is_large = work >= LARGE_WORK
    wants_gpu = choice == "gpu" or (choice == "auto" and is_large)
    devices = (wants_gpu and _visible("gpu")) or _visible("cpu") or jax.local_devices()
    return devices if is_large else devices[:1]


@contextmanager
def fitting_on(choice: DeviceChoice, n_rows: int, n_weights: int) -> Iterator[None]:
    devices = choose(choice, np.inf if cluster.is_distributed() else n_rows * n_weights)
    # Idle BLAS threads spin, and would take the cores from XLA's.
    blas = _blas.limited_to(1 if n_weights < _LARGE_MATRIX else None)
    token = _active.set(jax.devices(devices[0].platform) if cluster.is_distributed() else devices)
    try:
        with blas, jax.enable_x64(False), jax.default_device(devices[0]):
            yield
    finally:
        _active.reset(token)


def row_sharding() -> NamedSharding | None:
    """Return how rows are spread over the devices of the current fit, if there are several."""
    devices = _active.get([])
    if len(devices) < 2:
        return None
    return NamedSharding(Mesh(np.array(devices), ("rows",)), PartitionSpec("rows"))


def common_height(n_rows: int, round_up: Callable[[int], int] = int) -> int:
    """Return the rows that every process pads to, so that all devices hold equally many."""
    sharding = row_sharding()
    n_parts = len(sharding.addressable_devices) if sharding else 1
    return n_parts * round_up(-(-int(cluster.gather(n_rows).max()) // n_parts))


def place_rows(array: np.ndarray) -> jax.Array:
    """Put this process's rows on its devices, as its part of an array of all rows."""
    sharding = row_sharding()
    if sharding is None:
        return jax.device_put(array)
    if len(array) % len(sharding.addressable_devices):  # copied, and split when it is used
        return jax.device_put(array, NamedSharding(sharding.mesh, PartitionSpec()))
    return jax.make_array_from_process_local_data(sharding, array)


@cache
def _visible(platform: str) -> list[Any]:
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError:
        return []
