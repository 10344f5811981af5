"""Checking a fitted model's certificate against the data, without trusting its own counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayespac.certificate import accountant
from bayespac.certificate.claims import Claim, Claims
from bayespac.certificate.losses import row_losses
from bayespac.certificate.tally import Tally, tally_bound_rows
from bayespac.data.columns.outliers import Extent
from bayespac.data.dataset import Decided
from bayespac.data.encoder.codings import CategoryCoding, Coding, NumberCoding
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.fitting import read_rows
from bayespac.model.kinds import recipe_for
from bayespac.model.recount import recounting
from bayespac.text.document import Block, Bullets, Displayable, Grid, Heading
from bayespac.text.rounding import rounded_up

_SAME_FIGURE = 1e-9
_SAME_MEAN = 1e-6  # probabilities are single precision
_UNCHECKED = (
    "that the rows are independent draws from the population to be predicted",
    "that columns, model, settings, seed and scheme were not chosen by looking at these rows",
    "the complexity, which rests on how the chains ran; that the reference's draws came from the "
    "prior rows alone; and the schema, such as the columns and the number of levels that are used "
    "and whether copies are grouped. Fitting again with the same settings checks these",
)


class Check(NamedTuple):
    subject: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Verification(Displayable):
    """The result of `verify`. It is true if all its checks passed.

    Attributes
    ----------
    checks : list
        Each has a `subject`, whether it `passed`, and a `detail`.
    """

    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def blocks(self) -> list[Block]:
        rows = [("ok" if c.passed else "MISMATCH", c.subject, c.detail) for c in self.checks]
        return [
            Heading("Verified." if self.passed else "NOT VERIFIED."),
            Grid((), rows, "Lll"),
            Bullets("This cannot check:", _UNCHECKED),
        ]


def verify(fitted: Fitted, X: Any, y: Any) -> Verification:
    recipe = recipe_for(fitted.model.about.function, fitted.settings)
    like = Decided(fitted.encoder, fitted.classes, fitted.certified.grouping)
    data = read_rows(X, y, fitted.settings, recipe, like)
    if data.fingerprint != fitted.fingerprint:
        detail = "these are not the rows that were fitted, in the same order"
        return Verification([Check("data fingerprint", False, detail)])
    is_encoder_same = all(map(_encodes_alike, fitted.encoder.codings, data.encoder.codings))
    checks = [
        Check("data fingerprint", True, f"{len(data.y):,} rows"),
        Check("split and encoder", is_encoder_same, "rebuilt from the data"),
    ]
    if is_encoder_same:
        own = fitted.predictor
        predictor = replace(own, draws=recounting(own.draws), panel=recounting(own.panel))
        tallies = tally_bound_rows(row_losses(predictor, *data.bound_rows()), data)
        checks += _check_certificate(fitted, tallies)
    return Verification(checks)


def _check_certificate(fitted: Fitted, tallies: Sequence[Tally]) -> Iterator[Check]:
    certificate, stored = fitted.certificate, fitted.certified
    scheme, sampler = certificate.scheme, certificate.sampler
    # The figures that users are shown must be those that the bounds follow from.
    complexity = replace(
        stored.complexity,
        single=certificate.complexity,
        chains=sampler.chains,
        attempt=sampler.attempt,
    )
    is_same = len(tallies) == len(stored.tallies) and all(map(_agree, stored.tallies, tallies))
    engine = "NumPy" if fitted.model.numpy_scores else "the model's own code"
    yield Check(
        "risks on the bound rows",
        is_same and certificate.n_bound == tallies[0].count,
        f"recomputed in float64, with {engine}",
    )
    try:
        found = accountant.main_claims(scheme, tallies, complexity)
    except ValueError as refusal:
        yield Check("shares of δ", False, str(refusal))
        return
    is_same = certificate.delta == scheme.delta == fitted.settings.delta
    is_same &= certificate.shares == accountant.shares_of_delta(scheme)
    is_same &= {claim.name for claim in certificate.stated} == {
        claim.name for claim in found.stated
    }
    yield Check("shares of δ", is_same, f"they sum to {sum(certificate.shares.values()):g}")
    yield from _check_claims("claim", certificate, found)
    if certificate.any_mix:
        found = accountant.any_mix_claims(scheme, tallies, complexity)
        yield from _check_claims("claim for any mix", certificate.any_mix, found)


def _check_claims(subject: str, stated: Claims, found: Claims) -> Iterator[Check]:
    recomputed = {claim.name: claim for claim in found.stated}
    for claim in dict.fromkeys([*stated.claims(), *stated.stated]):
        name = f"{claim.name} {subject}"
        if claim.name in recomputed:
            yield Check(name, *_compare(claim, recomputed[claim.name]))
        else:
            yield Check(name, False, "the scheme has no such claim")


def _compare(stated: Claim, found: Claim) -> tuple[bool, str]:
    figures = [(claim.bound, claim.empirical, claim.delta) for claim in (stated, found)]
    is_same = np.allclose(figures[0], figures[1], rtol=0, atol=_SAME_FIGURE)
    meanings = {(claim.predictor, claim.population, claim.side) for claim in (stated, found)}
    return is_same and len(meanings) == 1, (
        f"bound {rounded_up(stated.bound):.6f}, recomputed {rounded_up(found.bound):.6f}; "
        f"error {stated.empirical:.6f}, recomputed {found.empirical:.6f}"
    )


def _agree(stored: Tally, found: Tally) -> bool:
    """A later release may measure more losses than the file has."""
    return replace(stored, means={}) == replace(found, means={}) and all(
        abs(mean - found.means.get(name, np.nan)) <= _SAME_MEAN
        for name, mean in stored.means.items()
    )


def _encodes_alike(stated: Coding, found: Coding) -> bool:
    if isinstance(stated, CategoryCoding) or isinstance(found, CategoryCoding):
        return getattr(stated, "index", None) == getattr(found, "index", None)

    def figures(coding: NumberCoding) -> np.ndarray:
        extent = coding.extent or Extent()
        places = np.array([coding.centre, coding.fill or 0.0, extent.floor, extent.ceiling])
        return np.append((places - stated.centre) / stated.scale, coding.scale / stated.scale)

    return stated.flags_gaps == found.flags_gaps and np.allclose(
        figures(stated), figures(found), rtol=_SAME_FIGURE, atol=_SAME_FIGURE
    )
