"""The one place where δ is spent and tallies become bounds. It refuses what it has no proof for."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bayespac import bounds
from bayespac.certificate import wording
from bayespac.certificate.claims import ALL, ANY_MIX, Claim, Claims, ClaimSpec, Population
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.loss_kinds import LOSS_KINDS, FixedLoss, LossOfDraws
from bayespac.certificate.scheme import Scheme
from bayespac.certificate.tally import Tally

_ROUNDING = 1e-12  # of a sum of shares
_WHOLE = 1e-3  # how far a count that comes back from a mean may be from a whole number


def account(scheme: Scheme, tallies: Sequence[Tally], complexity: Complexity) -> tuple[Claim, ...]:
    """Return the scheme's claims, which hold together with probability at least 1 - δ.

    Several tallies of one population are rival readings of its units. The weakest bound stands.
    """
    check_scheme(scheme)
    if not 1 <= complexity.attempt <= len(scheme.attempt_shares):
        raise ValueError(f"The scheme has no share of δ for attempt {complexity.attempt}.")
    readings = defaultdict[Population, list[Tally]](list)
    for tally in tallies:
        readings[tally.population].append(tally)
    found: dict[ClaimSpec, Claim] = {}
    for population, specs in _by_population(scheme).items():
        if not readings[population]:
            raise ValueError(f"There is no tally for {population}.")
        rivals = [_claims(specs, scheme, tally, complexity) for tally in readings[population]]
        for spec, first in rivals[0].items():
            weakest = max if spec.side == "upper" else min
            found[spec] = replace(first, bound=weakest(claims[spec].bound for claims in rivals))
    return tuple(found[spec] for spec in scheme.claims)


def check_scheme(scheme: Scheme) -> None:
    if not scheme.claims:
        raise ValueError("The scheme makes no claim.")
    budgets = [[spec.share for spec in scheme.claims], scheme.attempt_shares]
    are_positive = all(share > 0 for budget in budgets for share in budget)
    if not (0 < scheme.delta < 1 and scheme.n_priors >= 1 and are_positive):
        raise ValueError("δ must lie in (0, 1), and each share of it must be positive.")
    if not (spent := max(map(math.fsum, budgets))) <= 1 + _ROUNDING:
        raise ValueError(f"The shares add up to {spent:.4g} times δ, but may not pass it.")
    for specs in _by_population(scheme).values():
        if len({spec.name for spec in specs}) < len(specs):
            raise ValueError("Two claims about one population have the same name.")
        for spec in specs:
            if isinstance(_kind(spec), LossOfDraws) and spec.side != "upper":
                raise ValueError(f"Only an upper bound is proved for the claim {spec.name!r}.")
            if not all(0 <= discount <= 1 for discount in spec.discounts):
                raise ValueError(f"The discounts of the claim {spec.name!r} must lie in [0, 1].")
            if any(spec.discounts) and not any(map(_bounds_hard_rows, specs)):
                raise ValueError(f"The discounts of {spec.name!r} need a bound on hard rows.")


def spent_on(spec: ClaimSpec, scheme: Scheme, attempt: int) -> float:
    """Return the δ that a claim may fail with, for one reference and one sampling attempt."""
    delta = scheme.delta * spec.share / scheme.n_priors
    is_of_draws = isinstance(_kind(spec), LossOfDraws)
    return delta * scheme.attempt_shares[attempt - 1] if is_of_draws else delta


def shares_of_delta(scheme: Scheme) -> dict[str, float]:
    shares = {}
    for spec in scheme.claims:
        shares[spec.name] = spent_on(spec, scheme, 1)
        if isinstance(_kind(spec), LossOfDraws):
            shares[f"{spec.name} on a second attempt"] = spent_on(spec, scheme, 2)
    if scheme.n_priors > 1:
        shares["other prior scales"] = scheme.delta * (1 - 1 / scheme.n_priors)
    return shares


def main_claims(scheme: Scheme, tallies: Sequence[Tally], complexity: Complexity) -> Claims:
    return Claims(stated=account(scheme, tallies, complexity), n_bound=_counts(tallies)[ALL])


def class_claims(scheme: Scheme, tallies: Sequence[Tally], complexity: Complexity) -> list[Claims]:
    """Return each class's claims, which together spend a δ of their own."""
    counts = {of: count for of, count in _counts(tallies).items() if of.kind == "class"}
    stated = defaultdict[Population, list[Claim]](list)
    for claim in account(scheme.for_each_class(len(counts)), tallies, complexity):
        stated[claim.population].append(claim)
    return [Claims(stated=tuple(claims), n_bound=counts[of]) for of, claims in stated.items()]


