"""Mean losses over the independent units of each population. A tally holds no row."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Integer

from bayespac.certificate.claims import ALL, Population
from bayespac.certificate.losses import Losses
from bayespac.data.dataset import Dataset
from bayespac.data.options import Grouping
from bayespac.model.shapes import Labels

type Units = Integer[np.ndarray, " rows"]  # each row's, numbered from 0
type _Sums = Float[np.ndarray, " sums"]  # the number of units, then each loss's sum over them


@dataclass(frozen=True, kw_only=True)
class Tally:
    """The mean of each loss over `count` units, where a unit's loss is the mean over its rows."""

    population: Population
    grouping: Grouping  # what a unit is
    count: int
    means: dict[str, float]


def tally_bound_rows(losses: Losses, data: Dataset) -> tuple[Tally, ...]:
    """Tally all bound rows, and those of each class.

    If copies were grouped on a guess, further tallies count every row, in case it was wrong.
    """
    y = data.y[~data.is_prior]
    readings: dict[Grouping, Units] = {data.grouping: data.groups[~data.is_prior]}
    if data.is_grouping_guessed:
        readings["rows"] = np.arange(len(y))
    populations = [ALL, *(Population("class", index) for index in range(len(data.classes)))]
    keys = [(population, grouping) for grouping in readings for population in populations]
    own = [_sums(losses, readings[grouping], _members(group, y)) for group, grouping in keys]
    totals = data.processes.total(np.array(own))
    return tuple(
        Tally(
            population=population, grouping=grouping, count=int(sums[0]), means=_means(losses, sums)
        )
        for (population, grouping), sums in zip(keys, totals, strict=True)
    )


def mean_losses(losses: Losses, units: Units) -> dict[str, float]:
    return _means(losses, _sums(losses, units, slice(None)))


def class_shares(data: Dataset) -> Float[np.ndarray, " classes"]:
    """Return each class's share of all units."""
    own = np.bincount(data.y, _unit_weights(data.groups)[0], len(data.classes))
    totals = data.processes.total(own)
    return totals / totals.sum()


def _members(population: Population, y: Labels) -> np.ndarray | slice:
    return slice(None) if population == ALL else np.flatnonzero(y == population.index)


def _sums(losses: Losses, units: Units, among: np.ndarray | slice) -> _Sums:
    weights, count = _unit_weights(units[among])
    return np.array([count, *(weights @ loss[among] for loss in losses.values())])


def _means(losses: Losses, sums: _Sums) -> dict[str, float]:
    return dict(zip(losses, np.clip(sums[1:] / max(sums[0], 1), 0, 1).tolist(), strict=True))


def _unit_weights(units: Units) -> tuple[Float[np.ndarray, " rows"], int]:
    """Return weights of rows that sum to one in each unit, and the number of units."""
    sizes = np.bincount(units)
    return 1 / sizes[units], int(np.count_nonzero(sizes))
