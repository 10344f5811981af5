"""The coefficient table, and the bounds side by side."""

from typing import Any

import numpy as np
import pandas as pd

from bayespac.certificate.certify import Certified
from bayespac.certificate.comparison import compare
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.settings import INTERVAL
from bayespac.model.posterior import clearest_first
from bayespac.text.document import Block, Details, Grid, Paragraph, to_html, to_text
from bayespac.text.rounding import rounded_up
from bayespac.text.spelling import counted

_MOST_IN_OVERVIEW = 20


class Captioned(pd.DataFrame):
    """A data frame that displays with the sentence in `attrs["caption"]`."""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{to_text(self._caption())}"

    def _repr_html_(self) -> str:
        table = super()._repr_html_() or ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>{to_html(self._caption())}'

    def _caption(self) -> list[Block]:
        return [Paragraph(self.attrs.get("caption", ""))]


def tails(prob: float) -> tuple[float, float]:
    """Return the quantile levels of an equal-tailed interval."""
    if not 0 < prob < 1:
        raise ValueError(f"Got prob={prob}, but it must lie in (0, 1). For 90%, pass prob=0.9.")
    return (1 - prob) / 2, (1 + prob) / 2


def summary(fitted: Fitted, prob: float) -> pd.DataFrame:
    draws = fitted.posterior.quantities()
    pooled = draws.reshape(-1, draws.shape[2])
    lower, upper = np.quantile(pooled, tails(prob), axis=0)
    columns: dict[str, Any] = {"mean": pooled.mean(0), "sd": pooled.std(0)}
    columns |= {"lower": lower, "upper": upper}
    caption = f"Posterior means, with {100 * prob:g}% equal-tailed intervals."
    if not fitted.coefficients:
        names = fitted.posterior.names()
        table = Captioned(columns | fitted.mixing._asdict(), index=pd.Index(names, name="name"))
        table.attrs["caption"] = caption
        return table

    labels, baselines = fitted.posterior.labels(), fitted.posterior.baseline_levels
    names = [index[-1] if variable == "coef" else "(intercept)" for variable, index in labels]
    with np.errstate(over="ignore"):
        columns |= {"odds_ratio": np.exp(columns["mean"]), **fitted.mixing._asdict()}
    if baselines:
        columns["against"] = [baselines.get(name, "") for name in names]
    first, second, *others = map(str, fitted.classes)
    rows = pd.Index(names, name="name")
    if others:
        rows = pd.MultiIndex.from_arrays([[i[0] for _, i in labels], rows], names=["class", "name"])
    by_class = pd.factorize(rows.get_level_values(0))[0] if others else np.zeros(len(rows))
    table = Captioned(pd.DataFrame(columns, index=rows).iloc[np.argsort(by_class, kind="stable")])
    table.attrs["caption"] = (
        f"Log-odds of {'each class' if others else repr(second)} against {first!r}, for one unit "
        f"of a number, one day of a date, or a level against its column's baseline. {caption}"
    )
    return table


def summary_blocks(table: pd.DataFrame, most: int | None = None) -> list[Block]:
    """Lay out a summary for reading: all rows, or the `most` that are furthest from zero."""
    caption = table.attrs["caption"]
    if most is not None and len(table) > most:
        caption += f" These are the {most} of {len(table):,} that are most sds away from zero."
        clearest = clearest_first(table["mean"].to_numpy(), table["sd"].to_numpy())
        table = table.iloc[np.sort(clearest[:most])]
    shown = table.index.to_frame(index=False).astype(str)
    if "against" in table:
        shown["name"] = list(map(_with_baseline, shown["name"], table["against"]))
    for column in ("mean", "lower", "upper"):
        shown[column] = [_figure(value) for value in table[column]]
    if "odds_ratio" in table:
        shown["odds ratio"] = [_odds_ratio(value) for value in table["odds_ratio"]]
    shown["R-hat"] = [f"{value:.3f}" for value in table["r_hat"]]
    shown["ESS"] = [f"{value:,.0f}" for value in np.minimum(table["ess_bulk"], table["ess_tail"])]
    align = ("l" * table.index.nlevels).ljust(shown.shape[1], "r")
    return [Paragraph(caption), Grid(list(shown.columns), shown.to_numpy().tolist(), align)]


def overview(fitted: Fitted, title: str) -> list[Block]:
    """Describe a fitted estimator: its data, its certificate and its clearest coefficients."""
    shape = (
        f"{title}, fitted to {fitted.certificate.n_rows:,} rows, "
        f"{counted(len(fitted.encoder.used_columns), 'column')} and {len(fitted.classes)} classes."
    )
    coefficients = Details(
        "Coefficients", summary_blocks(summary(fitted, INTERVAL), _MOST_IN_OVERVIEW)
    )
    return [Paragraph(shape), *fitted.certificate.blocks(), coefficients]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def _odds_ratio(value: float) -> str:
    """A unit that is large for its column makes the ratio too extreme to mean anything."""
    return "< 0.001" if value < 1e-3 else "> 1,000" if value > 1e3 else _figure(value)


def _with_baseline(name: str, baseline: str) -> str:
    """Turn sex[F] and sex[M] into sex[F] vs M."""
    if not baseline:
        return name
    shared = max(
        i for i, c in enumerate(baseline) if c == "[" and name.startswith(baseline[: i + 1])
    )
    return f"{name} vs {baseline[shared + 1 : -1]}"


def compare_bounds(certified: Certified) -> pd.DataFrame:
    scheme = certified.certificate.scheme
    found = compare(scheme, certified.tallies, certified.complexity)
    table = Captioned([row._replace(bound=rounded_up(row.bound)) for row in found])
    table.attrs["caption"] = (
        f"Each bound spends the full δ = {scheme.delta:g} and holds on its own. Picking the least "
        "of them is not itself a guarantee: quote the certificate."
    )
    return table
