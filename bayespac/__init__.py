"""Bayesian classification with a PAC-Bayes certificate on its error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayespac.certificate.certificates import Certificate, ClassCertificate
    from bayespac.certificate.claims import Claim
    from bayespac.certificate.losses import Risks
    from bayespac.certificate.scheme import Scheme
    from bayespac.estimator.classifier import BayesPACClassifier, load
    from bayespac.estimator.verify import Verification
    from bayespac.inference.health import SamplerHealth
    from bayespac.model.layout import Layout

__version__ = "0.1.0"
__all__ = [
    "BayesPACClassifier",
    "Certificate",
    "Claim",
    "ClassCertificate",
    "Layout",
    "Risks",
    "SamplerHealth",
    "Scheme",
    "Verification",
    "load",
]

# Imported on first use, so that the command's help, `bounds` and `theory` start without JAX.
_HOMES = {
    "BayesPACClassifier": "estimator.classifier",
    "Certificate": "certificate.certificates",
    "Claim": "certificate.claims",
    "ClassCertificate": "certificate.certificates",
    "Layout": "model.layout",
    "Risks": "certificate.losses",
    "SamplerHealth": "inference.health",
    "Scheme": "certificate.scheme",
    "Verification": "estimator.verify",
    "load": "estimator.classifier",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"bayespac.{_HOMES[name]}"), name)
    if name in ("bounds", "theory"):
        return import_module(f"bayespac.{name}")
    raise AttributeError(f"module 'bayespac' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "bounds", "theory"]
