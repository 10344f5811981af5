"""Claims and their shares of δ, as plain data that can display itself."""

from bayespac.certificate.claims import (
    ATTEMPT_SHARES,
    RULES,
    Certificate,
    Claim,
    Claims,
    ClassCertificate,
    Drift,
    Rule,
)

__all__ = [
    "ATTEMPT_SHARES",
    "RULES",
    "Certificate",
    "Claim",
    "Claims",
    "ClassCertificate",
    "Drift",
    "Rule",
]
