"""The built-in model's rows as the sampler reads them: rotated, padded and on the devices."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Integer

from bayespac._runtime.devices import common_height, place_rows
from bayespac._runtime.spread import SpreadMatrix
from bayespac.model.builtin.directions import Directions
from bayespac.model.joint import RowDivision
from bayespac.model.padding import shared_size
from bayespac.model.shapes import Labels

_ROW_STEP, _COLUMN_STEP = 256, 16
# In rows. Every padded height above the first is a multiple of the second.
_TALL, _BLOCK = 2**16, 2**13


class RotatedRows(NamedTuple):
    """Nothing here depends on the prior's scale."""

    directions: Directions
    X: Float[Array, "rows columns"]  # one for each direction, then the intercept's
    y: Integer[Array, " rows"]
    is_row: Bool[Array, " rows"]  # false for padding
    division: RowDivision

    @classmethod
    def of(cls, X: SpreadMatrix, y: Labels, directions: Directions) -> "RotatedRows":
        rank, width = directions.rank, directions.rank + directions.has_intercept
        height = common_height(len(y), lambda count: shared_size(count, _ROW_STEP))
        padded = np.zeros((height, padded_width(width)), np.float32)
        X.write_into(padded[:, :rank], directions.rotate)
        padded[: len(y), rank:width] = 1.0
        placed = place_rows(padded)
        is_one_cpu = [device.platform for device in placed.devices()] == ["cpu"]
        return cls(
            directions,
            placed,
            place_rows(np.pad(y.astype(np.int32), (0, height - len(y)))),
            place_rows(np.arange(height) < len(y)),
            RowDivision(block=_BLOCK if is_one_cpu and height > _TALL else 0),
        )


def padded_width(n_columns: int) -> int:
    return shared_size(n_columns, _COLUMN_STEP)
