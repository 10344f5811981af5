"""From a user's table and labels to encoded rows, split into prior rows and bound rows.

The rows may be spread over processes. Those then agree on schema, classes and seed, and learn one
encoder from a sample of their prior rows, which are the only rows that travel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from bayespac._runtime.processes import Processes
from bayespac._runtime.spread import SpreadMatrix
from bayespac.data.columns.column import Column, missing_in
from bayespac.data.columns.labels import Labels, label_column, read_labels
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.schema import Field
from bayespac.data.columns.strays import refuse_further_headers, refuse_totals
from bayespac.data.columns.table import Table
from bayespac.data.encoder.codings import Coding, NumberCoding
from bayespac.data.encoder.encoder import Encoder
from bayespac.data.encoder.learning import given_coding, learn_codings
from bayespac.data.groups.copies import equal_rows
from bayespac.data.groups.units import Units, find_units, named_groups, rows_or_copies
from bayespac.data.limits import MAX_FEATURE, check_model_size
from bayespac.data.options import Grouping, TableOptions
from bayespac.data.screening.fields import fields_like, usable_fields
from bayespac.data.screening.leaks import leak_notices
from bayespac.data.screening.twins import find_twins, twin_notices
from bayespac.data.split import fingerprint, split
from bayespac.text.spelling import find_column

_TRAVELLING_CELLS = 400_000
_DEFAULTS, _ONE_PROCESS = TableOptions(), Processes()


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of a table, ready to be fitted, in their original order."""

    X: np.ndarray  # float64 (rows, features), finite, with no intercept column
    y: np.ndarray  # each row's index in `classes`
    classes: np.ndarray  # the original labels, sorted
    class_order: tuple[int, ...]  # indices of `classes`, if the target declares an order
    is_labelled: np.ndarray  # for each row of the table
    is_prior: np.ndarray  # the other rows are bound rows, and there is at least one
    has_prior_rows: bool  # on any process
    groups: np.ndarray  # each row's unit, numbered from 0; the split never cuts one
    grouping: Grouping
    is_grouping_guessed: bool  # copies count as one, though the user did not ask for it
    subjects: tuple[str, ...]  # columns whose subjects recur in several units
    encoder: Encoder
    seed: int  # for the chains, independent of the split
    fingerprint: str
    notices: tuple[str, ...]
    processes: Processes  # that hold the table's other rows

    @cached_property
    def matrix(self) -> SpreadMatrix:
        """X, with the other processes' rows."""
        return SpreadMatrix(self.X, self.processes)

    def prior_rows(self) -> tuple[SpreadMatrix, np.ndarray]:
        return self.matrix.take(self.is_prior), self.y[self.is_prior]

    def bound_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return those of this process, and their labels."""
        return self.matrix.take(~self.is_prior).own, self.y[~self.is_prior]

    def check_magnitudes(self) -> None:
        def check_own() -> None:
            row, feature = np.unravel_index(np.abs(self.X).argmax(), self.X.shape)
            if abs(self.X[row, feature]) > MAX_FEATURE:
                raise ValueError(
                    f"Column {self.encoder.features[feature].column!r} is over {MAX_FEATURE:g} "
                    f"times its usual size in row {row}. Correct that value, or take logarithms."
                )

        low, high, _ = self.matrix.statistics
        if max(high.max(), -low.min()) > MAX_FEATURE:
            self.processes.together(check_own)


@dataclass(frozen=True)
class Decided:
    """What a fit decided from all of its rows. To check that fit, these are taken as given."""

    encoder: Encoder
    classes: np.ndarray
    grouping: Grouping


class _Schema(NamedTuple):
    fields: list[Field]
    units: Units
    subjects: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def prepare(
    X: Any,
    y: Any,
    options: TableOptions = _DEFAULTS,
    *,
    centres: bool = True,
    processes: Processes = _ONE_PROCESS,
    like: Decided | None = None,
) -> Dataset:
    """Read the schema from all rows, split them, and learn the encoder from the prior rows.

    >>> X = pd.DataFrame({"dose": [0.5, 1.5, 2.0, 4.5], "site": ["arm", "leg", "arm", "leg"]})
    >>> data = prepare(X, ["no", "no", "yes", "yes"])
    >>> data.classes.tolist(), data.y.tolist(), int(data.is_prior.sum())
    (['no', 'yes'], [0, 0, 1, 1], 2)
    """
    table = processes.together(lambda: Table(X))
    names = processes.together(lambda: table.names)
    processes.require_same(
        names, "The processes have different columns. Give each the same, in order."
    )
    labels = _read_target(table, y, options, processes, like)
    columns = dict(zip(names, table.columns, strict=True))
    if not labels.is_labelled.all():
        columns = {name: column.take(labels.is_labelled) for name, column in columns.items()}
    group = None
    if options.group_column is not None:
        group = columns.pop(table.find(options.group_column, "group_column"))

    if like:
        schema = _schema_like(like, table, columns, labels.y, group, options, processes)
    else:
        schema = _read_schema(table, columns, labels.y, group, options, processes)
    fields, units = schema.fields, schema.units
    digest = fingerprint(fields, labels.levels, units.groups, processes)
    is_prior, tickets, seed = split(fields, labels.levels, units.groups, options, processes)

    codings = _codings(fields, is_prior, tickets, len(labels.classes), options, processes, like)
    if not centres:
        codings = [
            msgspec.structs.replace(c, centre=0.0) if isinstance(c, NumberCoding) else c
            for c in codings
        ]
    if like:  # whose columns may have other names than the table's
        encoder = replace(like.encoder, codings=tuple(codings))
    else:
        encoder = Encoder(names, table.named, tuple(codings), () if table.named else table.labels)
    processes.require_same(
        [feature.name for feature in encoder.features],
        "The processes declare different categories. Give each the same ones.",
    )
    check_model_size(
        max(processes.gather(len(labels.y))), len(encoder.features), len(labels.classes)
    )
    matrix, encoded = processes.together(
        lambda: encoder.encode([f.column for f in fields], [f.values for f in fields], is_new=False)
    )
    return Dataset(
        X=matrix,
        y=labels.y,
        classes=labels.classes,
        class_order=labels.order,
        is_labelled=labels.is_labelled,
        is_prior=is_prior,
        has_prior_rows=bool(options.prior_fraction),
        groups=units.groups,
        grouping=units.grouping,
        is_grouping_guessed=units.grouping == "copies" and options.copies == "auto",
        subjects=schema.subjects,
        encoder=encoder,
        seed=seed,
        fingerprint=digest,
        notices=(
            *table.notices,
            *schema.notices,
            *processes.notices([*_alignment_notices(X, y), *labels.notices, *encoded]),
        ),
        processes=processes,
    )


def _read_schema(
    table: Table,
    columns: dict[str, Column],
    y: np.ndarray,
    group: Column | None,
    options: TableOptions,
    processes: Processes,
) -> _Schema:
    fields, everything, sets, notices = usable_fields(table, columns, y, options, processes)
    twins = find_twins(fields, len(y))
    # Twins would pass for rows that agree in more ways than chance explains.
    telling = fields if processes.is_spread else [f for f in fields if f.name not in twins]
    units, subjects, guesses = find_units(telling, everything, y, sets, group, options, processes)
    remarks = leak_notices(fields, y) + twin_notices(twins) + _cell_notices(fields, options)
    return _Schema(fields, units, subjects, (*notices, *guesses, *processes.notices(remarks)))


def _schema_like(
    like: Decided,
    table: Table,
    columns: dict[str, Column],
    y: np.ndarray,
    group: Column | None,
    options: TableOptions,
    processes: Processes,
) -> _Schema:
    fields = processes.together(lambda: fields_like(like.encoder, table, columns, options))
    if group:
        return _Schema(fields, named_groups(group, processes))
    sets = equal_rows(fields, y)
    return _Schema(fields, rows_or_copies(fields, y, sets, like.grouping == "copies", processes))


def _read_target(
    table: Table, y: Any, options: TableOptions, processes: Processes, like: Decided | None
) -> Labels:
    """Read the labels, and refuse what needs no reading of the other columns."""

    def check_rows() -> Column:
        target = label_column(y, (table.n_rows, table.n_columns), table.lines)
        if table.is_frame and not like:
            columns = [*table.columns, target]
            refuse_further_headers(columns)
            refuse_totals(columns)
        return target

    target = processes.together(check_rows)
    for name in options.missing if isinstance(options.missing, dict) and not like else ():
        find_column(dict.fromkeys([*table.names, target.name]), name)
    missing = missing_in(options, target.name)
    labels = read_labels(
        target, missing, options.unlabelled, processes, like.classes if like else None
    )
    if not like:
        n_columns = table.n_columns - (options.group_column is not None)
        check_model_size(max(processes.gather(len(labels.y))), n_columns, len(labels.classes))
    return labels


def _codings(
    fields: Sequence[Field],
    is_prior: np.ndarray,
    tickets: np.ndarray,
    n_classes: int,
    options: TableOptions,
    processes: Processes,
    like: Decided | None,
) -> list[Coding]:
    stated = like.encoder.codings if like else None
    if not options.prior_fraction:
        pairs = list(zip(fields, stated or [None] * len(fields), strict=True))
        return processes.together(lambda: [given_coding(*pair) for pair in pairs])
    rows, sizes = np.flatnonzero(is_prior), processes.gather(len(is_prior))
    if processes.is_spread:
        rows = rows[tickets[rows] < _TRAVELLING_CELLS / len(fields) / sum(sizes)]
        fields = [_pooled(field, rows, processes) for field in fields]
        rows = np.arange(sum(processes.gather(len(rows))))
    return learn_codings(fields, rows, max(sizes), n_classes, stated)


def _pooled(field: Field, rows: np.ndarray, processes: Processes) -> Field:
    """Return the column over every process's `rows`."""
    if not isinstance(field.values, Levels):
        return replace(field, values=np.array(processes.joined(field.values[rows].tolist())))
    spellings = np.array(field.values.spellings, object)[field.values.spelling_codes[rows]]
    cells = np.array(processes.joined(spellings.tolist()), object)
    return replace(field, values=Levels.of(Column(field.name, cells, None)))


def _cell_notices(fields: Sequence[Field], options: TableOptions) -> list[str]:
    notices = []
    for field in fields:
        if isinstance(field.values, Levels):
            notices += field.values.notices(field.name)
        elif not options.prior_fraction and field.codes is not None:
            problem = "is all nines and far from the rest, but prior_fraction=0 uses it as it is"
            remedy = "If it means a gap, fill it in, or use a prior_fraction above 0."
            notices.append(field.column.describe(field.codes, problem, remedy))
    return notices


def _alignment_notices(X: Any, y: Any) -> list[str]:
    is_pandas = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series)
    if is_pandas and not X.index.equals(y.index) and X.index.isin(y.index).all():
        return ["X and y have the same index in different orders. Rows were paired by position."]
    return []
