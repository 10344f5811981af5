"""From a reference and a posterior's draws to the certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayespac._runtime import DeviceChoice
from bayespac._runtime.progress import Progress
from bayespac.certificate import accountant, wording
from bayespac.certificate.certificates import Certificate, ClassCertificate
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.drift import find_drift
from bayespac.certificate.losses import row_losses
from bayespac.certificate.reference import Reference
from bayespac.certificate.rules import Predictor
from bayespac.certificate.scheme import Scheme
from bayespac.certificate.tally import Tally, class_shares, tally_bound_rows
from bayespac.data.dataset import Dataset
from bayespac.data.options import Grouping
from bayespac.inference.density import WhitenedDensity
from bayespac.inference.evidence import estimate_evidence
from bayespac.inference.infer import Inference
from bayespac.model.ensemble import Ensemble

# Classes count as separated if errors are this rare, against the baseline's, and the prior gives
# this much of the curvature along the mean weights. That share is a third for separated classes,
# and otherwise falls to zero with more rows.
_RARE_ERRORS, _PRIOR_CURVATURE = 0.06, 1 / 8


@dataclass(frozen=True, kw_only=True)
class Certified:
    """A predictor, its certificate, and the figures that bounds are computed from."""

    predictor: Predictor
    certificate: Certificate
    tallies: tuple[Tally, ...]
    complexity: Complexity

    @property
    def grouping(self) -> Grouping:
        return self.tallies[0].grouping

    def per_class(self, classes: list[Any]) -> ClassCertificate:
        certificate = self.certificate
        claims = accountant.class_claims(certificate.scheme, self.tallies, self.complexity)
        return ClassCertificate(
            classes=dict(zip(classes, claims, strict=True)),
            delta=certificate.delta,
            unit=certificate.unit,
            assumptions=wording.assumptions(self.grouping),
            subjects=certificate.subjects,
        )


def certify(
    scheme: Scheme,
    reference: Reference,
    inference: Inference,
    data: Dataset,
    device: DeviceChoice,
    rng: np.random.Generator,
    progress: Progress,
) -> Certified:
    progress.begin("Certifying")
    model, draws = inference.model, inference.draws
    panel, log_p = reference.panel_and_density(model, draws.weights)
    complexity = Complexity.of(draws, log_p, inference.health)
    predictor = Predictor(
        Ensemble(model, draws.weights, device), Ensemble(model, panel[None], device), scheme
    )
    losses = row_losses(predictor, *data.bound_rows())
    tallies = tally_bound_rows(losses, data)
    claims = accountant.main_claims(scheme, tallies, complexity)

    # No bound rests on the rest.
    evidence, shares = estimate_evidence(inference, log_p.single, rng), class_shares(data)
    baseline = float(1 - shares.max())
    is_separated = _is_separated(inference.whitened, claims.vote.empirical, baseline)
    certificate = Certificate(
        stated=claims.stated,
        n_bound=claims.n_bound,
        delta=scheme.delta,
        shares=accountant.shares_of_delta(scheme),
        scheme=scheme,
        complexity=complexity.single,
        kl_reference=evidence.kl_reference,
        kl_prior=evidence.kl_prior,
        log_evidence=evidence.log_evidence,
        n_rows=data.matrix.n_rows,
        n_draws=predictor.draws.size,
        unit=wording.UNITS[data.grouping],
        baseline=baseline,
        commonest_class=str(data.classes[shares.argmax()]),
        sampler=inference.health,
        assumptions=wording.assumptions(data.grouping),
        notices=(*data.notices, wording.SEPARATED) if is_separated else data.notices,
        any_mix=accountant.any_mix_claims(scheme, tallies, complexity),
        subjects=data.subjects,
        drift=find_drift(data, losses[scheme.default_rule]),
    )
    return Certified(
        predictor=predictor, certificate=certificate, tallies=tallies, complexity=complexity
    )


def _is_separated(whitened: WhitenedDensity, error: float, baseline: float) -> bool:
    q, prior = whitened.q, whitened.density.prior
    if prior is None or not error < _RARE_ERRORS * baseline:
        return False
    curvature = np.sum(q.whiten(np.zeros_like(q.mean)) ** 2)
    return bool(np.sum((q.mean / prior.sds) ** 2) > _PRIOR_CURVATURE * curvature)
