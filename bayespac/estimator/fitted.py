"""Everything that a fit leaves behind. It holds no training row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayespac.certificate import Certificate, ClassCertificate
from bayespac.certificate.accountant import Ledger
from bayespac.data.columns.labels import encode_labels
from bayespac.data.encoder.encoder import Encoder
from bayespac.estimator.settings import Settings
from bayespac.model.ensemble import Ensemble
from bayespac.model.posterior import Posterior


@dataclass(frozen=True, kw_only=True)
class Fitted:
    settings: Settings
    encoder: Encoder
    classes: np.ndarray
    class_order: tuple[int, ...]  # indices of `classes`, in the order that a user's model has them
    target: str | None  # the name of the labels' column
    fingerprint: str
    draws: Ensemble  # those that predict and are certified
    panel: Ensemble  # draws from the reference, for the guarded rule
    posterior: Posterior
    baseline_levels: dict[str, str]  # what each level's coefficient is measured against
    ledger: Ledger
    certificate: Certificate

    def read_labels(self, y: Any, n_rows: int, allow_unknown: bool = False) -> np.ndarray:
        """Read labels as the fit did. Rows that it would skip get UNLABELLED."""
        missing = self.settings.missing_in(self.target or "y")
        skips = self.settings.unlabelled == "skip"
        return encode_labels(y, self.classes, n_rows, missing, skips, allow_unknown)

    def class_certificate(self) -> ClassCertificate:
        return ClassCertificate(
            classes=dict(zip(self.classes.tolist(), self.ledger.class_claims(), strict=True)),
            delta=self.ledger.delta,
            unit=self.certificate.unit,
            assumptions=self.ledger.assumptions(),
            subjects=self.certificate.subjects,
        )
