"""From losses on the bound rows to claims. docs/certificate.md has the proofs.

Everything here that is not read from a `Tally` or the complexity is fixed before the rows are.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayespac._runtime import cluster
from bayespac.bounds import clopper_pearson, kl_upper
from bayespac.bounds.betting import Bet, betting_bound
from bayespac.certificate import ATTEMPT_SHARES, RULES, Claim, Claims, Rule
from bayespac.certificate.rules import Losses

_SHARES: dict[Rule, float] = {"guarded": 0.5, "vote": 0.3, "gibbs": 0.2}
# The model's prior is seldom sure of a row, so little is spent on the rule that needs it to be.
_SHARES_WITHOUT_PRIOR_ROWS: dict[Rule, float] = {"guarded": 0.1, "vote": 0.45, "gibbs": 0.45}
# How much of the hard rows' rate each bet leaves to the guarded bound, which pays no complexity.
_GIBBS_DISCOUNTS, _VOTE_DISCOUNTS = (0.25, 0.65), (0.0, 0.6)
_DISCOUNTED_SD = 0.08

UNITS = {"rows": "rows", "column": "groups", "copies": "distinct rows"}


@dataclass(frozen=True, kw_only=True)
class Tally:
    """The mean of each of the `Losses` over `count` independent rows or groups."""

    count: int
    gibbs: float
    vote: float
    guarded: float
    stochastic: float
    disagreement: float
    tandem: float
    hard: float
    gibbs_on_hard: float
    cross_tandem: float

    @classmethod
    def of(cls, losses: Losses, groups: np.ndarray, among: np.ndarray | slice) -> Self:
        """Tally the rows `among`. A group's loss is the mean over those of its rows."""
        weights, count = unit_weights(groups[among])
        sums = cluster.total(np.array([count, *(weights @ loss[among] for loss in losses)]))
        means = np.clip(sums[1:] / max(sums[0], 1), 0, 1).tolist()
        return cls(count=int(sums[0]), **dict(zip(Losses._fields, means, strict=True)))

    @property
    def pair_loss(self) -> float:
        """The mean of 3g - 2g₂, which is at least the vote's loss, scaled from [0, 1.5] to 1."""
        return (3 * self.gibbs - 2 * self.cross_tandem) / 1.5


