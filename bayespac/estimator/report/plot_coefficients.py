"""Posterior means and intervals of the clearest weights."""

from numbers import Integral

import numpy as np

from bayespac.estimator.fitted import Fitted
from bayespac.estimator.report.style import GREY, Plot, colour, drawable, new_plot
from bayespac.estimator.report.tables import tails

_MOST_LINES = 500


def plot_coefficients(fitted: Fitted, prob: float, most: int) -> Plot:
    levels = tails(prob)
    if not (isinstance(most, Integral) and 1 <= most <= _MOST_LINES):
        raise ValueError(f"Got most={most!r}, but it must be a whole number, 1 to {_MOST_LINES}.")
    posterior, are_coefficients = fitted.posterior, fitted.coefficients is not None
    labels, draws = posterior.labels(), posterior.quantities()
    eligible = [j for j in posterior.clearest() if labels[j][0] == "coef" or not are_coefficients]
    chosen = sorted(eligible[:most])
    labels, draws = [labels[j] for j in chosen], draws[..., chosen]
    caption = f"Posterior means with 50% and {100 * prob:g}% equal-tailed intervals."
    if len(chosen) < len(eligible):
        caption += f" These are the {most} of {len(eligible):,} that are most sds away from zero."

    if are_coefficients:
        # In the user's units, one column measured in millimetres would dwarf all others.
        scales = {feature.name: feature.scale for feature in fitted.encoder.features}
        draws = draws * [scales[index[-1]] for _, index in labels]
        groups = [index[:-1] for _, index in labels]
        names = [
            ": ".join([*(drawable(c, 14) for c in i[:-1]), drawable(i[-1])]) for _, i in labels
        ]
        first, second, *others = (f"'{drawable(label, 14)}'" for label in fitted.classes)
        title = f"Coefficients for {'each class' if others else second} against {first}"
        axis = "change in log-odds"
        step = "sd" if fitted.settings.prior_fraction else "unit"
        caption += (
            f" Each is the effect of one {step} of a number, of 1 against 0 in a 0/1 column, or of "
            "a level against its column's baseline."
        )
    else:
        groups, title, axis = [(site,) for site, _ in labels], "Parameters", "value"
        names = [drawable(name, 44) for name in np.array(posterior.names(), object)[chosen]]

    means = draws.mean((0, 1))
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    order = np.lexsort((-means, [numbers[group] for group in groups]))
    colours, places = [colour(numbers[groups[j]]) for j in order], np.arange(len(order))
    with new_plot(title, caption, 0.8 + 0.21 * len(order)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=GREY, linewidth=0.8)
        for ends, width in ((levels, 1.2), (tails(0.5), 3.5)):
            lower, upper = np.quantile(draws[..., order], ends, axis=(0, 1))
            axes.hlines(places, lower, upper, colours, linewidth=width)
        axes.scatter(means[order], places, 26, "white", edgecolors=colours, zorder=3)
        axes.set_yticks(places, [names[j] for j in order])
        axes.set(xlabel=axis, ylim=(len(order) - 0.3, -0.7))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y")
    return figure
