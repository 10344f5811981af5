"""Float64 steps that are written once and run where their arrays lie.

On JAX arrays a step is compiled and its results stay on the device. On NumPy arrays it runs as
it is, which spares a CPU the compiling. So no step may branch on an array's values in Python.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayespac._runtime.devices import quick_jit

type Values = Any  # a NumPy or JAX array


def portable[**P, R](step: Callable[P, R]) -> Callable[P, R]:
    compiled = quick_jit(step)

    @wraps(step)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        # Within another step it is being compiled already.
        leaves = jax.tree.leaves(arguments)
        if library(leaves) is np or any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return step(*arguments, **options)
        with jax.enable_x64(True):
            return compiled(*arguments, **options)

    return run


def library(arrays: Any) -> ModuleType:
    """Return jax.numpy if any of the arrays, however nested, is JAX's, and else NumPy."""
    return jnp if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(arrays)) else np


def either[T](condition: Values, if_true: T, if_false: T) -> T:
    if isinstance(condition, jax.Array):
        return jax.tree.map(partial(jnp.where, condition), if_true, if_false)
    return if_true if condition else if_false


def beside[T](like: Any, arrays: T) -> T:
    """Put host arrays where `like` lies."""
    return arrays if library(like) is np else to_device(arrays)


def to_device[T](arrays: T) -> T:
    with jax.enable_x64(True):
        return jax.device_put(arrays)


def normals(like: Any, rng: np.random.Generator, *shape: int) -> Values:
    """Draw standard normals where `like` lies. Only a seed travels to a device."""
    if library(like) is np:
        return rng.standard_normal(shape)
    with jax.enable_x64(True):
        return _normals(rng.integers(2**32, size=2, dtype=np.uint32), shape)


def signs(like: Any, rng: np.random.Generator, *shape: int) -> Values:
    """Draw fair signs where `like` lies."""
    if library(like) is np:
        return rng.choice([-1.0, 1.0], shape)
    return _signs_of(normals(like, rng, *shape))


@partial(quick_jit, static_argnums=1)
def _normals(seed: Values, shape: tuple[int, ...]) -> Values:
    # Single precision suffices, since these only probe a density.
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")
    return jax.random.normal(key, shape, jnp.float32).astype(float)


@portable
def _signs_of(values: Values) -> Values:
    return jnp.where(values < 0, -1.0, 1.0).astype(float)
