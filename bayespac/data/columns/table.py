"""Arrays, lists and frames as one kind of table."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayespac._runtime.threads import blocks
from bayespac.data.columns.column import Column
from bayespac.data.limits import check_columns, check_model_size
from bayespac.text.spelling import find_column, quote

_BLOCK_CELLS = 2**22


class Table:
    """Checks the shape of `X` and hands out its columns."""

    def __init__(self, X: Any, first_row: int = 0) -> None:
        """`first_row` is where X starts, if it is a block of a longer table."""
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        elif _is_records(X):
            X = pd.DataFrame(X)
        self.is_frame = isinstance(X, pd.DataFrame)
        self._given: Any = X if self.is_frame or hasattr(X, "toarray") else as_array(X, "X")
        shape = self._given.shape
        if len(shape) != 2:
            raise ValueError(
                f"X has shape {shape}, but must be rows by columns. Reshape your data with "
                "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
            )
        for size, noun in zip(shape, ("sample", "feature"), strict=True):
            if size == 0:
                raise ValueError(
                    f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required."
                )
        self.n_rows, self.n_columns = shape
        check_columns(self.n_columns)
        self.named = self.is_frame and any(isinstance(name, str) for name in X.columns)
        self.lines = file_lines(X)
        if self.lines is None and first_row:
            self.lines = pd.RangeIndex(first_row, first_row + self.n_rows, name="row")
        about = X.attrs if self.is_frame and file_lines(X) is not None else {}
        # Semicolons between cells hint at a country where 1.500 is fifteen hundred.
        self.doubts_points = about.get("separator") == ";"
        self.notices: tuple[str, ...] = about.get("notices", ())

    @cached_property
    def data(self) -> Any:
        """The frame or dense array."""
        if self.is_frame or not hasattr(self._given, "toarray"):
            return self._given
        check_model_size(self.n_rows, self.n_columns, n_classes=2)
        return self._given.toarray(order="F")

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """A frame's column labels as text, whether or not they are names."""
        return tuple(map(str, self.data.columns)) if self.is_frame else ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        if not self.named:
            return tuple(f"x{position}" for position in range(self.n_columns))
        name, count = Counter(self.labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} columns are called {quote(name)}. Give each its own name.")
        return self.labels

    @property
    def matrix(self) -> np.ndarray | None:
        """The whole table, if it is an array of numbers."""
        return self.data if not self.is_frame and self.data.dtype.kind in "biuf" else None

    def find(self, column: str | int, parameter: str) -> str:
        """Return the name of the column that an option gives by name or position."""
        if isinstance(column, str):
            return find_column(self.names, column)
        if isinstance(column, Integral) and -self.n_columns <= column < self.n_columns:
            return self.names[column]
        raise ValueError(
            f"Got {parameter}={column!r}, but it must be a column's name, or a position from 0 "
            f"to {self.n_columns - 1}."
        )

    def column(self, position: int, name: str) -> Column:
        cells = self.data.iloc[:, position] if self.is_frame else self.data[:, position]
        return Column(name, cells, self.lines)

    @cached_property
    def columns(self) -> list[Column]:
        return [self.column(position, name) for position, name in enumerate(self.names)]


def as_rows(X: Any, n_columns: int) -> Any:
    """Turn one row, given as a Series or a dict, into a frame. Anything else stays as it is."""
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):  # a sparse matrix may be a dict
        return pd.DataFrame(X if any(map(pd.api.types.is_list_like, X.values())) else [X])
    if isinstance(X, pd.Series) and (len(X) == n_columns or X.index.inferred_type == "string"):
        return X.to_frame().T.infer_objects()
    return X


def count_rows(X: Any, n_columns: int) -> int:
    rows = as_rows(X, n_columns)
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


def row_blocks(X: Any) -> Iterator[tuple[Any, int]]:
    """Cut a long table into blocks, each with the number of its first row."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    step = max(_BLOCK_CELLS // max(shape[1], 64), 256) if len(shape) == 2 else None
    if step is None or shape[0] <= step:
        yield X, 0
        return
    rows = X.tocsr() if hasattr(X, "tocsr") else X.iloc if isinstance(X, pd.DataFrame) else X
    for block in blocks(shape[0], step):
        yield rows[block], block.start


def as_array(data: Any, name: str) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.array(data.tolist(), dtype=object)  # masked cells become None
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Fill the gaps with None."
        ) from error
    if array.dtype.kind == "U" and isinstance(data, list | tuple):
        return np.array(data, dtype=object)  # or NumPy would turn a NaN among text into "nan"
    return array.astype(np.float64) if array.dtype.name == "bfloat16" else array


def file_lines(data: Any) -> pd.Index | None:
    from_file = isinstance(data, pd.DataFrame | pd.Series) and data.index.name == "line"
    return data.index if from_file else None


def _is_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping | pd.Series)
