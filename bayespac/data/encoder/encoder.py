"""The map from a table's columns to a matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayespac._runtime.threads import map_columns
from bayespac.data.columns.column import Column, missing_in
from bayespac.data.columns.levels import Levels
from bayespac.data.columns.notation import Notation, follow, parse
from bayespac.data.columns.table import Table, as_rows
from bayespac.data.encoder.codings import CategoryCoding, Coding, Feature, NumberCoding
from bayespac.data.options import TableOptions
from bayespac.text.spelling import counts_up, find_column, listing, quote

_MOST_POOLING_NOTICES = 4


@dataclass(frozen=True)
class NewRows:
    """What is known of how a table of new rows is written. Its blocks share one of these."""

    options: TableOptions = field(default_factory=TableOptions)
    proofs: dict[str, frozenset[str]] = field(default_factory=dict)

    def notation(self, coding: Coding) -> Notation:
        stored, options = coding.notation, self.options
        if not (options.missing or options.date_format):
            return stored
        missing = (*stored.missing, *missing_in(options, coding.column))
        formats = (options.date_formats or stored.formats) if coding.kind == "date" else ()
        return replace(stored, missing=missing, formats=formats)


@dataclass(frozen=True)
class Encoder:
    """Turns rows into features, each row on its own."""

    columns: tuple[str, ...]  # all input columns, used or not
    named: bool  # whether they came from a frame with names
    codings: tuple[Coding, ...]
    labels: tuple[str, ...] = ()  # of a frame whose labels are no names, such as numbers

    def __post_init__(self) -> None:
        used = set(self.used_columns)
        if not used or self.used_columns != tuple(name for name in self.columns if name in used):
            raise ValueError("The encoder's codings do not match its columns")

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        features: dict[str, Feature] = {}
        for feature in (feature for coding in self.codings for feature in coding.features()):
            while feature.name in features:
                feature = replace(feature, name=f"{feature.name}'")
            features[feature.name] = feature
        return tuple(features.values())

    @property
    def used_columns(self) -> tuple[str, ...]:
        return tuple(coding.column for coding in self.codings)

    def transform(
        self, X: Any, first_row: int = 0, new: NewRows | None = None
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return the float64 features of new rows, and notices of gaps and unusual cells."""
        table = Table(as_rows(X, len(self.columns)), first_row)
        positions = self.positions(table)
        if table.matrix is not None and (matrix := self._scale_at_once(table.matrix)) is not None:
            return matrix, ()
        new = new or NewRows()
        columns = [table.column(positions[coding.column], coding.column) for coding in self.codings]

        def start(index: int) -> Any:
            coding, column = self.codings[index], columns[index]
            if isinstance(coding, CategoryCoding):
                return Levels.of(column, new.notation(coding).missing)
            return parse(column, coding.kind, new.notation(coding))

        values = map_columns(start, range(len(columns)), table.n_rows)
        measures = [j for j, coding in enumerate(self.codings) if isinstance(coding, NumberCoding)]
        followed = follow(
            [values[j] for j in measures],
            [self.codings[j].notation for j in measures],
            new.options.decimal,
            table.doubts_points,
            new.proofs,
        )
        conventions = dict(zip(measures, followed, strict=True))

        def finish(j: int) -> Any:
            return values[j].read(conventions[j]) if j in conventions else values[j]

        values = map_columns(finish, range(len(columns)), table.n_rows)
        matrix, notices = self.encode(columns, values, is_new=True)
        return matrix, (*table.notices, *notices)

    def encode(
        self, columns: Sequence[Column], values: Sequence[Any], is_new: bool
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """Encode the used columns, given their values as already read."""
        n_rows = len(columns[0].cells)
        matrix = np.empty((n_rows, len(self.features)), order="F")

        def write(j: int) -> list[str]:
            out = matrix[:, self._starts[j] : self._starts[j + 1]]
            return self.codings[j].write(columns[j], values[j], out, is_new)

        written = map_columns(write, range(len(columns)), n_rows)
        pooling = [
            j for j, coding in enumerate(self.codings) if coding.kind == "category" and written[j]
        ]
        if len(pooling) > _MOST_POOLING_NOTICES and not is_new:
            for j in pooling:
                written[j] = []
            written[pooling[0]] = [
                f"In {len(pooling):,} columns, pooled the levels that are rare or unseen in the "
                f"prior rows as (other): {listing([self.codings[j].column for j in pooling])}."
            ]
        return matrix, tuple(notice for notices in written for notice in notices)

    def positions(self, table: Table) -> dict[str, int]:
        """Find the used columns: by name if both sides have names, and else by position."""
        if table.named and (self.named or set(self.used_columns) <= set(table.names)):
            return self._positions_by_name(table)
        if self.labels and table.is_frame:
            place = {label: index for index, label in enumerate(table.labels)}
            wanted = {name: self.labels[self._own_positions[name]] for name in self.used_columns}
            absent = [label for label in wanted.values() if label not in place]
            if not absent and len(place) == table.n_columns:
                return {name: place[label] for name, label in wanted.items()}
            if absent and not (table.named or any(map(counts_up, (self.labels, table.labels)))):
                find_column(table.labels, absent[0])
        if table.n_columns != len(self.columns):
            raise ValueError(
                f"X has {table.n_columns} features, but BayesPACClassifier is expecting "
                f"{len(self.columns)} features as input: {listing(self.columns)}."
            )
        return self._own_positions

    def _positions_by_name(self, table: Table) -> dict[str, int]:
        position = {name: index for index, name in enumerate(table.names)}
        # A column that the model knows under its own name cannot stand in for another.
        spare = [name for name in table.names if name not in self._own_positions]
        for name in [name for name in self.used_columns if name not in position]:
            found = find_column(table.names, name)
            if found not in spare:
                raise ValueError(f"There is no column {quote(name)}, only {quote(found)}.")
            position[name] = position[found]
            spare.remove(found)
        return position

    @cached_property
    def _own_positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.columns)}

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where each coding's features start, and then where the last ones end."""
        return np.cumsum([0, *(len(coding.features()) for coding in self.codings)])

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, ...] | None:
        """Positions, centres, scales and expected ranges, if all columns hold plain numbers."""
        rows = [
            (self._own_positions[coding.column], coding.centre, coding.scale, *coding.expected)
            for coding in self.codings
            if isinstance(coding, NumberCoding)
            and coding.kind == "number"
            and not coding.notation.missing
        ]
        return (
            tuple(map(np.array, zip(*rows, strict=True)))
            if len(rows) == len(self.codings)
            else None
        )

    def _scale_at_once(self, array: np.ndarray) -> np.ndarray | None:
        """Encode an array in one step, unless some cell or column needs attention."""
        if self._scaling is None:
            return None
        positions, centres, scales, lows, highs = self._scaling
        numbers = array if len(positions) == array.shape[1] else array[:, positions]
        if not ((numbers >= lows).all() and (numbers <= highs).all()):
            return None  # a gap fails this too
        scaled = np.subtract(numbers, centres, dtype=np.float64)
        scaled /= scales
        if len(positions) == len(self.features):
            return scaled
        matrix = np.zeros((len(array), len(self.features)))
        matrix[:, self._starts[:-1]] = scaled
        return matrix
