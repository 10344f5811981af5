"""Claims as plain data: what is to be bounded, and what was found."""

from dataclasses import dataclass
from typing import Literal

Rule = Literal["vote", "guarded", "gibbs"]
RULES: tuple[Rule, ...] = ("vote", "guarded", "gibbs")
type Side = Literal["upper", "lower"]


@dataclass(frozen=True)
class Population:
    """The new rows that a claim is about: all, those of one class, or any mix of the classes."""

    kind: Literal["all", "class", "any mix"]
    index: int | None = None  # among the sorted classes


ALL, ANY_MIX = Population("all"), Population("any mix")


@dataclass(frozen=True, kw_only=True)
class ClaimSpec:
    """A claim that is to be made, whatever the bound rows show."""

    name: str
    predictor: Rule
    loss: str
    population: Population
    side: Side
    share: float  # of δ
    # How much of the hard rows' rate each bet leaves to its own bound, which pays no complexity.
    discounts: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The expected `loss` of `predictor` on new data of `population` is at most `bound`.

    It is at least `bound` if `side` is "lower". `empirical` is its mean on the bound rows. `delta`
    is what this claim spends of the certificate's δ; the Gibbs and vote claims also rest on the
    guarded one.
    """

    name: str
    predictor: Rule
    loss: str
    population: Population
    side: Side
    bound: float
    empirical: float
    delta: float
    method: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Claims:
    """Claims from `n_bound` rows or groups. The claim on a rule's error has that rule's name."""

    stated: tuple[Claim, ...]
    n_bound: int

    def claim(self, name: str) -> Claim:
        return {claim.name: claim for claim in self.stated}[name]

    def claims(self) -> list[Claim]:
        """Return the claims on the errors of the vote, the guarded rule and the Gibbs rule."""
        return list(map(self.claim, RULES))

    @property
    def vote(self) -> Claim:
        return self.claim("vote")

    @property
    def guarded(self) -> Claim:
        return self.claim("guarded")

    @property
    def gibbs(self) -> Claim:
        return self.claim("gibbs")
