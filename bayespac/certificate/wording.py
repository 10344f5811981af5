"""The certificate in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bayespac.text.document import Block, Bullets, Details, Grid, Heading, Paragraph
from bayespac.text.rounding import confidence, percent, percent_up

if TYPE_CHECKING:
    from bayespac.certificate.certificates import Certificate, ClassCertificate
    from bayespac.certificate.claims import ClaimSpec
    from bayespac.data.options import Grouping
    from bayespac.inference.health import Estimate

UNITS: dict[Grouping, str] = {"rows": "rows", "column": "groups", "copies": "distinct rows"}
SEPARATED = "The classes are separated, or nearly, so the prior sets the size of the weights."


def loss(spec: ClaimSpec, grouping: Grouping) -> str:
    named = f"{spec.loss} within the class" if spec.population.kind == "class" else spec.loss
    return f"{named}, averaged within a group" if grouping == "column" else named


def in_worst_class(loss: str) -> str:
    return loss.replace("the class", "the worst class")


def assumptions(grouping: Grouping) -> tuple[str, ...]:
    independence = (
        f"the {UNITS[grouping]} are independent draws from the population to be predicted (not "
        "that the model is right, or that the chains have mixed)"
    )
    if grouping == "column":
        independence += "; the error of a group is the mean over its rows"
    return (
        independence,
        "the columns, model, settings and seed were not chosen by looking at these rows",
        "no preprocessing was fitted on these same rows, such as scaling, imputing, selecting "
        "columns or target encoding in a Pipeline",
        "the schema counts as known beforehand, though it is read from all rows: the classes, "
        "each column's kind and notation, the columns left out, and which rows are copies",
        "arithmetic and random numbers are ideal",
    )


def certificate(cert: Certificate) -> list[Block]:
    """Return all of it but the notices."""
    return [
        Heading("PAC-Bayes certificate"),
        *bounds(cert),
        Bullets("It assumes that:", cert.assumptions),
        sampler(cert),
        Details("KL, evidence and shares of δ", details(cert)),
    ]


def bounds(cert: Certificate) -> list[Block]:
    rules = {
        "vote": f"majority of {cert.n_draws:,} posterior draws",
        "guarded": f"the vote, unless the reference is over {100 * cert.scheme.guard:g}% sure",
        "gibbs": "one of those draws, picked at random for each row",
    }
    rules[cert.headline.predictor] += " (the default)"
    rows = [
        (claim.predictor, percent_up(claim.bound), percent(claim.empirical), rules[claim.predictor])
        for claim in cert.claims()
    ]
    return [
        Paragraph(
            f"With {confidence(cert.delta)} confidence, the error on {population(cert)} is at most "
            f"{percent_up(cert.headline.bound)} for the default rule"
            + (f". {drift(cert)} Without drift," if cert.drift else ", and")
            + " these all hold together:"
        ),
        Grid(("Rule", "Error at most", "Error seen", "How it predicts"), rows, "lRrl"),
        Paragraph(
            f"The error seen is on the {cert.n_bound:,} {cert.unit} kept for the bound; the "
            f"posterior uses all {cert.n_rows:,} rows. {_against_baseline(cert)}"
        ),
        *_any_mix(cert),
    ]


def sampler(cert: Certificate) -> Block:
    return Paragraph(f"Sampler: {cert.sampler}.")


def details(cert: Certificate) -> list[Block]:
    shares = ", ".join(f"{name} {share:.3g}" for name, share in cert.shares.items())
    figures = [
        ("KL(Q||P)", f"{_nats(cert.kl_reference)} from the reference P to the posterior Q"),
        ("Complexity", f"{cert.complexity:.1f} nats, which the bounds pay"),
        ("KL(Q||prior)", _nats(cert.kl_prior)),
        ("Log evidence", _nats(cert.log_evidence)),
    ]
    return [Grid((), figures, "ll"), Paragraph(f"Shares of δ = {cert.delta:g}: {shares}.")]


def notices(cert: Certificate) -> Block:
    return Bullets("Notices:", cert.notices)


def class_certificate(cert: ClassCertificate) -> list[Block]:
    assumed = Bullets("It assumes that:", cert.assumptions)
    return [Heading("Per-class certificate"), *class_bounds(cert), assumed]


def class_bounds(cert: ClassCertificate) -> list[Block]:
    rows = [
        (
            str(label),
            f"{claims.n_bound:,}",
            *(
                percent_up(claim.bound)
                + (f" ({percent(claim.empirical)})" if claims.n_bound else "")
                for claim in claims.claims()
            ),
        )
        for label, claims in cert.classes.items()
    ]
    return [
        Paragraph(
            f"With {confidence(cert.delta)} confidence, each rule misses at most this share of "
            f"each class in {population(cert)} (the share seen is in brackets). These all hold "
            f"together, on a δ = {cert.delta:g} of their own, apart from the main certificate's."
        ),
        Grid(("Class", f"Bound {cert.unit}", "vote", "guarded", "gibbs"), rows, "lrrrr"),
    ]


def population(cert: Certificate | ClassCertificate) -> str:
    """Say what the bounds are about."""
    if not cert.subjects:
        return f"new {cert.unit}"
    return f"new {cert.unit} of these same subjects ({', '.join(map(repr, cert.subjects))})"


def drift(cert: Certificate) -> str:
    """Warn of drift, if there is any."""
    if not cert.drift:
        return ""
    column, errors = cert.drift.column, cert.drift.errors
    along = "from its first rows to its last" if column is None else f"along {column!r}"
    unless = "If that is their order in time, later" if column is None else "Later"
    return (
        f"But the table drifts: {along}, the error seen varies between {percent(min(errors))} and "
        f"{percent(max(errors))}, and is {percent(errors[-1])} in the latest part. {unless} rows "
        "may not keep to the bounds."
    )


def _any_mix(cert: Certificate) -> list[Block]:
    if not cert.any_mix:
        return []
    bounds = ", ".join(f"{c.predictor} {percent_up(c.bound)}" for c in cert.any_mix.claims())
    return [
        Paragraph(
            "These bounds are for this table's mix of classes. For any mix, as when cases and "
            f"controls were sampled apart, the error is at most: {bounds}. That is a separate "
            f"claim, with {confidence(cert.delta)} confidence of its own."
        )
    ]


def _against_baseline(cert: Certificate) -> str:
    baseline = (
        f"Always answering the commonest class, {cert.commonest_class!r}, errs on "
        f"{percent(cert.baseline)}."
    )
    weak = [claim.predictor for claim in cert.claims() if claim.bound >= cert.baseline]
    if len(weak) == len(cert.claims()):
        return f"{baseline} The certificate does not beat that, so it is uninformative."
    return f"{baseline} The bound does not beat that for {' or '.join(weak)}." if weak else baseline


def _nats(estimate: Estimate) -> str:
    if not math.isfinite(estimate.value):
        return "undefined"
    return f"{estimate.value:,.2f} ± {estimate.se:.2f} nats"
