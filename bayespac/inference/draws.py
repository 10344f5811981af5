"""The draws that predict, with the figures that a certificate needs of each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Integer

from bayespac.model.interface import Coordinates

PREDICTING_DRAWS = 1024

type ByDraw = Float[np.ndarray, "chains draws"]
type ByChain = Float[np.ndarray, " chains"]


def predicting_positions(chains: int, draws: int) -> Integer[np.ndarray, " kept"]:
    """Return which draws of each chain predict and are certified: evenly spaced, to the last."""
    count = min(draws, -(-PREDICTING_DRAWS // chains))
    return np.arange(1, count + 1) * draws // count - 1


class WeightedDraws(NamedTuple):
    """Each chain has a weight W, and E[W g(weights)] = ∫ t g at each draw, for any g ≥ 0."""

    weights: Float[np.ndarray, "chains draws weights"]
    log_t: ByDraw  # as a density over the weights
    log_start_weights: ByChain  # ln W
    sampled: Float[np.ndarray, "chains draws sampled"]
    log_t_of_sampled: ByDraw

    @classmethod
    def of(
        cls,
        coordinates: Coordinates,
        weights: Float[np.ndarray, "chains draws weights"],
        log_t_of_sampled: ByDraw,
        log_start_weights: ByChain,
    ) -> "WeightedDraws":
        sampled, log_rest = coordinates.project(weights)
        log_t = log_t_of_sampled + log_rest
        return cls(weights, log_t, log_start_weights, sampled, log_t_of_sampled)
