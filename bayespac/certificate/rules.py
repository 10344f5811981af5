"""The three rules of prediction, and their risks on labelled rows."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from bayespac.certificate import Rule
from bayespac.model.ensemble import Ensemble, Poll

GUARD = 0.7  # the share of the panel that must be exceeded for its class to stand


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


class Losses(NamedTuple):
    """Losses for each row. A row is hard unless over 70% of the panel is right."""

    gibbs: np.ndarray
    vote: np.ndarray
    guarded: np.ndarray
    stochastic: np.ndarray
    disagreement: np.ndarray
    tandem: np.ndarray
    hard: np.ndarray
    gibbs_on_hard: np.ndarray
    cross_tandem: np.ndarray  # both of two draws from different chains err

    def risks(self) -> Risks:
        return Risks(**{f.name: float(np.mean(getattr(self, f.name))) for f in fields(Risks)})


def decide(rule: Rule, votes: np.ndarray, panel: Ensemble, X: np.ndarray) -> np.ndarray:
    """Return the index of the class that `rule` gives each row of X, from the draws' `votes`."""
    if rule == "gibbs":  # to pick a draw is to pick a class in proportion to its votes
        tickets = np.random.default_rng().integers(votes.sum(1))
        return np.sum(votes.cumsum(1) <= tickets[:, None], axis=1)
    if rule == "guarded":
        is_sure = _is_sure(panel.votes(X))
        return np.where(is_sure.any(1), is_sure.argmax(1), votes.argmax(1))
    return votes.argmax(1)


def levelled(poll: Poll) -> np.ndarray:
    """Return the posterior predictive, levelled on near-ties so that the vote's class leads."""
    probabilities = np.maximum(poll.probabilities, 1e-38)  # keeps logarithms finite
    rows, winners = np.arange(len(probabilities)), poll.votes.argmax(1)
    rivals = probabilities >= probabilities[rows, winners, None]
    count = rivals.sum(1, keepdims=True)
    level = np.sum(probabilities * rivals, axis=1, keepdims=True) / count
    probabilities = np.where(rivals, level - 1e-9, probabilities)
    probabilities[rows, winners] = (level + 1e-9 * (count - 1))[:, 0]
    return probabilities


def row_losses(draws: Ensemble, panel: Ensemble, X: np.ndarray, y: np.ndarray) -> Losses:
    poll, chain_squares = draws.poll_by_chain(X, y)
    return losses_from(poll, chain_squares, panel.votes(X), y, chains=len(draws.weights))


def losses_from(
    poll: Poll, chain_squares: np.ndarray, panel_votes: np.ndarray, y: np.ndarray, chains: int
) -> Losses:
    """`chain_squares` is each row's sum over chains of the squared count of draws that err."""
    rows, size = np.arange(len(y)), max(int(poll.votes[:1].sum()), 1)
    own_votes = poll.votes[rows, y]
    gibbs = (size - own_votes) / size
    vote = np.sum(poll.votes >= own_votes[:, None], axis=1) > 1
    is_sure = _is_sure(panel_votes)
    hard = ~is_sure[rows, y]
    cross_pairs = size**2 * (1 - 1 / chains)
    return Losses(
        gibbs=gibbs,
        vote=vote,
        guarded=np.where(is_sure.any(1), hard, vote),
        stochastic=1 - poll.probabilities[rows, y],
        disagreement=1 - np.sum((poll.votes / size) ** 2, axis=1),
        tandem=gibbs**2,
        hard=hard,
        gibbs_on_hard=gibbs * hard,
        cross_tandem=((size - own_votes.astype(float)) ** 2 - chain_squares) / max(cross_pairs, 1),
    )


def _is_sure(panel_votes: np.ndarray) -> np.ndarray:
    return panel_votes > GUARD * panel_votes.sum(1, keepdims=True)