def unit_weights(groups: np.ndarray) -> tuple[np.ndarray, int]:
    """Return weights of rows that sum to one in each group, and the number of groups."""
    sizes = np.bincount(groups)
    return 1 / sizes[groups], int(np.count_nonzero(sizes))


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """All that the bounds are computed from. It holds no row."""

    overall: Tally
    by_class: tuple[Tally, ...]
    complexity: float
    pair_complexity: float  # of one draw in a pair
    delta: float
    chains: int
    attempt: int
    grouping: str
    has_prior_rows: bool
    n_priors: int  # that the prior was picked from; each has its share of δ
    # If copies were grouped on a guess: the tallies of all rows and of each class, row by row.
    ungrouped: tuple[Tally, ...] = ()

    @property
    def readings(self) -> list["Ledger"]:
        """This ledger and, under a guess, the one without it. The highest bound stands."""
        if not self.ungrouped:
            return [self]
        overall, *by_class = self.ungrouped
        rows = replace(self, overall=overall, by_class=tuple(by_class), grouping="rows")
        return [self, replace(rows, ungrouped=())]

    def shares(self) -> dict[str, float]:
        """Return how δ is divided."""
        shares = {"guarded": self._budget("guarded")}
        for rule in ("vote", "gibbs"):
            first, second = (self._budget(rule) * share for share in ATTEMPT_SHARES)
            shares |= {rule: first, f"{rule} on a second attempt": second}
        if self.n_priors > 1:
            shares["other prior scales"] = self.delta * (1 - 1 / self.n_priors)
        return shares

    def claims(self, label: int | None = None) -> Claims:
        """Return the claims for all rows, or for those of the class at the index `label`."""
        tallies = [
            each.overall if label is None else each.by_class[label] for each in self.readings
        ]
        tally, loss = tallies[0], "0-1" if label is None else "0-1 within the class"
        deltas = {rule: self._budget(rule) * ATTEMPT_SHARES[self.attempt - 1] for rule in RULES}
        deltas["guarded"] = self._budget("guarded")
        found = [each.bounds(own, deltas) for each, own in zip(self.readings, tallies, strict=True)]
        methods = dict.fromkeys(RULES, "PAC-Bayes mixture of bets")
        methods["guarded"] = "Clopper-Pearson" if self.grouping == "rows" else "kl inverse"
        gibbs, vote, guarded = (
            Claim(
                predictor=rule,
                loss=loss + ", averaged within a group" * (self.grouping == "column"),
                bound=max(bounds[rule] for bounds in found),
                empirical=getattr(tally, rule),
                delta=deltas[rule],
                method=methods[rule],
            )
            for rule in ("gibbs", "vote", "guarded")
        )
        return Claims(gibbs=gibbs, vote=vote, guarded=guarded, n_bound=tally.count)

    def class_claims(self) -> list[Claims]:
        """Return each class's claims, which together spend a δ of their own."""
        each = replace(self, delta=self.delta / len(self.by_class))
        return [each.claims(label) for label in range(len(self.by_class))]

    def any_mix(self) -> Claims:
        """The error under any mix of the classes is at most the worst class's."""
        by_class = self.class_claims()

        def worst(rule: Rule) -> Claim:
            claims: list[Claim] = [getattr(claims, rule) for claims in by_class]
            return replace(
                claims[0],
                loss=claims[0].loss.replace("the class", "the worst class"),
                bound=max(claim.bound for claim in claims),
                empirical=max(claim.empirical for claim in claims),
                delta=sum(claim.delta for claim in claims),
            )

        return Claims(**{rule: worst(rule) for rule in RULES}, n_bound=self.overall.count)

    def assumptions(self) -> tuple[str, ...]:
        population = (
            f"the {UNITS[self.grouping]} are independent draws from the population to be "
            "predicted (not that the model is right, or that the chains have mixed)"
        )
        if self.grouping == "column":
            population += "; the error of a group is the mean over its rows"
        return (
            population,
            "the columns, model, settings and seed were not chosen by looking at these rows",
            "no preprocessing was fitted on these same rows, such as scaling, imputing, selecting "
            "columns or target encoding in a Pipeline",
            "the schema counts as known beforehand, though it is read from all rows: the classes, "
            "each column's kind and notation, the columns left out, and which rows are copies",
            "arithmetic and random numbers are ideal",
        )

    def bounds(self, tally: Tally, deltas: dict[Rule, float]) -> dict[Rule, float]:
        """Return bounds that hold together with probability 1 - the sum of `deltas`."""
        if not tally.count:
            return dict.fromkeys(RULES, 1.0)
        guarded = self.guarded_bound(tally, deltas["guarded"])
        if not math.isfinite(self.complexity):
            return {"guarded": guarded, "vote": 1.0, "gibbs": 1.0}
        sd = _DISCOUNTED_SD if self.has_prior_rows else 0.5
        gibbs = betting_bound(self._gibbs_bets(tally, guarded), tally.count, deltas["gibbs"], sd)
        vote = betting_bound(self._vote_bets(tally, guarded), tally.count, deltas["vote"], sd)
        # A lucky, negative complexity could put a bound below the error seen.
        return {"guarded": guarded, "vote": max(vote, tally.vote), "gibbs": max(gibbs, tally.gibbs)}

    def guarded_bound(self, tally: Tally, delta: float) -> float:
        """Bound the rate of hard rows, which include every row on which the guarded rule errs."""
        if self.grouping == "rows":
            return clopper_pearson(round(tally.hard * tally.count), tally.count, delta)
        return kl_upper(tally.hard, -math.log(delta) / tally.count)

    def pair_bet(self, tally: Tally) -> Bet:
        """Two draws lose 1.5 if one errs and 1 if both do: 3g - 2g₂ on average."""
        only_one = 2 * (tally.gibbs - tally.cross_tandem)
        return Bet((1.5, 1.0), (only_one, tally.cross_tandem), 1.5, 2 * self.pair_complexity)

    def _budget(self, rule: Rule) -> float:
        shares = _SHARES if self.has_prior_rows else _SHARES_WITHOUT_PRIOR_ROWS
        return self.delta * shares[rule] / self.n_priors

    def _gibbs_bets(self, tally: Tally, guarded: float) -> list[Bet]:
        """Z = error - discount × hard."""
        on_hard = tally.gibbs_on_hard
        rates = (tally.gibbs - on_hard, on_hard, tally.hard - on_hard)
        return [
            Bet((1.0, 1 - discount, -discount), rates, 1.0, self.complexity, discount * guarded)
            for discount in (_GIBBS_DISCOUNTS if self.has_prior_rows else (0.0,))
        ]

    def _vote_bets(self, tally: Tally, guarded: float) -> list[Bet]:
        """Z = 1 - discount on a hard row, and twice the error on any other."""
        if not self.has_prior_rows:
            twice = Bet((2.0,), (tally.gibbs,), 2.0, self.complexity)
            return [twice, self.pair_bet(tally)] if self.chains > 1 else [twice]
        rates = (tally.gibbs - tally.gibbs_on_hard, tally.hard)
        return [
            Bet((2.0, 1 - discount), rates, 2.0, self.complexity, discount * guarded)
            for discount in _VOTE_DISCOUNTS
        ]
