"""Padding, by which tables of about one shape share their compiled code."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Integer

from bayespac.model.shapes import Padded


class Padding(NamedTuple):
    """Where a vector's entries lie in a longer one, whose other entries are zero."""

    positions: Integer[np.ndarray, " entries"]
    size: int

    @classmethod
    def none(cls, size: int) -> "Padding":
        return cls(np.arange(size), size)

    def pad(self, points: Float[np.ndarray, "*draws entries"], dtype: type = np.float32) -> Padded:
        padded: np.ndarray = np.zeros((*points.shape[:-1], self.size), dtype)
        padded[..., self.positions] = points
        return padded

    def unpad(self, padded: Padded) -> Float[np.ndarray, "*draws entries"]:
        return padded[..., self.positions]


def shared_size(size: int, least_step: int) -> int:
    """Round up to a multiple of `least_step`, or of a step near an eighth of a larger size."""
    step = max(least_step, 1 << max(size.bit_length() - 4, 0))
    return max(-(-size // step), 1) * step
