"""Draws under the names and in the units that users know."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Arrays whose first axes are chain and draw. `dims` names the other axes of each variable."""

    variables: dict[str, np.ndarray]
    dims: dict[str, list[str]]
    coords: dict[str, list[str]]
    stats: dict[str, np.ndarray] = field(default_factory=dict)

    def quantities(self) -> np.ndarray:
        """Return every scalar of every variable; shaped (chain, draw, quantity)."""
        flat = [draws.reshape(*draws.shape[:2], -1) for draws in self.variables.values()]
        return np.concatenate(flat, axis=2)

    def labels(self) -> list[tuple[str, tuple[str, ...]]]:
        """Return each quantity's variable and coordinates."""
        return [
            (name, index)
            for name, draws in self.variables.items()
            for index in product(*map(self._axis, self.dims[name], draws.shape[2:]))
        ]

    def to_datatree(self) -> xr.DataTree:
        """Return the groups `posterior` and `sample_stats`, as ArviZ lays them out."""
        import xarray as xr

        def group(arrays: dict[str, np.ndarray], dims: dict[str, list[str]]) -> xr.Dataset:
            data = xr.Dataset(
                {name: (["chain", "draw", *dims.get(name, [])], a) for name, a in arrays.items()},
                attrs={"inference_library": "bayespac"},
            )
            sizes = data.sizes.items()
            return data.assign_coords({d: self.coords.get(str(d), np.arange(n)) for d, n in sizes})

        groups = {
            "posterior": group(self.variables, self.dims),
            "sample_stats": group(self.stats, {}),
        }
        return xr.DataTree.from_dict(groups)

    def _axis(self, dim: str, size: int) -> list[str]:
        return self.coords.get(dim) or [str(index) for index in range(size)]
