"""One self-contained HTML page for a reviewer. It needs no training row."""

import base64
import platform
from dataclasses import asdict
from importlib.metadata import version

from bayespac import __version__
from bayespac.certificate import wording
from bayespac.certificate.certificates import Certificate
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.report.plot_certificate import plot_certificate
from bayespac.estimator.report.plot_coefficients import plot_coefficients
from bayespac.estimator.report.style import Plot
from bayespac.estimator.report.tables import summary, summary_blocks
from bayespac.estimator.settings import INTERVAL
from bayespac.inference.health import LEAST_ESS, MOST_R_HAT
from bayespac.text.document import (
    Block,
    Bullets,
    Grid,
    Paragraph,
    to_html,
)
from bayespac.text.escaping import escape
from bayespac.text.rounding import confidence, percent_up
from bayespac.text.spelling import counted, listing

_LIBRARIES = ("jax", "numpyro", "numpy", "scipy", "pandas", "scikit-learn")
_COEFFICIENTS_DRAWN, _COEFFICIENTS_LISTED = 20, 200
_TERMS = (
    "A draw is one plausible setting of the model's weights, given the data. The reference is what "
    "was known of the weights without the rows kept for the bound."
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CSS = """
:root { color-scheme: light dark }
body { font: 15px/1.4 system-ui, sans-serif; max-width: 52em; margin: 2.5em auto; padding: 0 1em }
h1 { font-size: 1.7em; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.2em; margin: 1.8em 0 .5em; border-bottom: 2px solid #0072b2; break-after: avoid }
table { font-variant-numeric: tabular-nums }
img { display: block; width: 100%; margin: 1em 0; border-radius: 4px }
pre { background: #8882; padding: .7em 1em; border-radius: 4px; overflow-x: auto }
"""


def page(fitted: Fitted) -> str:
    cert = fitted.certificate
    claims = [*wording.bounds(cert), wording.sampler(cert)]
    notices = Bullets("What the fit noticed, and what it did about it:", cert.notices)
    sections = {
        "The promise": to_html([_promise(cert), *claims, Paragraph(_TERMS)])
        + _picture(plot_certificate(cert), "Each rule's bound and error seen, as in the table"),
        "Assumptions": to_html(_assumptions(cert)),
        "Notices about the data": to_html([notices if cert.notices else Paragraph("None.")]),
        "Each class": to_html(wording.class_bounds(fitted.class_certificate())),
        "What the model learned": _picture(
            plot_coefficients(fitted, INTERVAL, _COEFFICIENTS_DRAWN),
            "Posterior means and intervals of the clearest coefficients",
        )
        + to_html(summary_blocks(summary(fitted, INTERVAL), _COEFFICIENTS_LISTED)),
        "Diagnostics": to_html([*_diagnostics(cert), *wording.details(cert)]),
        "How to verify it": _verification(fitted),
        "Settings and versions": to_html(_provenance(fitted)),
    }
    title = escape(f"Certificate for predicting {fitted.target or 'the label'}")
    body = "".join(f"<section><h2>{h}</h2>{html}</section>\n" for h, html in sections.items())
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_CSS}</style></head>\n"
        f"<body><h1>{title}</h1>{to_html([_subject(fitted)])}\n{body}</body></html>\n"
    )


def _picture(figure: Plot, description: str) -> str:
    data = base64.b64encode(figure.png(dpi=170)).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def _subject(fitted: Fitted) -> Paragraph:
    return Paragraph(
        f"{fitted.model.about.title}, fitted to {fitted.certificate.n_rows:,} rows and "
        f"{counted(len(fitted.encoder.used_columns), 'column')}. The classes are "
        f"{listing(fitted.classes.tolist(), 12)}."
    )


def _promise(cert: Certificate) -> Paragraph:
    population, bound = wording.population(cert), percent_up(cert.headline.bound)
    return Paragraph(
        f"On {population} from the same population, this classifier's average error is at "
        f"most {bound}, unless the sample was unlucky or an assumption below "
        f"is false. The method gives true bounds in at least {confidence(cert.delta)} of fits to "
        f"fresh samples. {wording.drift(cert)}".strip()
    )


def _assumptions(cert: Certificate) -> list[Block]:
    beyond = (
        "a population that differs from the one sampled, or changes over time",
        "any single prediction, subgroup or small batch, whose error can be higher",
        "the predicted probabilities, or the coefficients and their intervals",
        "a fit that was picked from several by its bound",
    )
    return [
        Bullets("The bounds assume that:", cert.assumptions),
        Bullets("They say nothing about:", beyond),
    ]


def _diagnostics(cert: Certificate) -> list[Block]:
    sampler = cert.sampler
    rows = [
        ("R-hat", f"{sampler.r_hat:.3f}", f"{MOST_R_HAT} or less"),
        ("Bulk effective sample size", f"{sampler.ess_bulk:,.0f}", f"{LEAST_ESS:,} or more"),
        ("Tail effective sample size", f"{sampler.ess_tail:,.0f}", f"{LEAST_ESS:,} or more"),
        ("Divergences", f"{sampler.divergences:,}", "none"),
    ]
    verdict = (
        "The sampler passed its checks."
        if sampler.is_good
        else "The sampler FAILED its checks, so do not rely on the coefficients or the KL figures."
    )
    return [
        Paragraph(f"{verdict} The bounds are valid either way."),
        Grid(("Check", "Worst found", "Wanted"), rows, "lrl"),
    ]


def _verification(fitted: Fitted) -> str:
    code = " --model FILE.py:NAME" if fitted.model.about.function else ""
    before = "Ask for the saved model and the table that it was fitted to, and run:"
    after = (
        "It rebuilds the split, counts the errors again and recomputes the three main bounds. "
        "Compare them with this page, which anyone can edit. It takes the complexity from the "
        "model file, so fit again with the settings below to check that too. No program can check "
        "the assumptions."
    )
    command = f"<pre>bayespac verify MODEL DATA{code}</pre>"
    return to_html([Paragraph(before)]) + command + to_html([Paragraph(after)])


def _provenance(fitted: Fitted) -> list[Block]:
    settings, unused = asdict(fitted.settings), fitted.model.about.unused_settings
    shown = [f"{name}={value!r}" for name, value in settings.items() if name not in unused]
    versions = [f"bayespac {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in _LIBRARIES]
    return [
        Paragraph(f"Settings: {', '.join(shown)}."),
        Paragraph(f"Fingerprint of the data: {fitted.fingerprint}."),
        Paragraph(f"This page was written with {', '.join(versions)}."),
    ]
