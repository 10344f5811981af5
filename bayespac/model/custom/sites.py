"""A user's model's draws under its own site names."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayespac._runtime.batches import map_batches
from bayespac._runtime.programs import ModelStep
from bayespac.model.joint import LogJoint
from bayespac.model.layout import Layout
from bayespac.model.posterior import Posterior
from bayespac.model.shapes import Weights
from bayespac.model.tracing import Trace

_BATCH = 512


class Sites:
    """Reports the latent and deterministic sites, but for those with a value for each row.

    An axis is named after its plate. Plates called "feature", "class" or after a categorical
    column get those names as coordinates. A slash in a name becomes a dot, since ArviZ's trees
    allow none.
    """

    def __init__(self, joint: LogJoint, layout: Layout) -> None:
        self._joint = joint
        X, y = (jnp.zeros((1, *array.shape[1:]), array.dtype) for array in (joint.X, joint.y))
        on_one_row = _axes(joint._replace(X=X, y=y))
        axes = {
            name: found for name, found in _axes(joint).items() if on_one_row.get(name) == found
        }
        self._names = _without_slashes(axes)
        dims = _without_slashes(dim for found in axes.values() for dim, _ in found)
        self._dims = {self._names[n]: [dims[dim] for dim, _ in found] for n, found in axes.items()}
        known = {"feature": [f.name for f in layout.features], "class": list(layout.classes)}
        known |= {column: layout.levels(column) for column in layout.categorical_columns}
        sizes = {axis for found in axes.values() for axis in found}
        self._coords = {
            dims[dim]: names for dim, names in known.items() if (dim, len(names)) in sizes
        }

    def __call__(self, weights: Weights) -> Posterior:
        points, names = weights.reshape(-1, weights.shape[-1]), _Names(self._names)
        values = map_batches(
            lambda batch: _values(self._joint, batch, names), [points.astype(np.float32)], _BATCH
        )
        variables = {
            shown: draws.reshape(*weights.shape[:2], *draws.shape[1:])
            for shown, draws in zip(self._names.values(), values, strict=True)
        }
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
def _values(joint: LogJoint, weights: Array, names: _Names) -> list[Array]:
    def at(point: Array) -> list[Array]:
        sites = joint.flat.trace(point, joint.X, joint.y, joint.options)
        return [sites[name]["value"] for name in names]

    return jax.vmap(at)(weights)


def _axes(joint: LogJoint) -> dict[str, list[tuple[str, int]]]:
    """Return the name and length of each axis of each site."""
    sites: Trace = {}

    def run(weights: Array, joint: LogJoint) -> None:
        sites.update(joint.flat.trace(weights, joint.X, joint.y, joint.options))

    jax.eval_shape(run, np.zeros(joint.flat.size, np.float32), joint)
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
