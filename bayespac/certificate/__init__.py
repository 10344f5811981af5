"""From draws to claims. docs/certificate.md has the proofs."""
