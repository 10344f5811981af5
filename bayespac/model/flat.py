"""Any NumPyro classifier as functions of one flat, unconstrained vector of weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Integer
from numpyro import handlers
from numpyro.distributions.transforms import biject_to

from bayespac._runtime.programs import Programs, programs_for
from bayespac.model.likelihood import Scores, log_likelihoods, reordered, scores_of
from bayespac.model.tracing import Trace, trace_of

USUAL_LABEL = "y"
type Options = dict[str, Any]
type Latents = tuple[tuple[str, tuple[int, ...]], ...]
type Point = Float[Array, " padded"]
type Design = Float[Array, "rows columns"]
type Classes = Integer[Array, " rows"]


class LogParts(NamedTuple):
    """The parts of a log joint density."""

    prior: Float[Array, ""]  # normalised, with the Jacobian of the constraints
    rows: Float[Array, " rows"]  # one log likelihood per row
    factors: Float[Array, ""]  # every other observed site; counts as likelihood


@jax.tree_util.register_static
@dataclass(frozen=True)
class FlatModel:
    """A function `model(X, y=None, **options)` and the unconstrained shape of each latent site.

    Labels and scores are in sorted order. Only the function and its sites see them in `order`.
    """

    function: Callable[..., Any]
    latents: Latents
    label: str = USUAL_LABEL  # the site that observes y
    order: tuple[int, ...] = ()  # as in `Layout`

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for _, shape in self.latents)

    @property
    def programs(self) -> Programs:
        return programs_for(self)

    def trace(self, weights: Point, X: Design, y: Classes | None, options: Options) -> Trace:
        """Run the model with its latent sites set from `weights`."""
        ends = np.cumsum([math.prod(shape) for _, shape in self.latents])
        pieces = zip(self.latents, jnp.split(weights, ends[:-1]), strict=True)
        unconstrained = {name: piece.reshape(shape) for (name, shape), piece in pieces}

        def value_of(site: dict[str, Any]) -> Array | None:
            if site["name"] == self.label and y is None:
                return jnp.zeros(len(X), int)
            if site["name"] not in unconstrained:
                return None
            free = unconstrained[site["name"]]
            constrain = biject_to(site["fn"].support)
            value = constrain(free)
            site["log_jacobian"] = constrain.log_abs_det_jacobian(free, value).sum()
            return value

        if self.order and y is not None:
            y = jnp.asarray(np.argsort(self.order), y.dtype)[y]
        model = handlers.substitute(self.function, substitute_fn=value_of)
        with jax.default_matmul_precision("highest"):  # GPUs would round products to TF32
            return trace_of(model, X, y, **options)

    def log_parts(self, weights: Point, X: Design, y: Classes, options: Options) -> LogParts:
        prior = factors = jnp.zeros(())
        for name, site in self.trace(weights, X, y, options).items():
            if site["type"] != "sample":
                continue
            if name == self.label:
                rows = _power(site) * log_likelihoods(site["fn"], site["value"])
            elif site["is_observed"]:
                factors += log_density_of(site)
            else:
                prior += log_density_of(site) + site["log_jacobian"]
        return LogParts(prior, rows, factors)

    def scores(self, weights: Point, X: Design, options: Options) -> Scores:
        """Return the class scores of the rows. The model is given no labels."""
        return self.scores_in(self.trace(weights, X, None, options), len(X))

    def scores_in(self, sites: Trace, n_rows: int) -> Scores:
        scores = scores_of(sites[self.label]["fn"], n_rows)
        return reordered(scores, np.argsort(self.order)) if self.order else scores

    def scores_alone(self, weights: Point, X: Design) -> Scores:
        """Return the class scores that the model gives each row when it sees no other."""
        return jax.vmap(lambda row: self.scores(weights, row[None], {})[:, 0], out_axes=1)(X)


def log_density_of(site: dict[str, Any]) -> Array:
    return jnp.sum(_power(site) * site["fn"].log_prob(site["value"]))


def _power(site: dict[str, Any]) -> Array | float:
    return 1.0 if site["scale"] is None else site["scale"]
