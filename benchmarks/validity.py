"""Count how often the whole certificate is wrong, on populations whose risks are known exactly.

Each population is a finite list of equally likely rows or groups. Exits non-zero if a count is
significantly above δ, or if planted faults are not caught: certificates that ignore the
complexity, and fits that are misled about which rows are independent.
"""

import argparse
import logging
import multiprocessing
import sys
import warnings
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tables
from scipy.stats import binom

DELTAS = (0.05, 0.5)
UNITS = 8192
SIGNIFICANCE = 0.01


class Population(NamedTuple):
    columns: int
    strength: float  # of the signal
    sample_size: int = 200
    offset: float = 0.0
    is_curved: bool = False
    is_sorted: bool = False
    has_groups: bool = False
    zeros: float = 0.0  # the share of rows that are all zero, with a coin for a label
    copies: tuple[int, int] = (1, 1)  # how often a sampled row of each class is repeated
    names_subjects: bool = False  # groups are only named by a column, not by an option
    n_subjects: int = 0  # all rows come from so many subjects, which are a declared category
    settings: tuple[tuple[str, Any], ...] = ()


def probit(X: Any, y: Any = None) -> None:
    import numpyro
    import numpyro.distributions as dist
    from jax.scipy.special import log_ndtr

    scale = numpyro.sample("scale", dist.LogNormal(0, 0.5))
    z = X @ numpyro.sample("w", dist.Normal(0, 1).expand([X.shape[1]]).to_event(1)) * scale
    numpyro.sample("y", dist.Bernoulli(logits=log_ndtr(z) - log_ndtr(-z)), obs=y)


POPULATIONS = {
    "noise": Population(5, 0.0),
    "separable": Population(2, 1e9),
    "wrong model": Population(2, 3.0, is_curved=True),
    "more columns than rows": Population(40, 0.5, sample_size=30),
    "rare class": Population(3, 1.0, offset=-3.5),
    "sorted by class": Population(2, 0.5, is_sorted=True),
    "groups": Population(4, 1.0, 40, has_groups=True, settings=(("group_column", -1),)),
    "chains cut short": Population(14, 0.3, 60, settings=(("chains", 2), ("draws", 2))),
    "no prior rows": Population(8, 0.3, 60, settings=(("prior_fraction", 0),)),
    "point mass": Population(2, 1e9, zeros=0.4),
    "copied rows": Population(14, 0.3, 24, copies=(10, 10)),
    "oversampled class": Population(14, 0.3, 100, offset=-2.0, copies=(1, 8)),
    "new subjects": Population(14, 0.3, 40, has_groups=True, names_subjects=True),
    "same subjects": Population(2, 1.0, n_subjects=10),
    "a user's model": Population(8, 0.5, 60, settings=(("model", probit), ("draws", 64))),
}
MISLED = {
    "point mass, told to group": POPULATIONS["point mass"]._replace(
        settings=(("copies", "grouped"),)
    ),
    "copied rows, told not to": POPULATIONS["copied rows"]._replace(
        settings=(("copies", "independent"),)
    ),
}


@cache
def members(population: Population) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return every row of the population, its label and its unit."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(UNITS, population.columns))
    signal = X[:, 0] * X[:, 1] + X[:, 0] / 2 if population.is_curved else X[:, :2].sum(1)
    y = population.strength * signal + population.offset + rng.logistic(size=UNITS) > 0
    if population.zeros:
        is_zero = rng.random(UNITS) < population.zeros
        X[is_zero], y[is_zero] = 0.0, rng.random(is_zero.sum()) < 0.5
    if population.n_subjects:
        subjects = rng.integers(population.n_subjects, size=UNITS)
        X, y = np.column_stack([X, subjects]), y ^ (subjects % 3 == 0) | (subjects == 1)
    if not population.has_groups:
        return X, y, np.arange(UNITS)
    units = np.repeat(np.arange(UNITS // 4), rng.integers(1, 9, UNITS // 4))
    return X[units] + rng.normal(0, 0.2, (len(units), X.shape[1])), y[units], units


def as_table(population: Population, X: np.ndarray, units: np.ndarray) -> Any:
    if population.n_subjects:
        return pd.DataFrame(X[:, :-1]).add_prefix("x").assign(patient=pd.Categorical(X[:, -1]))
    if population.names_subjects:
        return pd.DataFrame(X).add_prefix("x").assign(patient=units)
    return np.column_stack([X, units]) if population.has_groups else X


def fit(X: Any, y: np.ndarray, settings: dict[str, Any]) -> Any:
    """Fit as a user would who follows the errors' advice, or return None if it is refused."""
    from bayespac import BayesPACClassifier

    try:
        return BayesPACClassifier(**settings).fit(X, y)._fitted
    except ValueError as error:
        if "group_column='patient'" in str(error):
            return fit(X, y, settings | {"group_column": "patient"})
        if "copies=" in str(error) or "only one class" in str(error):
            return None
        raise


def trial(task: tuple[Population, int]) -> list[bool]:
    """Fit one sample. Say if a bound fails: at each δ, then with no complexity. Last: refused."""
    from bayespac.certificate.accountant import account
    from bayespac.certificate.losses import row_losses
    from bayespac.certificate.tally import mean_losses

    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    population, seed = task
    X, y, units = members(population)
    drawn = np.random.default_rng(seed).integers(units.max() + 1, size=population.sample_size)
    parts = [np.arange(*np.searchsorted(units, [unit, unit + 1])) for unit in drawn]
    rows, names = np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
    rows = rows[np.argsort(y[rows], kind="stable")] if population.is_sorted else rows
    rows = np.repeat(rows, np.take(population.copies, y[rows]))
    fitted = fit(as_table(population, X[rows], names), y[rows], dict(population.settings))
    if fitted is None:
        return [False] * 2 * len(DELTAS) + [True]
    everyone = as_table(population, X, units)
    encoded = fitted.encoder.transform(everyone)[0]
    truth = mean_losses(row_losses(fitted.predictor, encoded, y.astype(int)), units)
    # δ affects nothing before the accountant, so one fit serves every δ.
    certified = fitted.certified
    scheme, tallies, paid = certified.certificate.scheme, certified.tallies, certified.complexity
    return [
        any(
            claim.bound < truth[claim.predictor]
            for claim in account(replace(scheme, delta=delta), tallies, complexity)
        )
        for complexity in (paid, replace(paid, single=0.0, paired=0.0))
        for delta in DELTAS
    ] + [False]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    samples = parser.parse_args().samples
    limits = binom.isf(SIGNIFICANCE, samples, DELTAS)
    tables.print_header(
        "Population",
        *(f"δ = {d}{note}" for note in ("", ", no complexity") for d in DELTAS),
        "Refused",
    )
    counts = {}
    with multiprocessing.get_context("spawn").Pool() as pool:
        for name, population in (POPULATIONS | MISLED).items():
            tasks = [(population, seed) for seed in range(samples)]
            *failures, refused = np.sum(pool.map(trial, tasks, chunksize=20), axis=0)
            counts[name] = np.reshape(failures, (2, len(DELTAS)))
            tables.print_row(name, *failures, refused)
    tables.print_row("Significant above", *map(int, np.tile(limits, 2)), "")
    honest, careless = np.stack([counts[name] > limits for name in POPULATIONS], axis=1)
    are_caught = careless.any(0).all() and all((counts[name][0] > limits).all() for name in MISLED)
    return int(honest.any() or not are_caught)


if __name__ == "__main__":
    sys.exit(main())
