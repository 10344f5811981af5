"""What a finite set of draws says about each row, in JAX, a block of rows at a time.

Scores are float64, so a row's answer does not depend on its neighbours or on the device, and the
code that predicts is the code that the certificate counts with.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayespac._runtime.devices import DeviceChoice, choose
from bayespac._runtime.jax_threads import LANES, MOST_LANES, in_lanes
from bayespac._runtime.programs import ModelStep
from bayespac.model.flat import FlatModel, Options, scatter
from bayespac.model.interface import Family
from bayespac.text.spelling import counted

_FEW_ROWS = 4
_MANY_ROWS = {"cpu": 256, "gpu": 4096}
_LANES = {"cpu": LANES, "gpu": MOST_LANES}  # one thread pads rows too slowly to feed a GPU


class Poll(NamedTuple):
    """Per row: the draws' votes and their mean probability for each class."""

    votes: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class Ensemble:
    family: Family
    weights: np.ndarray  # (chain, draw, weight)
    device: DeviceChoice = "auto"

    @property
    def size(self) -> int:
        return self.weights.shape[0] * self.weights.shape[1]

    def votes(self, X: np.ndarray) -> np.ndarray:
        """Count the draws whose likeliest class is each class; shaped (rows, classes)."""
        counts = self._over_rows(_votes, X)[0]
        _report_undefined(counts[:, -1])
        return counts[:, :-1]

    def poll(self, X: np.ndarray) -> Poll:
        poll = Poll(*self._over_rows(_poll, X))
        _report_undefined(np.isnan(poll.probabilities[:, 0]))
        return poll

    def poll_by_chain(self, X: np.ndarray, y: np.ndarray) -> tuple[Poll, np.ndarray]:
        """Also return each row's sum over chains of the squared count of draws that err."""
        *poll, squares = self._over_rows(_poll_by_chain, X, y.astype(np.int32))
        return Poll(*poll), squares

    def quantiles(self, X: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
        """Return quantiles of each score's probability; shaped (rows, scores, levels)."""
        below, weight = np.divmod(np.array(levels) * (self.size - 1), 1)
        below = below.astype(int)
        above = np.minimum(below + 1, self.size - 1)

        def interpolate(probabilities: np.ndarray) -> np.ndarray:
            ordered = np.sort(probabilities)  # NumPy sorts far faster than XLA on a CPU
            return ordered[..., below] * (1 - weight) + ordered[..., above] * weight

        return self._over_rows(_probabilities, X, then=interpolate)[0]

    def log_probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return each draw's log probability of each class; shaped (rows, classes, chain, draw)."""
        return self._over_rows(_log_probabilities, X)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"family": self.family, "weights": self.weights, "device": self.device}

    @cached_property
    def _copies(self) -> dict[jax.Device, tuple[Array, Options]]:
        return {}

    def _on(self, device: jax.Device) -> tuple[Array, Options]:
        if device not in self._copies:
            # Held, so that this model's code stays compiled however many others are used.
            vars(self)["_programs"] = self.family.flat.programs
            padded = scatter(self.weights, self.family.live, self.family.flat.size, float)
            self._copies[device] = jax.device_put((padded, self.family.options), device)
        return self._copies[device]

    def _over_rows(
        self,
        kernel: Callable[..., tuple[Array, ...]],
        X: np.ndarray,
        *per_row: np.ndarray,
        then: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> list[np.ndarray]:
        device = choose(self.device, len(X) * self.weights.shape[-1])[0]
        block = _FEW_ROWS if len(X) <= _FEW_ROWS else _MANY_ROWS[device.platform]
        # With many classes, keep a block's scores to the size that ten would have.
        block = max(block >> (self.family.n_scores // 16).bit_length(), _FEW_ROWS)

        def run(firsts: np.ndarray) -> list[list[np.ndarray]]:
            results = []
            for first in firsts:
                rows = X[first : first + block]
                whole = rows if len(rows) == block else np.resize(rows, (block, X.shape[1]))
                padded = self.family.design(whole)
                others = [np.resize(values[first : first + block], block) for values in per_row]
                answers = kernel(self.family.flat, *arguments, padded, *others)
                results.append([then(np.asarray(answer)[: len(rows)]) for answer in answers])
            return results

        firsts = np.arange(0, max(len(X), 1), block)
        with jax.enable_x64(True):
            arguments = self._on(device)
            parts = np.array_split(firsts, min(_LANES[device.platform], len(firsts)))
            lanes = in_lanes(run, parts, may_stall=device.platform != "cpu")
        blocks = (answers for lane in lanes for answers in lane)
        return [np.concatenate(answer) for answer in zip(*blocks, strict=True)]


def _report_undefined(is_undefined: np.ndarray) -> None:
    if count := np.count_nonzero(is_undefined):
        logging.getLogger("bayespac").warning(
            f"The model gives no probabilities for {counted(int(count), 'row')}, so its "
            "predictions there mean nothing. Check for a logarithm, root or division that a value "
            "leaves undefined."
        )


def _scores(model: FlatModel, weights: Array, options: Options, X: Array) -> Array:
    """Shaped (chain, draw, score, row)."""
    flat = weights.reshape(-1, weights.shape[-1])
    scores = jax.vmap(lambda draw: model.scores(draw, X, options))(flat)
    return scores.reshape(*weights.shape[:2], *scores.shape[1:])


def _chain_votes(scores: Array) -> Array:
    """Shaped (chain, class, row). A draw with tied classes picks the first."""
    if scores.shape[2] == 1:
        second = jnp.sum(scores[:, :, 0] > 0, axis=1, dtype=jnp.float32)
        return jnp.stack([scores.shape[1] - second, second], axis=1)
    picks = jnp.argmax(scores, axis=2)[:, :, None] == jnp.arange(scores.shape[2])[:, None]
    return jnp.sum(picks, axis=1, dtype=jnp.float32)


def _class_probabilities(scores: Array) -> Array:
    """Shaped (draw, class, row). Single precision suffices once the scores are differences."""
    scores = scores.reshape(-1, *scores.shape[2:])
    if scores.shape[1] == 1:
        return jax.nn.sigmoid(jnp.float32(scores) * jnp.float32([[-1], [1]]))
    return jax.nn.softmax(jnp.float32(scores - scores.max(1, keepdims=True)), axis=1)


def _summary(scores: Array, chain_votes: Array) -> tuple[Array, Array]:
    total = jnp.sum(_class_probabilities(scores), axis=0, dtype=float)
    return jnp.int32(chain_votes.sum(0)).T, (total / total.sum(0)).T


@ModelStep
def _votes(*arguments: Any) -> tuple[Array]:
    """A last column flags rows where a chain's first draw is NaN, which votes would hide."""
    scores = _scores(*arguments)
    is_undefined = jnp.isnan(scores[:, 0]).any((0, 1))
    return (jnp.int32(jnp.vstack([_chain_votes(scores).sum(0), is_undefined])).T,)


@ModelStep
def _poll(*arguments: Any) -> tuple[Array, ...]:
    scores = _scores(*arguments)
    return _summary(scores, _chain_votes(scores))


@ModelStep
def _poll_by_chain(
    model: FlatModel, weights: Array, options: Options, X: Array, y: Array
) -> tuple[Array, ...]:
    scores = _scores(model, weights, options, X)
    chain_votes = _chain_votes(scores)
    errors = weights.shape[1] - jnp.take_along_axis(chain_votes, y[None, None], axis=1)[:, 0]
    return *_summary(scores, chain_votes), jnp.sum(jnp.float64(errors) ** 2, axis=0)


@ModelStep
def _log_probabilities(*arguments: Any) -> tuple[Array]:
    scores = _scores(*arguments).transpose(3, 2, 0, 1)
    if scores.shape[1] == 1:
        return (jax.nn.log_sigmoid(jnp.concatenate([-scores, scores], axis=1)),)
    return (jax.nn.log_softmax(scores, axis=1),)


@ModelStep
def _probabilities(*arguments: Any) -> tuple[Array]:
    scores = _scores(*arguments)
    probabilities = _class_probabilities(scores)[:, -scores.shape[2] :]
    return (probabilities.transpose(2, 1, 0),)
