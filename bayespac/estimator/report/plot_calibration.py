"""Predicted probabilities against how often they came true."""

import numpy as np
from scipy.stats import binomtest

from bayespac.estimator.fitted import Fitted
from bayespac.estimator.report.style import GREY, Plot, colour, drawable, new_plot, percent_ticks

_BINS = 10


def plot_calibration(fitted: Fitted, rows: np.ndarray, labels: np.ndarray) -> Plot:
    probabilities = fitted.predictor.probabilities(rows)
    if len(fitted.classes) == 2:
        event = f"'{drawable(fitted.classes[1], 16)}'"
        predicted, came_true = probabilities[:, 1], labels == 1
    else:
        event = "the predicted class"
        predicted, came_true = probabilities.max(1), labels == probabilities.argmax(1)
    bins = np.minimum((predicted * _BINS).astype(int), _BINS - 1)
    filled, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    hits, means = np.bincount(bins[came_true], minlength=len(filled)), np.bincount(bins, predicted)
    means = means / counts
    tests = map(binomtest, hits.tolist(), counts.tolist())
    lower, upper = np.transpose([test.proportion_ci(0.9) for test in tests])

    caption = (
        "Calibrated probabilities lie on the diagonal. Lines are 90% Clopper-Pearson intervals, "
        "which take the rows to be independent. The certificate does not cover calibration."
    )
    with new_plot(f"Calibration on {len(labels):,} rows", caption, 4.2) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
        axes.axline((0, 0), (1, 1), color=GREY, linestyle=":", linewidth=1.2)
        axes.vlines(means, lower, upper, colour(0), linewidth=1.2)
        axes.scatter(means, hits / counts, 30, colour(0), zorder=3)
        axes.set(ylabel=f"share that were {event}", xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(percent_ticks())
        axes.grid()
        bars = below.bar((filled + 0.5) / _BINS, counts, 0.94 / _BINS, color=colour(0), alpha=0.3)
        below.bar_label(bars, [f"{count:,}" for count in counts], size=8.5)
        below.set(xlabel=f"probability of {event}", ylabel="rows", yticks=[])
        below.set_ylim(0, 1.35 * counts.max())
        below.xaxis.set_major_formatter(percent_ticks())
    return figure
