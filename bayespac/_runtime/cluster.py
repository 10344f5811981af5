"""Combining values over the processes of `jax.distributed`. One process is a cluster too."""

import json
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from bayespac._runtime.processes import Processes


def is_distributed() -> bool:
    return jax.process_count() > 1


def processes() -> Processes:
    """Return the processes as the holders of a table."""
    return Processes(gather_json, jax.process_index(), jax.process_count())


def gather(array: Any) -> np.ndarray:
    """Stack every process's array, which must have one shape and type."""
    array = np.asarray(array)
    if not is_distributed():
        return array[None]
    # As bytes, since JAX would narrow 64-bit numbers.
    gathered = multihost_utils.process_allgather(np.frombuffer(array.tobytes(), np.uint8))
    return np.frombuffer(gathered.tobytes(), array.dtype).reshape(len(gathered), *array.shape)


def total(array: Any) -> np.ndarray:
    return gather(array).sum(0)


def gather_json(value: Any) -> list[Any]:
    """List every process's plain data."""
    if not is_distributed():
        return [value]
    text = json.dumps(value).encode()
    padded = np.frombuffer(text.ljust(gather(len(text)).max()), np.uint8)
    return [json.loads(row.tobytes()) for row in gather(padded)]


def sum_in_float64(array: jax.Array) -> float:
    """Sum an array whose parts may lie in other processes."""
    if array.is_fully_addressable or array.is_fully_replicated:
        return float(np.sum(np.asarray(array), dtype=float))
    parts = [np.asarray(shard.data) for shard in array.addressable_shards if not shard.replica_id]
    return float(total(np.float64(sum(np.sum(part, dtype=float) for part in parts))))
