"""What a user's model computes at fixed probes, by which it is known again after loading."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from bayespac.model.flat import FlatModel
from bayespac.model.layout import Layout

type Signature = tuple[float, ...]

_DENSITY_ROWS, _POINTS = 7, 3
_MOST_CELLS, _MOST_BLOCKS, _SUMS = 2**22, 128, 16


def signature_of(model: FlatModel, layout: Layout) -> Signature:
    """Return the log density's parts on a few rows, then sums of predictions on many."""
    X, y = probe_rows(len(layout.features), len(layout.classes))
    points = np.sin(np.arange(_POINTS * model.size) ** 2 + 1.0).reshape(_POINTS, -1)

    def probe(weights: Array, X: Array, y: Array, varied: Array) -> tuple[Array, Array]:
        values = (*model.log_parts(weights, X, y, {}), model.scores(weights, X[:1], {}))
        scores = model.scores_alone(weights, varied).T
        # Probabilities, since huge scores may differ from one processor to the next.
        chances = jax.nn.sigmoid(scores) if scores.shape[1] == 1 else jax.nn.softmax(scores)
        marks = 2 + np.cos(np.arange(scores.size) ** 2.0).reshape(scores.shape)
        sums = jnp.sum((jnp.nan_to_num(chances, nan=2.0) * marks).reshape(_SUMS, -1), axis=1)
        return jnp.concatenate([jnp.ravel(value) for value in values]), sums

    with jax.enable_x64(True):
        probes = jax.jit(jax.vmap(probe, (0, None, None, None)))
        found = probes(points * [[0.1], [0.5], [2]], X, y, _varied_rows(layout))
        return tuple(np.concatenate([np.ravel(part) for part in found]).tolist())


def matches(found: Signature, saved: Signature) -> bool:
    """A signature from a file of format 1 ends before the sums."""
    return len(saved) in (len(found), len(found) - _POINTS * _SUMS) and np.allclose(
        found[: len(saved)], saved, rtol=1e-6, atol=1e-9, equal_nan=True
    )


def probe_rows(width: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    X = np.cos(np.arange(_DENSITY_ROWS * width) ** 2.0).reshape(_DENSITY_ROWS, width)
    y = np.arange(_DENSITY_ROWS, dtype=np.int32) % n_classes
    return X * np.geomspace(0.5, 8, _DENSITY_ROWS)[:, None], y


def _varied_rows(layout: Layout) -> np.ndarray:
    """Return rows like encoded ones: numbers of usual size, of any size and 0/1, and each level."""
    width = len(layout.features)
    count = _SUMS * int(np.clip(_MOST_CELLS // (_SUMS * width), 1, _MOST_BLOCKS))
    # NumPy keeps a bit generator's raw stream the same across versions.
    size, form = ((np.random.PCG64(0).random_raw((2, count, width)) >> 12) + 0.5) / 2**52
    X = 2 * ndtri(size)
    is_flag = (form < 0.15) | np.array([feature.kind != "number" for feature in layout.features])
    X[is_flag] = size[is_flag] < 0.5
    # One large cell at a time, so that it does not drown the others.
    rows = np.arange(0, count, 2)
    columns = rows // 2 % width
    X[rows, columns] *= np.where(is_flag[rows, columns], 1, 1e7 ** form[rows, columns] / 100)
    for column in layout.categorical_columns:
        levels = np.flatnonzero([feature.column == column for feature in layout.features])
        X[:, levels] = np.eye(len(levels))[size[:, levels].argmax(1)]
    return X
