"""Each rule's bound, beside the error seen and the error of guessing."""

from bayespac.certificate.certificates import Certificate
from bayespac.estimator.report.style import (
    GREY,
    INK,
    RULE_COLOURS,
    Plot,
    drawable,
    new_plot,
    percent_ticks,
)
from bayespac.text.rounding import confidence, percent, percent_up


def plot_certificate(cert: Certificate) -> Plot:
    title = f"Error on new {cert.unit}, with {confidence(cert.delta)} confidence"
    caption = (
        f"The three bounds hold together, if the {cert.unit} are independent draws from the "
        "population to be predicted and nothing was chosen by looking at them. The error seen is "
        f"on the {cert.n_bound:,} {cert.unit} kept for the bound."
    )
    claims = cert.claims()
    with new_plot(title, caption, 2.3) as figure:
        axes = figure.subplots()
        for place, claim in enumerate(claims):
            colour = RULE_COLOURS[claim.predictor]
            axes.barh(place, claim.bound, 0.56, color=colour, alpha=0.25)
            axes.barh(place, claim.empirical, 0.22, color=colour)
            axes.vlines(claim.bound, place - 0.28, place + 0.28, colour, linewidth=2.5)
            bound = axes.annotate(
                f"at most {percent_up(claim.bound)}",
                (claim.bound, place),
                (6, 1),
                textcoords="offset points",
                weight="bold",
                bbox={"color": "white", "pad": 0.5},
            )
            axes.annotate(
                f"seen {percent(claim.empirical)}",
                (0, 0),
                (0, -2),
                xycoords=bound,
                textcoords="offset points",
                va="top",
                color=GREY,
                bbox={"color": "white", "pad": 0.5},
            )
        longest = max(claim.bound for claim in claims)
        width = max(1.24 * longest, 1.04 * cert.baseline)
        axes.axvline(cert.baseline, color=INK, linestyle=":", linewidth=1.2)
        side = "right" if cert.baseline > width / 2 else "left"
        guess = f" always answering '{drawable(cert.commonest_class, 16)}': "
        axes.text(cert.baseline, -0.58, f"{guess}{percent(cert.baseline)} ", ha=side)
        names = [c.predictor + "\n(default)" * (c == cert.headline) for c in claims]
        axes.set_yticks(range(len(claims)), names)
        ticks = axes.xaxis.get_major_locator().tick_values(0, width)
        axes.set_xticks([tick for tick in ticks if tick <= 1])
        axes.set(xlim=(0, width), ylim=(len(claims) - 0.5, -0.85))
        axes.xaxis.set_major_formatter(percent_ticks())
        axes.tick_params(axis="y", length=0)
    return figure
