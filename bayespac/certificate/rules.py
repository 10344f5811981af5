"""The three rules of prediction. The same code answers users and is counted for the certificate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from bayespac.certificate.claims import RULES, Rule
from bayespac.certificate.scheme import Scheme
from bayespac.model.ensemble import Ensemble, Predictive, Quantiles
from bayespac.model.shapes import Features, Labels, Probabilities, Votes

_LEAST_PROBABILITY = 1e-38  # keeps logarithms finite
_LEAD = 1e-9  # in probability, of the vote's class over those that it is evened out with

type Allowed = Bool[np.ndarray, "rows classes"]


class Answers(NamedTuple):
    labels: Labels
    probabilities: Probabilities
    quantiles: Quantiles


@dataclass(frozen=True)
class Predictor:
    draws: Ensemble  # from the posterior
    panel: Ensemble  # from the reference, so it knows no bound row
    scheme: Scheme

    def predict(self, X: Features, rule: Rule | None = None) -> Labels:
        return self._decide(rule, self.draws.votes(X), X)

    def probabilities(self, X: Features) -> Probabilities:
        return _agreeing_with_vote(self.draws.predictive(X))

    def answers(self, X: Features, rule: Rule | None, levels: tuple[float, ...]) -> Answers:
        """Return what `predict` and `probabilities` do, and quantiles, from one pass."""
        predictive, quantiles = self.draws.predictive_and_quantiles(X, levels)
        labels = self._decide(rule, predictive.votes, X)
        return Answers(labels, _agreeing_with_vote(predictive), quantiles)

    def allowed(self, X: Features) -> Allowed:
        """The guard: the class that the panel is sure of, or all classes if it is sure of none."""
        votes = self.panel.votes(X)
        is_sure = votes > self.scheme.guard * self.panel.size
        return is_sure | ~is_sure.any(1, keepdims=True)

    def _decide(self, rule: Rule | None, votes: Votes, X: Features) -> Labels:
        rule = self.scheme.default_rule if rule is None else rule
        if rule not in RULES:
            raise ValueError(f"Got rule={rule!r}, but it must be one of {', '.join(RULES)}.")
        return decide(rule, votes, self.allowed(X) if rule == "guarded" else None)


def decide(rule: Rule, votes: Votes, allowed: Allowed | None) -> Labels:
    if rule == "gibbs":  # to pick a draw is to pick a class in proportion to its votes
        tickets = np.random.default_rng().integers(votes.sum(1))
        return np.sum(votes.cumsum(1) <= tickets[:, None], axis=1)
    return _counted(rule, votes, allowed).argmax(1)


def errors(rule: Rule, votes: Votes, allowed: Allowed, y: Labels) -> Float[np.ndarray, " rows"]:
    """Return the chance that `decide` errs on each row. A tie counts as an error."""
    rows = np.arange(len(y))
    if rule == "gibbs":
        return (votes.sum(1) - votes[rows, y]) / votes.sum(1)
    chosen, counted = decide(rule, votes, allowed), _counted(rule, votes, allowed)
    is_tied = np.sum(counted == counted[rows, chosen, None], axis=1) > 1
    return ((chosen != y) | is_tied).astype(float)


def _counted(rule: Rule, votes: Votes, allowed: Allowed | None) -> Votes:
    if rule == "vote":
        return votes
    assert allowed is not None
    return np.where(allowed, votes, -1)


def _agreeing_with_vote(predictive: Predictive) -> Probabilities:
    """On a near-tie where the vote prefers another class, even out the two so that it leads."""
    probabilities = np.maximum(predictive.probabilities, _LEAST_PROBABILITY)
    rows, winners = np.arange(len(probabilities)), decide("vote", predictive.votes, None)
    rivals = probabilities >= probabilities[rows, winners, None]
    count = rivals.sum(1, keepdims=True)
    level = np.sum(probabilities * rivals, axis=1, keepdims=True) / count
    probabilities = np.where(rivals, level - _LEAD, probabilities)
    probabilities[rows, winners] = (level + _LEAD * (count - 1))[:, 0]
    return probabilities
