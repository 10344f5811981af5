"""Reading a table from a file, whole or in blocks. Text stays text until the schema reads it."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from bayespac.data.columns.column import Column, spell
from bayespac.data.files.delimited import detect_encoding, read_delimited
from bayespac.data.files.sheets import read_sheet
from bayespac.data.files.typed_files import (
    PARQUET,
    read_parquet,
    read_statistical,
    statistical_reader,
)
from bayespac.text.spelling import find_column, tidy

__all__ = ["find_column", "read_blocks", "read_table"]

_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: str | Path,
    *,
    encoding: str | None = None,
    expected: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a file, or standard input if `source` is "-", into a frame indexed by line number.

    The format is told from the content. `expected` names columns that must be there, which also
    helps to find the header below any titles. `categorical` names columns to declare so. Rows with
    every cell blank are skipped. `attrs` may hold the separator, and notices about the file.
    """
    blocks = list(_read(source, encoding, [*expected, *categorical], whole=True))
    frame = pd.concat(blocks) if len(blocks) > 1 else blocks[0]
    for name in (find_column(frame.columns, name) for name in categorical):
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):
            text = Column(name, frame[name], frame.index).text
            frame[name] = text.texts.take(text.codes).to_pandas().astype("category").array
    return frame


def read_blocks(
    source: str | Path, *, encoding: str | None = None, expected: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    """Read like `read_table`, but in blocks, and keep the rows with every cell blank."""
    return _read(source, encoding, expected, whole=False)


def blank_rows(frame: pd.DataFrame) -> np.ndarray:
    """Mark the rows with every cell blank."""
    blank = np.ones(len(frame), bool)
    for _, cells in frame.items():
        blank &= cells.isna().to_numpy() | _is_space(cells)
        if not blank.any():
            break
    return blank


def _is_space(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, pd.StringDtype):
        return (cells.str.isspace() | (cells == "")).to_numpy(bool, na_value=False)
    if cells.dtype == object:
        return np.array([isinstance(cell, str) and not cell.strip() for cell in cells], bool)
    return np.zeros(len(cells), bool)


def _read(
    source: str | Path, encoding: str | None, expected: Sequence[str], whole: bool
) -> Iterator[pd.DataFrame]:
    name = "standard input" if source == "-" else str(source)
    try:
        with ExitStack() as stack:
            is_empty = True
            for frame in _frames(_open(source, stack), stack, encoding, expected, whole):
                if len(frame):
                    is_empty = False
                    yield frame
            if is_empty:
                raise ValueError("it has a header but no rows.")
    except (pa.ArrowException, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"Cannot read {name}: it is damaged or cut short ({error}).") from error
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror or error}.") from error
    except ValueError as error:
        reason = str(error)
        raise ValueError(f"Cannot read {name}: {reason[:1].lower()}{reason[1:]}") from error


def _open(source: str | Path, stack: ExitStack) -> IO[bytes]:
    """Open the source for reading from any position, which a pipe allows only by way of a copy."""
    file: IO[bytes] = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))  # noqa: SIM115
    if source == "-" or not file.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
    if _signature(file).startswith(_GZIP):
        return cast(IO[bytes], stack.enter_context(gzip.GzipFile(mode="rb", fileobj=file)))
    return file


def _signature(file: IO[bytes]) -> bytes:
    file.seek(0)
    signature = file.read(32)
    file.seek(0)
    return signature


def _frames(
    file: IO[bytes], stack: ExitStack, encoding: str | None, expected: Sequence[str], whole: bool
) -> Iterator[pd.DataFrame]:
    signature, about, is_grid = _signature(file), dict[str, Any](), False
    frames: Iterable[pd.DataFrame]
    if signature.startswith(PARQUET):
        names, frames = read_parquet(file, whole)
    elif reader := statistical_reader(signature):
        frame = read_statistical(file, reader, encoding)
        names, frames = list(frame.columns), [frame]
    elif signature.startswith(_WORKBOOKS):
        header, frames = read_sheet(file, list(dict.fromkeys(expected)))
        names, is_grid = header.names, True
    else:
        codec = encoding or detect_encoding(file)
        file.seek(0)
        try:
            text = stack.enter_context(io.TextIOWrapper(file, codec))
        except LookupError as error:
            raise ValueError(f"there is no encoding {codec!r}. Try utf-8 or cp1252.") from error
        header, about["separator"], frames = read_delimited(text, expected, whole)
        names, is_grid = header.names, True
        if not (encoding or codec.lower().startswith("utf")):
            about["notices"] = (
                f"The file is not Unicode, so its encoding was assumed to be {codec}. If its "
                "text looks garbled, name the right one, as with --encoding cp1251.",
            )
    for name in expected:
        find_column(names, name)
    for frame in frames:
        if is_grid:
            _refuse_repeated_header(frame)
            if whole and (blank := blank_rows(frame)).any():
                frame = frame[~blank]
        frame.attrs = about
        yield frame


def _refuse_repeated_header(frame: pd.DataFrame) -> None:
    names = list(frame.columns)
    for row in np.flatnonzero(frame[names[-1]] == names[-1]):
        if len(names) > 1 and [tidy(spell(cell) or "") for cell in frame.iloc[row]] == names:
            raise ValueError(f"line {frame.index[row]} repeats the header. Remove that line.")
