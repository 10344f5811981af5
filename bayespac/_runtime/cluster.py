"""The processes of `jax.distributed`. One process is a cluster too."""

import json
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from bayespac._runtime.jax_threads import check_not_forked
from bayespac._runtime.processes import Processes


def processes() -> Processes:
    check_not_forked()
    if jax.process_count() == 1:
        return Processes()
    return Processes(_gather_json, _stack, jax.process_index(), jax.process_count())


def sum_in_float64(array: jax.Array) -> float:
    """Sum an array whose parts may lie in other processes."""
    if array.is_fully_addressable or array.is_fully_replicated:
        return float(np.sum(np.asarray(array), dtype=float))
    parts = [np.asarray(shard.data) for shard in array.addressable_shards if not shard.replica_id]
    return float(processes().total(np.float64(sum(np.sum(part, dtype=float) for part in parts))))


def _stack(array: Any) -> np.ndarray:
    array = np.asarray(array)
    # As bytes, since JAX would narrow 64-bit numbers.
    gathered = multihost_utils.process_allgather(np.frombuffer(array.tobytes(), np.uint8))
    return np.frombuffer(gathered.tobytes(), array.dtype).reshape(len(gathered), *array.shape)


def _gather_json(value: Any) -> list[Any]:
    text = json.dumps(value).encode()
    padded = np.frombuffer(text.ljust(_stack(len(text)).max()), np.uint8)
    return [json.loads(row.tobytes()) for row in _stack(padded)]
