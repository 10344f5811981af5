"""The vote's decision boundary in two columns, with single draws and their disagreement."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D

from bayespac.data.encoder.codings import commonest_levels
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.report.style import (
    GREY,
    INK,
    Plot,
    colour,
    drawable,
    new_plot,
    percent_ticks,
)
from bayespac.text.spelling import find_column, listing, quote

_SIDE, _DRAWS, _MOST_POINTS, _MOST_KEYS = 96, 20, 2000, 16
_CELLS_AT_ONCE = 4_000_000
_MARKERS = "o^sDv"


def plot_boundary(
    fitted: Fitted, rows: np.ndarray, labels: np.ndarray, columns: Sequence[str | int] | None
) -> Plot:
    pair = _pair(fitted, columns)
    features = [fitted.encoder.features[j] for j in pair]
    points = rows[:, pair]
    margin = 0.08 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    grid = np.stack(
        np.meshgrid(*np.linspace(points.min(0) - margin, points.max(0) + margin, _SIDE).T), -1
    )
    shares, by_draw = _survey(fitted, _typical_row(fitted, rows), pair, grid)

    def in_units(values: np.ndarray) -> np.ndarray:
        raw = values * [f.scale for f in features] + [f.centre for f in features]
        return np.moveaxis(raw, -1, 0)

    plane, shown = in_units(grid), np.random.default_rng(0).permutation(len(labels))[:_MOST_POINTS]
    caption = (
        f"The thick line is the boundary of the vote, and the thin ones of {len(by_draw)} draws."
    )
    if len(fitted.encoder.used_columns) > 2:
        caption += (
            " Other columns are held at their mean or commonest level, so a row on the wrong side "
            "of this slice may still be predicted rightly."
        )
    if len(shares) > _MOST_KEYS:
        caption += f" The key lists the first {_MOST_KEYS} classes."
    if len(shown) < len(labels):
        caption += f" The points are a sample of {len(shown):,} of the {len(labels):,} rows."
    with new_plot("Decision boundary and its uncertainty", caption, 4.1) as figure:
        panels = figure.subplot_mosaic(
            "lr;kk", height_ratios=(16, -(-min(len(shares), _MOST_KEYS) // 4))
        )
        left, right, key = (panels[name] for name in "lrk")
        right.sharex(left)
        right.sharey(left)
        right.tick_params(labelleft=False)
        for k, lead in _leads(shares):
            left.contourf(*plane, lead, [0, 2], colors=colour(k), alpha=0.1)
        for scores in by_draw:
            _draw_borders(left, plane, scores, colors=GREY, linewidths=0.5, alpha=0.5)
        handles = _draw_points(left, in_units(points[shown]), labels[shown], fitted.classes)
        levels = np.linspace(0, 0.5, 11)
        beyond: Any = "max" if len(shares) > 2 else "neither"
        shading = right.contourf(*plane, 1 - shares.max(0), levels, cmap="Purples", extend=beyond)
        figure.colorbar(shading, format=percent_ticks(), aspect=30)
        right.plot(*in_units(points[shown]), ".", color=INK, alpha=0.3, markersize=1.5)
        _draw_borders(left, plane, shares, colors=INK, linewidths=1.8, zorder=4)
        left.set(title="The vote and single draws", ylabel=drawable(features[1].name))
        right.set(title="Draws that disagree with the vote")
        for axes in (left, right):
            axes.set_xlabel(drawable(features[0].name))
        dates = {coding.column for coding in fitted.encoder.codings if coding.kind == "date"}
        for axis, feature in zip((left.xaxis, left.yaxis), features, strict=True):
            if feature.column in dates:  # the encoder and matplotlib both count days from 1970
                axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
                axis.set_major_formatter(ConciseDateFormatter(locator))
        key.axis("off")
        key.legend(
            handles=handles[:_MOST_KEYS], loc="center", ncols=4, handletextpad=0
        ).set_in_layout(False)
    return figure


def _pair(fitted: Fitted, columns: Sequence[str | int] | None) -> list[int]:
    """Return the positions of the two features to vary."""
    encoder = fitted.encoder
    numbers = {f.column: j for j, f in enumerate(encoder.features) if f.kind == "number"}
    if len(numbers) < 2:
        raise ValueError(
            f"A boundary needs two columns of numbers or dates, but the model has {len(numbers)}. "
            "Try plot_coefficients()."
        )
    if columns is None:
        if not fitted.coefficients:
            return list(numbers.values())[:2]
        positions = {encoder.features[j].name: j for j in numbers.values()}
        labels = fitted.posterior.labels()
        clearest = (labels[j] for j in fitted.posterior.clearest())
        names = dict.fromkeys(index[-1] for variable, index in clearest if variable == "coef")
        return sorted([positions[name] for name in names if name in positions][:2])

    def position(column: Any) -> int:
        is_place = isinstance(column, Integral) and 0 <= int(column) < len(encoder.columns)
        name = encoder.columns[column] if is_place else find_column(encoder.columns, str(column))
        if name not in numbers:
            raise ValueError(
                f"Column {quote(name)} is not one of the model's numbers or dates. Choose from "
                f"{listing(list(numbers))}."
            )
        return numbers[name]

    pair = [] if np.isscalar(columns) else list(map(position, columns))
    if not len(pair) == len(set(pair)) == 2:
        raise ValueError(f"Got columns={columns!r}, but it must name two different columns.")
    return pair


def _typical_row(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
    """Return a row with each number at its mean and each category at its commonest level."""
    means, features = rows.mean(0), fitted.encoder.features
    row = np.where([feature.kind == "number" for feature in features], means, 0.0)
    row[list(commonest_levels(features, means).values())] = 1.0
    return row


def _survey(
    fitted: Fitted, typical: np.ndarray, pair: list[int], grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return vote shares, shaped (class, y, x), and some draws' scores, (draw, class, y, x)."""
    draws = fitted.predictor.draws
    weights = draws.weights.reshape(draws.size, -1)[:: -(-draws.size // _DRAWS)]
    few = replace(draws, weights=weights[None])
    votes, scores = [], []
    pieces = 1 + _SIDE**2 * len(typical) // _CELLS_AT_ONCE
    for points in np.array_split(grid.reshape(-1, 2), pieces):
        rows = np.tile(typical, (len(points), 1))
        rows[:, pair] = points
        votes.append(draws.votes(rows))
        scores.append(few.log_probabilities(rows)[:, :, 0])
    shares = np.concatenate(votes).T.reshape(-1, _SIDE, _SIDE) / draws.size
    return shares, np.concatenate(scores).T.reshape(few.size, -1, _SIDE, _SIDE)


def _leads(scores: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Return each class that wins somewhere, with its score less that of its best rival."""
    second, best = np.sort(scores, axis=0)[-2:]
    winners = np.unique(scores.argmax(0))
    return [(k, scores[k] - np.where(scores[k] == best, second, best)) for k in winners]


def _draw_borders(axes: Axes, plane: np.ndarray, scores: np.ndarray, **style: Any) -> None:
    for _, lead in _leads(scores)[1:]:  # the others' borders include the first's
        axes.contour(*plane, lead, [0], **style)


def _draw_points(
    axes: Axes, points: np.ndarray, labels: np.ndarray, classes: np.ndarray
) -> list[Line2D]:
    return [
        axes.plot(
            *points[:, labels == k],
            _MARKERS[k % len(_MARKERS)],
            color=colour(k),
            markersize=4 if len(labels) < 600 else 2.8,
            markeredgewidth=0,
            alpha=0.8,
            label=f" {drawable(name, 18)}",  # a legend skips labels that start with an underscore
        )[0]
        for k, name in enumerate(classes)
    ]
