"""What fitting and predicting need to know about a model, built in or the user's."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayespac.model.flat import FlatModel, Options, Rows


class Coordinates:
    """How the sampled vector relates to the model's weights. Here it is the weights."""

    def lift(self, sampled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return weights, drawing whatever the sampled vector leaves open from the prior."""
        return sampled

    def project(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sampled vector, and what a log density of it lacks to be one of weights."""
        return weights, np.zeros(weights.shape[:-1])


@dataclass(frozen=True)
class Problem:
    """A posterior to sample: a model bound to rows."""

    rows: Rows
    live: np.ndarray  # where the sampled vector lies in the model's; the rest is padding
    spread: np.ndarray  # a first guess at the scale of each entry
    coordinates: Coordinates
    is_log_concave: bool = False  # known to have one mode and no funnel


class Family(Protocol):
    @property
    def n_scores(self) -> int:
        """One for two classes, and else the number of classes."""

    @property
    def flat(self) -> FlatModel:
        """The model that predicts."""

    @property
    def live(self) -> np.ndarray:
        """Positions of the real weights in that model's vector; the rest is padding."""

    @property
    def options(self) -> Options:
        """Its keyword arguments. They hold nothing from the rows."""

    def design(self, X: np.ndarray) -> np.ndarray:
        """Return the matrix that it is called on, given encoded rows."""

    def bind(self, X: np.ndarray, y: np.ndarray) -> Problem:
        """Return the posterior given these rows."""

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Return independent draws from the prior, which must not depend on any row."""

    def log_prior(self, weights: np.ndarray) -> np.ndarray:
        """Return the normalised log density of that prior."""
