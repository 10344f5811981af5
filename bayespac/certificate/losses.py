"""What is measured on each labelled row."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from jaxtyping import Float

from bayespac.certificate.claims import RULES
from bayespac.certificate.rules import Predictor, errors
from bayespac.model.shapes import Features, Labels

type Losses = dict[str, Float[np.ndarray, " rows"]]  # each in [0, 1]


def row_losses(predictor: Predictor, X: Features, y: Labels) -> Losses:
    """Return each rule's error under its name, and the losses that bounds on those rest on."""
    draws, rows = predictor.draws, np.arange(len(y))
    (votes, probabilities), chain_squares = draws.predictive_and_errors(X, y)
    allowed = predictor.allowed(X)
    losses: Losses = {rule: errors(rule, votes, allowed, y) for rule in RULES}
    hard = ~allowed[rows, y] | (allowed.sum(1) > 1)
    wrong_draws = draws.size - votes[rows, y].astype(float)
    cross_pairs = draws.size**2 * (1 - 1 / len(draws.weights))
    return losses | {
        # Whatever the draws are, the guarded rule's error lies between these two.
        "hard": hard.astype(float),
        "ruled_out": (~allowed[rows, y]).astype(float),
        "gibbs_on_hard": losses["gibbs"] * hard,
        "stochastic": 1 - probabilities[rows, y],
        "disagreement": 1 - np.sum((votes / draws.size) ** 2, axis=1),
        "tandem": losses["gibbs"] ** 2,
        # Both of two draws from different chains err.
        "cross_tandem": (wrong_draws**2 - chain_squares) / max(cross_pairs, 1),
    }


@dataclass(frozen=True, kw_only=True)
class Risks:
    """Mean 0-1 losses on labelled rows.

    Attributes
    ----------
    gibbs, vote, guarded : float
        The error of each rule. A tied vote counts as an error.
    stochastic : float
        The Gibbs risk when each draw also samples its label from its own probabilities.
    disagreement, tandem : float
        How often two draws, picked independently, differ, and how often both err.
    """

    gibbs: float
    vote: float
    guarded: float
    stochastic: float
    disagreement: float
    tandem: float


def risks_over(predictor: Predictor, blocks: Iterable[Features], y: Labels) -> Risks:
    """`y` runs through all the blocks of rows, and is negative for a row to skip."""
    names = [field.name for field in fields(Risks)]
    sums, done = np.zeros(len(names)), 0
    for X in blocks:
        own, done = y[done : done + len(X)], done + len(X)
        losses = row_losses(predictor, X, np.maximum(own, 0))
        sums += np.sum([losses[name] for name in names], axis=1, where=own >= 0)
    return Risks(**dict(zip(names, (sums / np.sum(y >= 0)).tolist(), strict=True)))
