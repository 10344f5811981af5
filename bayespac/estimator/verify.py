"""Checking a fitted model's certificate against the data, without trusting its own counts."""

from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from bayespac.certificate import Claim, Claims
from bayespac.certificate.accountant import Ledger
from bayespac.certificate.rules import Losses, losses_from, row_losses
from bayespac.data.columns.outliers import Extent
from bayespac.data.dataset import Decided
from bayespac.data.encoder.codings import CategoryCoding, Coding, NumberCoding
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.fitting import bound_rows, encode, make_ledger
from bayespac.model.builtin.linear import LinearModel
from bayespac.model.ensemble import Ensemble, Poll
from bayespac.text import rounded_up
from bayespac.text.document import Block, Bullets, Displayable, Grid, Heading

_BLOCK = 256
_UNCHECKED = (
    "that the rows are independent draws from the population to be predicted",
    "that columns, model, settings and seed were not chosen by trying several on these rows",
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
    """The checks that were made. It is true if they all passed."""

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
    is_built_in = isinstance(fitted.draws.family, LinearModel)
    like = Decided(fitted.encoder, fitted.classes, fitted.ledger.grouping)
    data = encode(X, y, fitted.settings, is_built_in, like)
    if data.fingerprint != fitted.fingerprint:
        detail = "these are not the rows that were fitted, in the same order"
        return Verification([Check("data fingerprint", False, detail)])
    is_encoder_same = all(map(_encodes_alike, fitted.encoder.codings, data.encoder.codings))
    checks = [
        Check("data fingerprint", True, f"{len(data.y):,} rows"),
        Check("split and encoder", is_encoder_same, "rebuilt from the data"),
    ]
    if not is_encoder_same:
        return Verification(checks)

    certificate = fitted.certificate
    count = _numpy_losses if is_built_in else row_losses
    ledger = make_ledger(
        count(fitted.draws, fitted.panel, *bound_rows(data)),
        data,
        fitted.settings,
        fitted.draws.family,
        certificate.sampler,
        certificate.complexity,
        fitted.ledger.pair_complexity,
    )
    engine = "in float64, " + ("with NumPy" if is_built_in else "with the model's own code")
    is_same_ledger = _is_same(ledger, fitted.ledger) and certificate.n_bound == ledger.overall.count
    checks.append(Check("risks on the bound rows", is_same_ledger, f"recomputed {engine}"))
    is_same_delta = certificate.delta == ledger.delta and certificate.shares == ledger.shares()
    checks.append(Check("shares of δ", is_same_delta, f"they sum to {ledger.delta:g}"))
    compared: list[tuple[str, Claims, Claims]] = [("claim", certificate, ledger.claims())]
    if certificate.any_mix:
        compared.append(("claim for any mix", certificate.any_mix, ledger.any_mix()))
    for subject, *claims in compared:
        checks += map(partial(_check_claim, subject), *(each.claims() for each in claims))
    return Verification(checks)


def _check_claim(subject: str, stated: Claim, found: Claim) -> Check:
    figures = [(claim.bound, claim.empirical, claim.delta) for claim in (stated, found)]
    detail = (
        f"bound {rounded_up(stated.bound):.6f}, recomputed {rounded_up(found.bound):.6f}; "
        f"error {stated.empirical:.6f}, recomputed {found.empirical:.6f}"
    )
    is_same = np.allclose(figures[0], figures[1], rtol=0, atol=1e-9)
    return Check(f"{found.predictor} {subject}", is_same, detail)


def _encodes_alike(stated: Coding, found: Coding) -> bool:
    if isinstance(stated, CategoryCoding) or isinstance(found, CategoryCoding):
        return getattr(stated, "index", None) == getattr(found, "index", None)

    def figures(coding: NumberCoding) -> np.ndarray:
        extent = coding.extent or Extent()
        places = np.array([coding.centre, coding.fill or 0.0, extent.floor, extent.ceiling])
        return np.append((places - stated.centre) / stated.scale, coding.scale / stated.scale)

    return stated.flags_gaps == found.flags_gaps and np.allclose(
        figures(stated), figures(found), rtol=1e-9, atol=1e-9
    )


def _is_same(found: Ledger, stated: Ledger) -> bool:
    tallies = [
        [astuple(tally) for tally in (ledger.overall, *ledger.by_class, *ledger.ungrouped)]
        for ledger in (found, stated)
    ]
    recounted = {name: getattr(stated, name) for name in ("overall", "by_class", "ungrouped")}
    return (
        replace(found, **recounted) == stated
        and len(tallies[0]) == len(tallies[1])
        # Probabilities are single precision.
        and np.allclose(tallies[0], tallies[1], rtol=0, atol=1e-6)
    )


def _numpy_losses(draws: Ensemble, panel: Ensemble, X: np.ndarray, y: np.ndarray) -> Losses:
    """Count again, sharing no code with the JAX that made the certificate's counts."""
    blocks = []
    for first in range(0, len(y), _BLOCK):
        rows, labels = X[first : first + _BLOCK], y[first : first + _BLOCK]
        logits = _logits(draws, rows)
        picks, panel_picks = _picks(logits), _picks(_logits(panel, rows))
        votes, panel_votes = (
            np.column_stack([np.sum(chosen == k, axis=(0, 1)) for k in range(len(logits))])
            for chosen in (picks, panel_picks)
        )
        poll = Poll(votes, softmax(logits, axis=0).mean((1, 2)).T)
        chain_squares = np.sum(np.sum(picks != labels, axis=1) ** 2, axis=0)
        blocks.append(losses_from(poll, chain_squares, panel_votes, labels, len(picks)))
    return Losses(*map(np.concatenate, zip(*blocks, strict=True)))


def _logits(ensemble: Ensemble, X: np.ndarray) -> np.ndarray:
    """Shaped (class, chain, draw, row)."""
    assert isinstance(ensemble.family, LinearModel)
    w, b = ensemble.family.split(ensemble.weights)
    logits = np.tensordot(np.moveaxis(w, 2, 0), X.T, 1) + np.moveaxis(b, 2, 0)[..., None]
    return np.concatenate([np.zeros_like(logits), logits]) if len(logits) == 1 else logits


def _picks(logits: np.ndarray) -> np.ndarray:
    return logits[1] > logits[0] if len(logits) == 2 else logits.argmax(0)
