"""One dataset whose rows are spread over processes, none of which holds them all.

Each process reads its own rows. They agree on schema, classes and seed, and learn one encoder
from a sample of their prior rows, which are the only rows that travel.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .dataset import Dataset, group_name, useful_fields
from .encoder import Encoder
from .groups import named_groups
from .labels import encode_labels, label_column, read_labels
from .levels import Levels
from .limits import check_model_size
from .rules import given_rule, learn_rule
from .schema import Field
from .spelling import quote
from .split import fingerprint, split
from .table import Column, Table

# Lists every process's plain data, in one order everywhere.
type Gather = Callable[[Any], list[Any]]

_SAMPLE_CELLS = 400_000
_SKETCH = 2048  # the smallest hashes of each process stand for all of its rows or groups


def on_every_process[T](gather: Gather, rank: int, step: Callable[[], T]) -> T:
    """Take a step that may fail here alone, and raise on every process if it fails on any."""
    try:
        result, message = step(), None
    except (ValueError, TypeError) as error:
        message = f"Process {rank}: {error}"
    if failures := list(filter(None, gather(message))):
        raise ValueError(failures[0])
    return result


def prepare_shard(
    X: Any,
    y: Any,
    gather: Gather,
    rank: int,
    *,
    prior_fraction: float,
    random_state: int,
    group_column: str | int | None,
) -> Dataset:
    """Return this process's rows, encoded as every other process encodes its own."""
    together = partial(on_every_process, gather, rank)
    table = together(lambda: Table(X))
    if any(names != list(table.names) for names in gather(list(together(lambda: table.names)))):
        raise ValueError("The processes have different columns. Give each the same, in one order.")
    targets = together(lambda: label_column(y, (table.n_rows,), table.lines))
    distinct = [
        label
        for part in gather(pd.Series(targets.cells).dropna().unique().tolist())
        for label in part
    ]
    classes = read_labels(distinct * 2, (2 * len(distinct),), None).classes
    labels = together(lambda: encode_labels(y, classes, table.n_rows))

    columns = {name: table.column(position, name) for position, name in enumerate(table.names)}
    group = None if group_column is None else columns.pop(group_name(table, group_column))
    fields, _, notices = together(lambda: useful_fields(columns, labels))
    fields = _common_fields(fields, gather)
    groups = np.arange(table.n_rows) if group is None else together(lambda: named_groups(group))
    label_levels = Levels.of(targets)
    fingerprints = gather(fingerprint(fields, label_levels, groups))
    _refuse_shared_units(fields, labels, group, fingerprints, gather)

    # A coin for each unit, so that it cannot matter how the rows were dealt to the processes.
    seeds = gather(split(fields, label_levels, groups, 0, random_state)[1])
    *coins, chains = np.random.SeedSequence(seeds).spawn(len(seeds) + 1)
    tickets = np.random.PCG64(coins[rank]).random_raw(groups.max() + 1) / 2.0**64
    is_prior = tickets[groups] < prior_fraction
    if not sum(gather(int(np.sum(~is_prior)))) or (
        prior_fraction and not sum(gather(int(is_prior.sum())))
    ):
        raise ValueError("There are too few rows to split. Fit them in one process.")

    if prior_fraction:
        share = _SAMPLE_CELLS / len(fields) / sum(gather(table.n_rows))
        sample = np.flatnonzero(tickets[groups] < min(prior_fraction, share))
        rules = [learn_rule(*_pooled(field, sample, gather)) for field in fields]
    else:
        rules = together(lambda: [given_rule(f, columns[f.name].declared) for f in fields])
    encoder = Encoder(table.names, table.named, tuple(rules))
    if len({str(rules) for rules in gather(encoder.to_dict())}) > 1:
        raise ValueError("The processes declare different categories. Give each the same ones.")
    check_model_size(max(gather(table.n_rows)), len(encoder.features), len(classes))
    matrix, encoded = together(
        lambda: encoder.encode([(columns[f.name], f.values) for f in fields])
    )
    everyones = enumerate(gather([*notices, *encoded]))
    return Dataset(
        X=matrix,
        y=labels,
        classes=classes,
        is_prior=is_prior,
        groups=groups,
        grouping="rows" if group is None else "column",
        encoder=encoder,
        seed=int(chains.generate_state(1)[0] >> 1),
        fingerprint=hashlib.sha256("".join(fingerprints).encode()).hexdigest(),
        notices=tuple(f"Process {k}: {notice}" for k, part in everyones for notice in part),
    )


def _common_fields(fields: list[Field], gather: Gather) -> list[Field]:
    """Keep the columns that no process left out, which must be of one kind everywhere."""
    schemas = gather({field.name: [field.kind, field.notation] for field in fields})
    common = []
    for field in fields:
        if all(field.name in schema for schema in schemas):
            kinds, notations = map(set, zip(*(s[field.name] for s in schemas), strict=True))
            if len(kinds) > 1 or len(notations - {""}) > 1:
                raise ValueError(
                    f"The processes read column {quote(field.name)} in different ways. Give it "
                    "one type everywhere."
                )
            common.append(replace(field, notation=max(notations)))
    if not common:
        raise ValueError("No column is of use on every process.")
    return common


def _pooled(field: Field, rows: np.ndarray, gather: Gather) -> tuple[Field, np.ndarray]:
    """Return the column over every process's `rows`, and the indices of them all."""
    values: np.ndarray | Levels
    if isinstance(field.values, Levels):
        spellings = np.array(field.values.spellings, object)[field.values.spelling_codes[rows]]
        cells = np.array([cell for part in gather(spellings.tolist()) for cell in part], object)
        values = Levels.of(Column(field.name, cells, None))
    else:
        values = cells = np.concatenate(gather(field.values[rows].tolist()))
    return replace(field, values=values), np.arange(len(cells))


def _refuse_shared_units(
    fields: list[Field],
    y: np.ndarray,
    group: Column | None,
    fingerprints: list[str],
    gather: Gather,
) -> None:
    """A row or group that counted twice would void the certificate."""
    if len(set(fingerprints)) < len(fingerprints):
        raise ValueError("Two processes passed the same rows. Give each its own part of the table.")
    if group is not None:
        names = np.array(Levels.of(group).first_seen[1], object)
        hashes = np.concatenate(gather(np.sort(pd.util.hash_array(names) >> 1)[:_SKETCH].tolist()))
        if len(np.unique(hashes)) < len(hashes):
            raise ValueError(
                f"A group of column {quote(group.name)} has rows on several processes. Deal the "
                "rows to the processes by group."
            )
        return
    numbers = {f.name: f.canonical() for f in fields if not isinstance(f.values, Levels)}
    if not numbers:
        return
    frame = pd.DataFrame(numbers, copy=False)
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy() >> 1
    cutoff = min(gather(int(np.sort(hashes)[:_SKETCH][-1])))
    kept, n_rows = hashes <= cutoff, len(np.unique(hashes))
    is_continuous = any(f.name in numbers and f.n_distinct >= max(0.9 * n_rows, 20) for f in fields)
    sketch = pd.DataFrame(
        [
            pair
            for part in gather([*zip(hashes[kept].tolist(), y[kept].tolist(), strict=True)])
            for pair in part
        ]
    )
    if all(gather(is_continuous)) and sketch.duplicated().groupby(sketch[1]).mean().max() > 0.2:
        raise ValueError(
            "Over a fifth of some class are exact copies, within or across processes. Remove the "
            "copies, since they are not independent rows."
        )