def any_mix_claims(scheme: Scheme, tallies: Sequence[Tally], complexity: Complexity) -> Claims:
    """Under any mix of the classes, a mean loss lies between those of the classes."""

    def worst(claims: tuple[Claim, ...]) -> Claim:
        weakest = max if claims[0].side == "upper" else min
        return replace(
            claims[0],
            loss=wording.in_worst_class(claims[0].loss),
            population=ANY_MIX,
            bound=weakest(claim.bound for claim in claims),
            empirical=weakest(claim.empirical for claim in claims),
            delta=sum(claim.delta for claim in claims),
        )

    by_class = (claims.stated for claims in class_claims(scheme, tallies, complexity))
    return Claims(
        stated=tuple(map(worst, zip(*by_class, strict=True))), n_bound=_counts(tallies)[ALL]
    )


def _claims(
    specs: Sequence[ClaimSpec], scheme: Scheme, tally: Tally, complexity: Complexity
) -> dict[ClaimSpec, Claim]:
    found, hard_bound = {}, 1.0
    for spec in sorted(specs, key=_bounds_hard_rows, reverse=True):  # discounts rest on that one
        kind, delta = _kind(spec), spent_on(spec, scheme, complexity.attempt)
        seen = tally.means[kind.seen]
        if isinstance(kind, FixedLoss):
            bound, method = _fixed_bound(kind, spec.side == "upper", tally, delta)
            hard_bound = min(hard_bound, bound) if _bounds_hard_rows(spec) else hard_bound
        else:
            bound, method = 1.0, "PAC-Bayes mixture of bets"
            if tally.count and math.isfinite(complexity.single):
                bets = kind.bets(tally.means, complexity, spec.discounts, hard_bound)
                bound = bounds.betting_bound(
                    bets, tally.count, delta, scheme.typical_sd, scheme.stakes
                )
                bound = max(bound, seen)  # a lucky, negative complexity could put it lower
        found[spec] = Claim(
            name=spec.name,
            predictor=spec.predictor,
            loss=wording.loss(spec, tally.grouping),
            population=spec.population,
            side=spec.side,
            bound=bound,
            empirical=seen,
            delta=delta,
            method=method,
        )
    return found


def _fixed_bound(kind: FixedLoss, is_upper: bool, tally: Tally, delta: float) -> tuple[float, str]:
    """Return a bound that pays no complexity, and the name of its inequality."""
    mean, m = tally.means[kind.most if is_upper else kind.least], tally.count
    is_binomial = kind.is_binary and tally.grouping == "rows"  # a group's mean is no 0/1 outcome
    method = "Clopper-Pearson" if is_binomial else "kl inverse"
    if not m:
        return float(is_upper), method
    if not is_binomial:
        inverse = bounds.kl_upper if is_upper else bounds.kl_lower
        return inverse(mean, -math.log(delta) / m), method
    if abs(mean * m - (count := round(mean * m))) > _WHOLE:
        raise ValueError(f"A binomial bound needs a whole count of rows, but got {mean * m:g}.")
    limit = bounds.clopper_pearson if is_upper else bounds.clopper_pearson_lower
    return limit(count, m, delta), method


def _kind(spec: ClaimSpec) -> FixedLoss | LossOfDraws:
    if (spec.predictor, spec.loss) not in LOSS_KINDS:
        raise ValueError(f"No bound is proved for the {spec.loss} loss of {spec.predictor!r}.")
    return LOSS_KINDS[spec.predictor, spec.loss]


def _bounds_hard_rows(spec: ClaimSpec) -> bool:
    kind = _kind(spec)
    return isinstance(kind, FixedLoss) and kind.most == "hard" and spec.side == "upper"


def _by_population(scheme: Scheme) -> dict[Population, list[ClaimSpec]]:
    specs = defaultdict[Population, list[ClaimSpec]](list)
    for spec in scheme.claims:
        specs[spec.population].append(spec)
    return specs


def _counts(tallies: Sequence[Tally]) -> dict[Population, int]:
    """Return the number of units in each population's first tally."""
    return {tally.population: tally.count for tally in reversed(tallies)}
