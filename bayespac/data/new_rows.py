"""A file of new rows as features, a block at a time, with one row out for each row in."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayespac.data.columns.column import Column
from bayespac.data.columns.strays import refuse_further_headers
from bayespac.data.columns.table import Table
from bayespac.data.encoder.encoder import Encoder, NewRows
from bayespac.data.files.reading import blank_rows, read_blocks
from bayespac.text.spelling import counted, counts_up, find_column, listing


class EncodedBlock(NamedTuple):
    rows: np.ndarray
    ids: Column | None
    notices: tuple[str, ...]


def encode_file(
    encoder: Encoder, source: str | Path, encoding: str | None, new: NewRows, id_column: str | None
) -> Iterator[EncodedBlock]:
    expected = [*(encoder.used_columns if encoder.named else ()), *filter(None, [id_column])]
    for number, frame in enumerate(read_blocks(source, encoding=encoding, expected=expected)):
        ids = None
        if id_column:
            name = find_column(frame.columns, id_column)
            ids = Column(name, frame[name], frame.index)
            if not encoder.named and frame.shape[1] > len(encoder.columns):  # found by position
                frame = frame.drop(columns=name)
        remarks = _check_header(encoder, frame, new) if number == 0 else ()
        rows, notices = encoder.transform(frame, new=new)
        if (blank := blank_rows(frame)).any():
            notices = (
                f"Predicted {counted(int(blank.sum()), 'row')} with every cell blank, first at "
                f"line {frame.index[blank.argmax()]}.",
                *notices,
            )
        yield EncodedBlock(rows, ids, (*remarks, *notices))


def _check_header(encoder: Encoder, frame: pd.DataFrame, new: NewRows) -> tuple[str, ...]:
    """Refuse a file with a header too many or too few, and return notices."""
    table = Table(frame)
    positions = encoder.positions(table)
    refuse_further_headers([table.columns[positions[name]] for name in encoder.used_columns])
    if encoder.named or set(table.names) <= set(encoder.labels):
        return ()
    if counts_up(table.names):
        return (f"The first line, {listing(table.names, 3)}, was taken as the header.",)
    # No name is expected, so only its contents can show that the first line is a row.
    cells = ["" if name.startswith("Unnamed: ") else name for name in table.names]
    try:
        first = pd.DataFrame([cells], columns=table.names)
        row = encoder.transform(first, new=NewRows(new.options))[0][0]
    except ValueError:
        return ()
    kinds = {feature.kind for feature, on in zip(encoder.features, row, strict=True) if on}
    if kinds != {"pooled"}:
        raise ValueError("The first line looks like a row of data. Add a header row of names.")
    return ()
