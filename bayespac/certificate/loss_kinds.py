"""The losses that claims can be about, and what the proof may assume of each."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from bayespac.bounds import Bet
from bayespac.certificate.claims import Rule
from bayespac.certificate.complexity import Complexity

type Means = Mapping[str, float]


class FixedLoss(NamedTuple):
    """A loss that lies between two others which the prior rows fix. Each is named as in a tally."""

    seen: str
    least: str
    most: str
    is_binary: bool  # those two are 0 or 1 on every row


class LossOfDraws(NamedTuple):
    """A loss that depends on the posterior's draws. Only upper bounds on it are proved."""

    seen: str
    # Takes a tally's means, the complexity, the discounts and a bound on the rate of hard rows.
    bets: Callable[[Means, Complexity, tuple[float, ...], float], list[Bet]]


def _gibbs_bets(
    means: Means, complexity: Complexity, discounts: tuple[float, ...], hard_bound: float
) -> list[Bet]:
    """Z = error - discount × hard."""
    on_hard = means["gibbs_on_hard"]
    rates = (means["gibbs"] - on_hard, on_hard, means["hard"] - on_hard)
    return [
        Bet((1.0, 1 - discount, -discount), rates, 1.0, complexity.single, discount * hard_bound)
        for discount in discounts or (0.0,)
    ]


def _vote_bets(
    means: Means, complexity: Complexity, discounts: tuple[float, ...], hard_bound: float
) -> list[Bet]:
    """Z = 1 - discount on a hard row, and twice the error on any other.

    With no discounts the guard plays no part: Z is twice the error, or a loss of two draws.
    """
    if discounts:
        rates = (means["gibbs"] - means["gibbs_on_hard"], means["hard"])
        return [
            Bet((2.0, 1 - discount), rates, 2.0, complexity.single, discount * hard_bound)
            for discount in discounts
        ]
    twice = Bet((2.0,), (means["gibbs"],), 2.0, complexity.single)
    return [twice, pair_bet(means, complexity)] if complexity.chains > 1 else [twice]


def pair_bet(means: Means, complexity: Complexity) -> Bet:
    """Two draws lose 1.5 if one errs and 1 if both do, which on average covers the vote's error."""
    both = means["cross_tandem"]
    return Bet((1.5, 1.0), (2 * (means["gibbs"] - both), both), 1.5, 2 * complexity.paired)


# By predictor and loss. Model files name these, so an entry's meaning never changes.
LOSS_KINDS: dict[tuple[Rule, str], FixedLoss | LossOfDraws] = {
    ("guarded", "0-1"): FixedLoss("guarded", least="ruled_out", most="hard", is_binary=True),
    ("gibbs", "0-1"): LossOfDraws("gibbs", _gibbs_bets),
    ("vote", "0-1"): LossOfDraws("vote", _vote_bets),
}
