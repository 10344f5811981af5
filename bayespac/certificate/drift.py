"""Whether the error changes along the rows or a date. This spends no δ and changes no bound."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from bayespac._runtime.processes import Processes
from bayespac.certificate.certificates import Drift
from bayespac.data.dataset import Dataset
from bayespac.data.groups.copies import examples_of

LEVEL = 0.001  # the chance of a false alarm, over all orderings together
_PARTS = 5
_LOSS_STEPS = 32  # a group's mean loss is rounded to these
_SCREEN = 20  # how far the chi-squared approximation may overstate a p-value
_EXCEEDANCES = 20  # permutations expected to pass the statistic at the level
_SAMPLE_UNITS = 2000


def find_drift(data: Dataset, errors: np.ndarray) -> Drift | None:
    """Compare the bound rows' `errors` between fifths of each ordering, by a permutation test."""
    is_bound = ~data.is_prior
    units = np.unique(data.groups[is_bound], return_inverse=True)[1]
    losses = np.bincount(units, errors) / np.bincount(units)
    steps = np.rint(losses * _LOSS_STEPS).astype(int)
    firsts = np.flatnonzero(is_bound)[examples_of(units)] if len(units) else units
    orderings = list(_orderings(data, firsts))
    found, total = [], data.processes.total
    for column, keys in orderings:
        parts = _fifths(keys, data.processes)
        cells = np.bincount(parts * (_LOSS_STEPS + 1) + steps, minlength=_PARTS * (_LOSS_STEPS + 1))
        table = total(cells).reshape(_PARTS, -1)
        sizes, sums = table.sum(1), total(np.bincount(parts, losses, _PARTS))
        if statistic := _significant(table, LEVEL / len(orderings)):
            means = sums[sizes > 0] / sizes[sizes > 0]
            found.append((column is not None, statistic, Drift(column, tuple(means.tolist()))))
    # A date says more than the order of the rows, which often follows it.
    return max(found, key=lambda entry: entry[:2])[2] if found else None


def _orderings(data: Dataset, rows: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    """Yield what each ordering goes by, and where these rows stand in it."""
    # Within classes, so that a file that is sorted by class does not seem to drift.
    labels = data.y[rows]
    counts = data.processes.stack(np.bincount(labels, minlength=len(data.classes)))
    order, ranks = np.argsort(labels, kind="stable"), np.empty(len(rows))
    ranks[order] = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
    earlier = counts[: data.processes.rank].sum(0)
    yield None, (earlier[labels] + ranks + 0.5) / counts.sum(0)[labels]
    dates = {coding.column for coding in data.encoder.codings if coding.kind == "date"}
    for position, feature in enumerate(data.encoder.features):
        if feature.column in dates and feature.kind == "number":
            yield feature.column, data.X[rows, position]


def _fifths(keys: np.ndarray, processes: Processes) -> np.ndarray:
    stride = max(int(processes.total(len(keys))) // _SAMPLE_UNITS, 1)
    sample = np.sort(processes.joined(keys[::stride].tolist()))
    return np.searchsorted(sample[np.arange(1, _PARTS) * len(sample) // _PARTS], keys, "right")


def _significant(table: np.ndarray, level: float) -> float:
    """Return the statistic of counts by part and loss if it is significant, and else 0."""
    losses = np.flatnonzero(table.any(0))
    table = table[table.any(1)][:, losses]
    if min(table.shape) < 2:
        return 0.0
    sizes, counts = table.sum(1), table.sum(0)
    centred = losses - np.average(losses, weights=counts)
    standard = centred / np.sqrt(np.average(centred**2, weights=counts))

    def statistic(tables: np.ndarray) -> np.ndarray:
        return np.sum((tables @ standard) ** 2 / sizes, axis=-1)

    seen = float(statistic(table))
    if chdtrc(len(sizes) - 1, seen) > _SCREEN * level:
        return 0.0
    from scipy.stats import random_table

    # Tables with these margins are what permuting the units gives.
    rng, tables = np.random.default_rng(0), random_table(sizes, counts)
    exceedances = 0
    for _ in range(_EXCEEDANCES):
        permuted = statistic(tables.rvs(math.ceil(1 / level), random_state=rng))
        exceedances += int(np.sum(permuted >= seen - 1e-9))
        if exceedances >= _EXCEEDANCES:
            return 0.0
    return seen
