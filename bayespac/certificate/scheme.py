"""Every choice that gives a certificate its meaning, made before any row is read.

A model file stores its scheme, so the constants here apply to new fits only.
"""

from dataclasses import dataclass, replace
from typing import Self

from bayespac.bounds.betting import STAKES, Stakes
from bayespac.certificate.claims import ALL, ClaimSpec, Population, Rule

DEFAULT_RULE: Rule = "vote"
GUARD = 0.7
ATTEMPT_SHARES = (0.9, 0.1)
SHARES: dict[Rule, float] = {"guarded": 0.5, "vote": 0.3, "gibbs": 0.2}
DISCOUNTS: dict[Rule, tuple[float, ...]] = {"vote": (0.0, 0.6), "gibbs": (0.25, 0.65)}
# The model's prior is seldom sure of a row, so little rests on the rule that needs it to be.
SHARES_WITHOUT_PRIOR_ROWS: dict[Rule, float] = {"guarded": 0.1, "vote": 0.45, "gibbs": 0.45}
_DISCOUNTED_SD, _UNDISCOUNTED_SD = 0.08, 0.5


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The choices that a certificate rests on. They are made before any row is read, and saved.

    Attributes
    ----------
    delta : float
    default_rule : str
        What `predict`, `score` and the headline use.
    guard : float
        The guarded rule gives the class that over this share of the panel agrees on, if any.
    claims : tuple
        Each has a `name`, `predictor`, `loss`, `population`, `side`, `share` of δ and `discounts`.
    attempt_shares : tuple of float
        How a claim about the draws divides its share between the two sampling attempts.
    n_priors : int
        How many references the fit could pick from. Each has an equal part of δ.
    stakes, typical_sd
        The bets' stakes, and the sd of a row's loss that they are weighted to suit.
    """

    delta: float
    default_rule: Rule
    guard: float
    claims: tuple[ClaimSpec, ...]
    attempt_shares: tuple[float, float]
    n_priors: int
    stakes: Stakes
    typical_sd: float

    def for_each_class(self, n_classes: int) -> Self:
        # The same claims within each class, which together spend a δ of their own.
        claims = (
            replace(spec, population=Population("class", index), share=spec.share / n_classes)
            for index in range(n_classes)
            for spec in self.claims
            if spec.population == ALL
        )
        return replace(self, claims=tuple(claims))


def make_scheme(delta: float, has_prior_rows: bool, n_prior_scales: int) -> Scheme:
    """Without prior rows the prior is the reference, so a choice among its scales is paid for."""
    shares = SHARES if has_prior_rows else SHARES_WITHOUT_PRIOR_ROWS
    claims = (
        ClaimSpec(
            name=rule,
            predictor=rule,
            loss="0-1",
            population=ALL,
            side="upper",
            share=share,
            discounts=DISCOUNTS.get(rule, ()) if has_prior_rows else (),
        )
        for rule, share in shares.items()
    )
    return Scheme(
        delta=delta,
        default_rule=DEFAULT_RULE,
        guard=GUARD,
        claims=tuple(claims),
        attempt_shares=ATTEMPT_SHARES,
        n_priors=1 if has_prior_rows else n_prior_scales,
        stakes=STAKES,
        typical_sd=_DISCOUNTED_SD if has_prior_rows else _UNDISCOUNTED_SD,
    )
