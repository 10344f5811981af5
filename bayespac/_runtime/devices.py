"""Which devices do the work. Every setting here lasts only as long as its `with` block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from bayespac._runtime import DeviceChoice, cluster
from bayespac._runtime.jax_threads import CPU_THREADS, BlasThreads, check_not_forked

# Below this many rows × weights, a CPU usually finishes a fit before a GPU has compiled it.
LARGE_WORK = 10_000_000
_LARGE_MATRIX = 600  # weights; from here the Gaussian fit gains from BLAS's threads
_CPU_BATCH, _GPU_BATCHES = 16, (16, 256)
_LOGITS_PER_GPU = 2**27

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


class Placement(NamedTuple):
    """The devices that hold some rows, and how work on those rows suits them."""

    name: str
    platform: str
    batch: int  # how many points fill the devices
    n_threads: int  # several devices need one order of calls, and a GPU one large batch

    @classmethod
    def of(cls, rows: jax.Array, logits_per_point: int) -> "Placement":
        devices: list[Any] = list(rows.sharding.device_set)
        first, *others = devices
        name = f"{len(devices)} × {first.device_kind}" if others else first.device_kind
        if first.platform == "cpu":
            return cls(name, "cpu", _CPU_BATCH, 1 if others else CPU_THREADS)
        room = _LOGITS_PER_GPU * len(devices) // logits_per_point
        batch = 1 << (int(np.clip(room, *_GPU_BATCHES)).bit_length() - 1)
        return cls(name, first.platform, batch, 1)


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
    is_spread = cluster.processes().is_spread
    devices = choose(choice, np.inf if is_spread else n_rows * n_weights)
    # Idle BLAS threads spin, and would take the cores from XLA's.
    blas = _blas.limited_to(1 if n_weights < _LARGE_MATRIX else None)
    token = _active.set(jax.devices(devices[0].platform) if is_spread else devices)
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
    return n_parts * round_up(-(-int(cluster.processes().stack(n_rows).max()) // n_parts))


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
