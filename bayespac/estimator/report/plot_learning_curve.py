"""Bounds and test errors against the number of rows."""

from matplotlib.lines import Line2D

from bayespac.certificate.claims import RULES
from bayespac.estimator.report.learning_curve import Curve
from bayespac.estimator.report.style import GREY, INK, RULE_COLOURS, Plot, new_plot, percent_ticks
from bayespac.text.rounding import confidence


def plot_learning_curve(curve: Curve) -> Plot:
    sizes, last = [point.size for point in curve.points], curve.points[-1]
    caption = (
        f"Each size is a separate fit, whose bounds hold with {confidence(last.certificate.delta)} "
        "confidence. The sizes do not hold together, and picking one by its bound voids the "
        f"guarantee. The test error is an estimate from {curve.n_test:,} held-out {curve.unit}."
    )
    with new_plot("Learning curve", caption, 3.7) as figure:
        axes = figure.subplots()
        for rule in RULES:
            bounds = [point.certificate.claim(rule).bound for point in curve.points]
            errors = [point.test_losses[rule] for point in curve.points]
            colour = RULE_COLOURS[rule]
            axes.plot(sizes, bounds, "o-", color=colour, markersize=4.5, label=f"{rule} bound")
            axes.plot(sizes, errors, ".--", color=colour, linewidth=1, label=f"{rule} test error")
        guess = axes.axhline(last.certificate.baseline, color=INK, linestyle=":", linewidth=1.2)
        handles = [
            *(Line2D([], [], color=RULE_COLOURS[rule], linewidth=6) for rule in RULES),
            Line2D([], [], color=GREY, marker="o", markersize=4.5),
            Line2D([], [], color=GREY, marker=".", linestyle="--", linewidth=1),
            guess,
        ]
        names = [*RULES, "bound", "test error", "commonest\nclass"]
        axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set(xscale="log", xlabel=f"{curve.unit} fitted", ylabel="error", ylim=(0, None))
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(percent_ticks())
        axes.grid(axis="y")
    return figure
