"""Running a model's scores for many draws on a device, a batch of rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from bayespac._runtime import DeviceChoice
from bayespac._runtime.batches import map_batches
from bayespac._runtime.devices import choose
from bayespac._runtime.jax_threads import CPU_THREADS
from bayespac.model.flat import FlatModel, Options
from bayespac.model.padding import Padding
from bayespac.model.shapes import Features, Weights

_FEW_ROWS = 4
_MANY_ROWS = {"cpu": 256, "gpu": 4096}
_MANY_SCORES = 16  # from here on, batches shrink as the classes grow
_THREADS = {"cpu": CPU_THREADS, "gpu": 8}  # one thread pads rows too slowly to feed a GPU


@dataclass(frozen=True)
class Scorer:
    """The NumPyro function that predicts, and how weights and encoded rows are passed to it."""

    flat: FlatModel
    n_scores: int
    padding: Padding  # of the weights
    options: Options = field(default_factory=dict)
    design: Callable[[Features], Float[np.ndarray, "rows columns"]] = np.asarray

    @property
    def n_weights(self) -> int:
        return len(self.padding.positions)


class DeviceDraws:
    """Draws, with a copy on each device that has scored rows with them."""

    def __init__(self, scorer: Scorer, weights: Weights, choice: DeviceChoice) -> None:
        self._scorer, self._weights, self._choice = scorer, weights, choice
        self._copies: dict[Any, tuple[jax.Array, Options]] = {}
        # Held, so that this model's code stays compiled however many others are used.
        self._programs = scorer.flat.programs

    def map_rows(
        self, kernel: Callable[..., Sequence[Any]], X: Features, *per_row: np.ndarray, **then: Any
    ) -> list[np.ndarray]:
        """Join the answers of `kernel(flat, weights, options, X, *per_row)`, in float64."""
        scorer = self._scorer
        device = choose(self._choice, len(X) * scorer.n_weights)[0]
        size = _FEW_ROWS if len(X) <= _FEW_ROWS else _MANY_ROWS[device.platform]
        size = max(size >> (scorer.n_scores // _MANY_SCORES).bit_length(), _FEW_ROWS)

        def run(rows: np.ndarray, *others: np.ndarray) -> Sequence[Any]:
            return kernel(scorer.flat, *self._copies[device], scorer.design(rows), *others)

        with jax.enable_x64(True):
            if device not in self._copies:
                padded = scorer.padding.pad(self._weights, float)
                self._copies[device] = jax.device_put((padded, scorer.options), device)
            return map_batches(
                run,
                [X, *per_row],
                size,
                n_threads=_THREADS[device.platform],
                may_stall=device.platform != "cpu",
                **then,
            )
