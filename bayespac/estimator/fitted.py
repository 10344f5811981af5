"""Everything that a fit leaves behind. It holds no training row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayespac.certificate.certificates import Certificate, ClassCertificate
from bayespac.certificate.certify import Certified
from bayespac.certificate.rules import Predictor
from bayespac.data.columns.column import missing_in
from bayespac.data.columns.labels import encode_labels
from bayespac.data.encoder.encoder import Encoder
from bayespac.estimator.settings import Settings
from bayespac.inference.sampling.diagnostics import Mixing, mixing
from bayespac.model.coefficients import Coefficients
from bayespac.model.interface import Model
from bayespac.model.posterior import Posterior


@dataclass(frozen=True, kw_only=True)
class Fitted:
    settings: Settings
    encoder: Encoder
    classes: np.ndarray
    class_order: tuple[int, ...]  # indices of `classes`, in the order that a user's model has them
    target: str | None  # the name of the labels' column
    fingerprint: str
    posterior: Posterior
    certified: Certified

    @property
    def predictor(self) -> Predictor:
        return self.certified.predictor

    @property
    def model(self) -> Model:
        return self.predictor.draws.model

    @property
    def certificate(self) -> Certificate:
        return self.certified.certificate

    @property
    def coefficients(self) -> Coefficients | None:
        """None for a model whose parameters are not log-odds for the features."""
        has_them = self.posterior.kind == "coefficients"
        return Coefficients(self.posterior, self.encoder) if has_them else None

    @cached_property
    def mixing(self) -> Mixing:
        return mixing(self.posterior.quantities())

    def class_certificate(self) -> ClassCertificate:
        return self.certified.per_class(self.classes.tolist())

    def read_labels(self, y: Any, n_rows: int, allow_unknown: bool = False) -> np.ndarray:
        """Read labels as the fit did. Rows that it would skip get UNLABELLED."""
        missing = missing_in(self.settings, self.target or "y")
        skips = self.settings.unlabelled == "skip"
        return encode_labels(y, self.classes, n_rows, missing, skips, allow_unknown)
