"""Draws under the names and in the units that users know."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Literal

import numpy as np
from jaxtyping import Float, Integer

if TYPE_CHECKING:
    import xarray as xr

# Coefficients are log-odds, in the variables "coef" and "intercept". Parameters may be anything.
type PosteriorKind = Literal["coefficients", "parameters"]


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Arrays whose first axes are chain and draw. `dims` names the other axes of each variable."""

    kind: PosteriorKind = "parameters"
    variables: dict[str, np.ndarray]
    dims: dict[str, list[str]]
    coords: dict[str, list[str]]
    # For the coefficient of each level, the level that it is measured against.
    baseline_levels: dict[str, str] = field(default_factory=dict)
    stats: dict[str, np.ndarray] = field(default_factory=dict)

    def quantities(self) -> Float[np.ndarray, "chains draws quantities"]:
        """Return every scalar of every variable."""
        flat = [draws.reshape(*draws.shape[:2], -1) for draws in self.variables.values()]
        return np.concatenate(flat, axis=2)

    def labels(self) -> list[tuple[str, tuple[str, ...]]]:
        """Return each quantity's variable and coordinates."""
        return [
            (name, index)
            for name, draws in self.variables.items()
            for index in product(*map(self._axis, self.dims[name], draws.shape[2:]))
        ]

    def names(self) -> list[str]:
        """Return each quantity's name, such as w[age]."""
        return [f"{name}[{', '.join(index)}]" if index else name for name, index in self.labels()]

    def clearest(self) -> Integer[np.ndarray, " quantities"]:
        draws = self.quantities()
        return clearest_first(draws.mean((0, 1)), draws.std((0, 1)))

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


def sds_from_zero(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # a constant has no sd
        return np.abs(means) / sds


def clearest_first(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Return the positions of quantities, those most sds away from zero first."""
    return np.argsort(-sds_from_zero(means, sds), kind="stable")
