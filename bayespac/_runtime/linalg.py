"""Decompositions that can take many seconds, during which Ctrl-C is still seen."""

import numpy as np

from bayespac._runtime.jax_threads import interruptibly


def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return interruptibly(lambda: np.linalg.eigh(matrix))


def thin_svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return interruptibly(lambda: np.linalg.svd(matrix, full_matrices=False))
