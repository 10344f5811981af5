"""What a finite set of draws says about each row.

Scores are float64, so a row's answer does not depend on its neighbours or on the device, and the
code that predicts is the code that the certificate counts with.
"""

import logging
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayespac._runtime import DeviceChoice
from bayespac._runtime.programs import ModelStep
from bayespac.model.flat import FlatModel, Options
from bayespac.model.interface import Model
from bayespac.model.scorer import DeviceDraws
from bayespac.model.shapes import Features, Labels, Probabilities, Votes
from bayespac.text.spelling import counted

type Quantiles = Float[np.ndarray, "rows scores levels"]
type _Scores = Float[Array, "chains draws scores rows"]


class Predictive(NamedTuple):
    votes: Votes
    probabilities: Probabilities  # the mean over the draws


@dataclass(frozen=True)
class Ensemble:
    model: Model
    weights: Float[np.ndarray, "chains draws weights"]
    device: DeviceChoice = "auto"

    @property
    def size(self) -> int:
        return self.weights.shape[0] * self.weights.shape[1]

    def votes(self, X: Features) -> Votes:
        counts = self._on_device.map_rows(_votes, X)[0]
        _report_undefined(counts[:, -1])
        return counts[:, :-1]

    def predictive(self, X: Features) -> Predictive:
        return _checked(*self._on_device.map_rows(_predictive, X))

    def predictive_and_errors(
        self, X: Features, y: Labels
    ) -> tuple[Predictive, Float[np.ndarray, " rows"]]:
        """Also return each row's sum over chains of the squared count of draws that err."""
        *predictive, squares = self._on_device.map_rows(_with_errors, X, y.astype(np.int32))
        return Predictive(*predictive), squares

    def quantiles(self, X: Features, levels: tuple[float, ...]) -> Quantiles:
        """Return quantiles over the draws of each score's probability."""
        then = partial(_last_to_quantiles, levels)
        return self._on_device.map_rows(_probabilities, X, then=then)[0]

    def predictive_and_quantiles(
        self, X: Features, levels: tuple[float, ...]
    ) -> tuple[Predictive, Quantiles]:
        then = partial(_last_to_quantiles, levels)
        *predictive, quantiles = self._on_device.map_rows(_with_probabilities, X, then=then)
        return _checked(*predictive), quantiles

    def log_probabilities(self, X: Features) -> Float[np.ndarray, "rows classes chains draws"]:
        return self._on_device.map_rows(_log_probabilities, X)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "weights": self.weights, "device": self.device}

    @cached_property
    def _on_device(self) -> DeviceDraws:
        return DeviceDraws(self.model.scorer, self.weights, self.device)


def _checked(votes: Votes, probabilities: Probabilities) -> Predictive:
    _report_undefined(np.isnan(probabilities[:, 0]))
    return Predictive(votes, probabilities)


def _report_undefined(is_undefined: np.ndarray) -> None:
    if count := np.count_nonzero(is_undefined):
        logging.getLogger("bayespac").warning(
            f"The model gives no probabilities for {counted(int(count), 'row')}, so its "
            "predictions there mean nothing. Check for a logarithm, root or division that a value "
            "leaves undefined."
        )


def _last_to_quantiles(levels: tuple[float, ...], *answers: np.ndarray) -> list[np.ndarray]:
    ordered = np.sort(answers[-1])  # NumPy sorts far faster than XLA on a CPU
    last = ordered.shape[-1] - 1
    below, weight = np.divmod(np.array(levels) * last, 1)
    below = below.astype(int)
    above = np.minimum(below + 1, last)
    return [*answers[:-1], ordered[..., below] * (1 - weight) + ordered[..., above] * weight]


def _scores(
    flat: FlatModel,
    weights: Float[Array, "chains draws padded"],
    options: Options,
    X: Float[Array, "rows columns"],
) -> _Scores:
    points = weights.reshape(-1, weights.shape[-1])
    scores = jax.vmap(lambda draw: flat.scores(draw, X, options))(points)
    return scores.reshape(*weights.shape[:2], *scores.shape[1:])


def _chain_votes(scores: _Scores) -> Float[Array, "chains classes rows"]:
    """A draw with tied classes picks the first."""
    if scores.shape[2] == 1:
        second = jnp.sum(scores[:, :, 0] > 0, axis=1, dtype=jnp.float32)
        return jnp.stack([scores.shape[1] - second, second], axis=1)
    picks = jnp.argmax(scores, axis=2)[:, :, None] == jnp.arange(scores.shape[2])[:, None]
    return jnp.sum(picks, axis=1, dtype=jnp.float32)


def _class_probabilities(scores: _Scores) -> Float[Array, "chains*draws classes rows"]:
    """Single precision suffices once the scores are differences."""
    scores = scores.reshape(-1, *scores.shape[2:])
    if scores.shape[1] == 1:
        return jax.nn.sigmoid(jnp.float32(scores) * jnp.float32([[-1], [1]]))
    return jax.nn.softmax(jnp.float32(scores - scores.max(1, keepdims=True)), axis=1)


def _score_probabilities(scores: _Scores) -> Float[Array, "rows scores chains*draws"]:
    return _class_probabilities(scores)[:, -scores.shape[2] :].transpose(2, 1, 0)


def _summary(
    scores: _Scores, chain_votes: Float[Array, "chains classes rows"]
) -> tuple[Array, Array]:
    total = jnp.sum(_class_probabilities(scores), axis=0, dtype=float)
    return jnp.int32(chain_votes.sum(0)).T, (total / total.sum(0)).T


@ModelStep
def _votes(*arguments: Any) -> tuple[Array]:
    """A last column flags rows where a chain's first draw is NaN, which votes would hide."""
    scores = _scores(*arguments)
    is_undefined = jnp.isnan(scores[:, 0]).any((0, 1))
    return (jnp.int32(jnp.vstack([_chain_votes(scores).sum(0), is_undefined])).T,)


@ModelStep
def _predictive(*arguments: Any) -> tuple[Array, ...]:
    scores = _scores(*arguments)
    return _summary(scores, _chain_votes(scores))


@ModelStep
def _with_errors(
    flat: FlatModel, weights: Array, options: Options, X: Array, y: Array
) -> tuple[Array, ...]:
    scores = _scores(flat, weights, options, X)
    chain_votes = _chain_votes(scores)
    errors = weights.shape[1] - jnp.take_along_axis(chain_votes, y[None, None], axis=1)[:, 0]
    return *_summary(scores, chain_votes), jnp.sum(jnp.float64(errors) ** 2, axis=0)


@ModelStep
def _probabilities(*arguments: Any) -> tuple[Array]:
    return (_score_probabilities(_scores(*arguments)),)


@ModelStep
def _with_probabilities(*arguments: Any) -> tuple[Array, ...]:
    scores = _scores(*arguments)
    return *_summary(scores, _chain_votes(scores)), _score_probabilities(scores)


@ModelStep
def _log_probabilities(*arguments: Any) -> tuple[Array]:
    scores = _scores(*arguments).transpose(3, 2, 0, 1)
    if scores.shape[1] == 1:
        return (jax.nn.log_sigmoid(jnp.concatenate([-scores, scores], axis=1)),)
    return (jax.nn.log_softmax(scores, axis=1),)
