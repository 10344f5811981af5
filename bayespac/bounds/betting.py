"""A mixture of bets against a large risk: Catoni's bound for any loss with a ceiling.

If Z ≤ ceiling and 0 < λ < 1/ceiling, the product of (1 - λZ) / (1 - λ E Z) over independent rows
has mean 1. So has any mixture of such products, which therefore stays below 1/δ with probability
1 - δ. Mixing over λ costs a nat or two where PAC-Bayes-kl pays ln ξ(m).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayespac.bounds.checks import check_count, check_delta
from bayespac.bounds.rounding import bisect_outward, round_up


@dataclass(frozen=True, kw_only=True)
class Stakes:
    """The stakes of a bet. Their strength c is Catoni's: λ = (1 - e⁻ᶜ) / ceiling."""

    count: int  # evenly spaced in ln c
    mildest: float  # c √m
    boldest: float  # c
    taper: float  # a stake has half the full weight where c √m × the loss's typical sd is this

    def __post_init__(self) -> None:
        sizes = (self.mildest, self.boldest, self.taper)
        if not (1 <= self.count <= 4096 and all(0 < size <= 30 for size in sizes)):
            raise ValueError(f"Got {self}, but count must be 1 to 4,096 and the others in (0, 30].")


# Beyond this boldest stake, a bound on no errors gains under 1%.
STAKES = Stakes(count=32, mildest=2.0, boldest=5.5, taper=2.5)


class Bet(NamedTuple):
    """A loss Z for which the risk is at most `offset` + E Z."""

    values: Sequence[float]  # that Z takes
    rates: Sequence[float]  # how often it took each, over rows and draws; the rest is at zero
    ceiling: float  # that Z can never pass
    complexity: float  # in nats: KL(Q‖P), or twice that for a loss of pairs
    offset: float = 0.0


def betting_bound(
    bets: Sequence[Bet], m: int, delta: float, typical_sd: float = 0.5, stakes: Stakes = STAKES
) -> float:
    """Return the largest risk R that leaves the mean wealth of the bets below 1/δ.

    A bet with stake λ has the log wealth m (mean ln(1 - λZ) - ln(1 - λ(R - offset))) - complexity.
    Each loss is bet on at all `stakes`, weighted to suit losses whose sd on a row is `typical_sd`
    or less. Those two, the losses and their ceilings must be fixed without the m rows. An offset
    may be a bound that holds with some further probability.

    >>> round(betting_bound([Bet([1], [0.1], ceiling=1, complexity=5)], m=1000, delta=0.05), 3)
    0.147
    """
    m, delta = check_count("m", m), check_delta(delta)
    strengths = np.geomspace(min(stakes.mildest / math.sqrt(m), 1.0), stakes.boldest, stakes.count)
    weights = 1 / (1 + (stakes.taper / (typical_sd * strengths)) ** 2 / m)
    lambdas = np.array([-np.expm1(-strengths) / bet.ceiling for bet in bets])
    winnings = [
        m * np.log1p(-np.outer(stake, bet.values)) @ np.array(bet.rates) - bet.complexity
        for stake, bet in zip(lambdas, bets, strict=True)
    ]
    log_terms = np.array(winnings) + np.log(delta * weights / (weights.sum() * len(bets)))
    offsets = np.array([[bet.offset] for bet in bets])

    def is_excluded(risk: float) -> bool:
        shortfall = np.minimum(lambdas * (risk - offsets), 1 - 1e-15)
        return bool(np.logaddexp.reduce(log_terms - m * np.log1p(-shortfall), axis=None) > 1e-9)

    return round_up(bisect_outward(0.0, 1.0, is_excluded)) if is_excluded(1.0) else 1.0
