"""Bayesian classification with a PAC-Bayes certificate on its error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayespac.certificate import Certificate, ClassCertificate
    from bayespac.estimator.classifier import BayesPACClassifier, load
    from bayespac.model.custom.layout import Layout

__version__ = "0.1.0"
__all__ = ["BayesPACClassifier", "Certificate", "ClassCertificate", "Layout", "load"]

# Imported on first use, so that the command's help, `bounds` and `theory` start without JAX.
_HOMES = {
    "BayesPACClassifier": "estimator.classifier",
    "Certificate": "certificate",
    "ClassCertificate": "certificate",
    "Layout": "model.custom.layout",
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
