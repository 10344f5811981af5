"""Which of a table's columns a model uses."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayespac._runtime.processes import Processes
from bayespac._runtime.threads import map_columns
from bayespac.data.columns.column import Column, missing_in
from bayespac.data.columns.schema import Field, Hint, read_fields, why_useless
from bayespac.data.columns.table import Table
from bayespac.data.encoder.codings import NumberCoding
from bayespac.data.encoder.encoder import Encoder
from bayespac.data.groups.copies import equal_rows
from bayespac.data.options import TableOptions
from bayespac.data.screening.leaks import find_counters
from bayespac.text.spelling import option, quote


def usable_fields(
    table: Table,
    columns: Mapping[str, Column],
    y: np.ndarray,
    options: TableOptions,
    processes: Processes,
) -> tuple[list[Field], list[Field], np.ndarray, list[str]]:
    """Read every column, and leave out those that are empty or only tell rows apart.

    Returns the columns that are used, all columns, the sets of rows that are equal in the used
    ones, and notices.
    """
    kept = {table.find(column, "keep") for column in options.keep or ()}
    hints = {name: Hint(missing_in(options, name), as_given=name in kept) for name in columns}
    everything = processes.together(
        lambda: read_fields(columns, hints, options, table.doubts_points)
    )
    found = zip(columns, map_columns(why_useless, everything, len(y)), strict=True)
    reasons = {name: reason for name, reason in found if reason}
    fields = [field for field in everything if field.name not in reasons]
    sets = equal_rows(fields, y)
    for name in find_counters(fields, y, int(sets.max()) + 1):
        reasons[name] = (
            "it numbers the rows, which can give the label away. If it is a measurement, pass "
            + option("keep", name, in_list=True)
        )
    reasons = dict(processes.joined(list(reasons.items())))
    notices = [
        f"Left out column {quote(name)}: {reasons[name]}." for name in columns if name in reasons
    ]
    used = [field for field in everything if field.name not in reasons]
    if not used:
        raise ValueError(" ".join(["No column is left to learn from.", *notices[:5]]))
    sets = sets if len(used) == len(fields) else equal_rows(used, y)
    return _agreed(used, processes), everything, sets, notices


def fields_like(
    encoder: Encoder, table: Table, columns: Mapping[str, Column], options: TableOptions
) -> list[Field]:
    """Read the columns that an encoder uses, as the kinds that it has for them."""
    positions = encoder.positions(table)
    chosen, hints = {}, {}
    for coding in encoder.codings:
        chosen[coding.column] = replace(
            columns[table.names[positions[coding.column]]], name=coding.column
        )
        as_given = isinstance(coding, NumberCoding) and coding.extent is None
        hints[coding.column] = Hint(coding.notation.missing, as_given, coding.kind)
    return read_fields(chosen, hints, options, table.doubts_points)


def _agreed(fields: list[Field], processes: Processes) -> list[Field]:
    """Give each column the one notation that the processes' rows show."""
    if not processes.is_spread:
        return fields
    own = [
        (f.kind, f.notation.convention, f.notation.currency, f.notation.separators) for f in fields
    ]
    agreed = []
    for field, *found in zip(fields, *processes.gather(own), strict=True):
        kinds, conventions, currencies, separators = map(set, zip(*found, strict=True))
        if any(len(choices - {""}) > 1 for choices in (kinds, conventions, currencies)):
            raise ValueError(
                f"The processes read column {quote(field.name)} in different ways. Give it one "
                "type everywhere."
            )
        shown = "".join(sorted(set("".join(separators))))
        notation = replace(
            field.notation, convention=max(conventions), currency=max(currencies), separators=shown
        )
        agreed.append(replace(field, notation=notation))
    return agreed
