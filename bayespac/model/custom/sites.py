"""A user's model's draws under its own site names."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayespac._runtime.programs import ModelStep
from bayespac.model.calling import Trace
from bayespac.model.custom.layout import Layout
from bayespac.model.flat import Rows
from bayespac.model.posterior import Posterior

_BATCH = 512


class Sites:
    """Reports the latent and deterministic sites, but for those with a value for each row.

    An axis is named after its plate. Plates called "feature", "class" or after a categorical
    column get those names as coordinates. A slash in a name becomes a dot, since ArviZ's trees
    allow none.
    """

    def __init__(self, rows: Rows, layout: Layout) -> None:
        self._rows = rows
        X, y = (jnp.zeros((1, *array.shape[1:]), array.dtype) for array in (rows.X, rows.y))
        on_one_row = _axes(rows._replace(X=X, y=y))
        axes = {name: found for name, found in _axes(rows).items() if on_one_row.get(name) == found}
        self._names = _without_slashes(axes)
        dims = _without_slashes(dim for found in axes.values() for dim, _ in found)
        self._dims = {self._names[n]: [dims[dim] for dim, _ in found] for n, found in axes.items()}
        known = {"feature": [f.name for f in layout.features], "class": list(layout.classes)}
        known |= {column: layout.levels(column) for column in layout.categorical_columns}
        sizes = {axis for found in axes.values() for axis in found}
        self._coords = {
            dims[dim]: names for dim, names in known.items() if (dim, len(names)) in sizes
        }

    def __call__(self, weights: np.ndarray) -> Posterior:
        flat = weights.reshape(-1, weights.shape[-1]).astype(np.float32)
        batches = np.resize(flat, (-(-len(flat) // _BATCH), _BATCH, flat.shape[1]))
        values = [_values(self._rows, batch, _Names(self._names)) for batch in batches]
        variables = {}
        for name, shown in self._names.items():
            draws = np.concatenate([np.asarray(batch[name]) for batch in values])[: len(flat)]
            variables[shown] = draws.reshape(*weights.shape[:2], *draws.shape[1:])
        return Posterior(variables=variables, dims=self._dims, coords=self._coords)


def _without_slashes(names: Iterable[str]) -> dict[str, str]:
    shown = {name: name for name in names}
    for name in [name for name in shown if "/" in name]:
        dotted = name.replace("/", ".")
        while dotted in shown.values():
            dotted += "'"
        shown[name] = dotted
    return shown


@jax.tree_util.register_static
class _Names(tuple[str, ...]):
    """The sites to return, as a compile-time constant."""


@ModelStep
def _values(rows: Rows, weights: Array, names: _Names) -> dict[str, Array]:
    def at(point: Array) -> dict[str, Array]:
        sites = rows.model.trace(point, rows.X, rows.y, rows.options)
        return {name: sites[name]["value"] for name in names}

    return jax.vmap(at)(weights)


def _axes(rows: Rows) -> dict[str, list[tuple[str, int]]]:
    """Return the name and length of each axis of each site."""
    sites: Trace = {}

    def run(weights: Array, rows: Rows) -> None:
        sites.update(rows.model.trace(weights, rows.X, rows.y, rows.options))

    jax.eval_shape(run, np.zeros(rows.model.size, np.float32), rows)
    return {
        name: _site_axes(site, set(sites) - {n for n, s in sites.items() if s["type"] == "plate"})
        for name, site in sites.items()
        if site["type"] == "deterministic" or (site["type"] == "sample" and not site["is_observed"])
    }


def _site_axes(site: dict[str, Any], taken: set[str]) -> list[tuple[str, int]]:
    shape = np.shape(site["value"])
    axes = [(f"{site['name']}_dim_{axis}", size) for axis, size in enumerate(shape)]
    batch_rank = len(shape) - (site["fn"].event_dim if site["type"] == "sample" else 0)
    for plate in site["cond_indep_stack"]:
        axis = batch_rank + plate.dim
        if axis >= 0 and shape[axis] == plate.size and plate.name not in {*taken, "chain", "draw"}:
            axes[axis] = (plate.name, plate.size)
    return axes
