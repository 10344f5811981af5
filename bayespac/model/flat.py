"""Any NumPyro classifier as functions of one flat, unconstrained vector of weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions.transforms import biject_to

from bayespac._runtime.portable import Values, library
from bayespac._runtime.programs import ModelStep, Programs, programs_for
from bayespac.model.calling import Trace, trace_of
from bayespac.model.likelihood import log_likelihoods, reordered, scores_of

USUAL_LABEL = "y"
type Options = dict[str, Any]
type Latents = tuple[tuple[str, tuple[int, ...]], ...]


class Terms(NamedTuple):
    """The parts of a log joint density."""

    prior: Array  # normalised, with the Jacobian of the constraints
    rows: Array  # one log likelihood per row
    factors: Array  # every other observed site; counts as likelihood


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

    def trace(self, weights: Array, X: Array, y: Array | None, options: Options) -> Trace:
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

    def terms(self, weights: Array, X: Array, y: Array, options: Options) -> Terms:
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
        return Terms(prior, rows, factors)

    def scores(self, weights: Array, X: Array, options: Options) -> Array:
        """Return the class scores of the rows. The model is given no labels."""
        return self.scores_in(self.trace(weights, X, None, options), len(X))

    def scores_in(self, sites: Trace, n_rows: int) -> Array:
        scores = scores_of(sites[self.label]["fn"], n_rows)
        return reordered(scores, np.argsort(self.order)) if self.order else scores

    def scores_alone(self, weights: Array, X: Array) -> Array:
        """Return the class scores that the model gives each row when it sees no other."""
        return jax.vmap(lambda row: self.scores(weights, row[None], {})[:, 0], out_axes=1)(X)


def log_density_of(site: dict[str, Any]) -> Array:
    return jnp.sum(_power(site) * site["fn"].log_prob(site["value"]))


def _power(site: dict[str, Any]) -> Array | float:
    return 1.0 if site["scale"] is None else site["scale"]


@jax.tree_util.register_static
@dataclass(frozen=True)
class RowPlan:
    """How the work on rows is divided."""

    # Rows at a time, to stay in a CPU's cache; 0 for all. Only for a model whose log density is a
    # prior plus a sum over rows.
    block: int = 0
    sharding: jax.sharding.Sharding | None = None  # for rows that devices do not divide evenly


class Rows(NamedTuple):
    """A model with the arrays it is called on."""

    model: FlatModel
    X: Array
    y: Array
    options: Options
    plan: RowPlan = RowPlan()
    is_row: Array | None = None  # false for padding

    @property
    def programs(self) -> Programs:
        return programs_for((self.model, self.X.shape))

    def terms(self, weights: Array) -> Terms:
        X, sharding = self.X, self.plan.sharding
        X = jax.lax.with_sharding_constraint(X, sharding) if sharding else X
        terms = self.model.terms(weights, X, self.y, self.options)
        if self.is_row is None:
            return terms
        return terms._replace(rows=jnp.where(self.is_row, terms.rows, 0.0))


@ModelStep
def log_priors(rows: Rows, weights: Array) -> Array:
    """Return the model's log prior at weights shaped (chain, draw, weight)."""
    return jax.vmap(jax.vmap(lambda point: rows.terms(point).prior))(weights)


def scatter(points: Values, live: np.ndarray, size: int, dtype: type) -> Values:
    """Spread the last axis of `points` over the positions `live` of `size` zeros."""
    padded = library(points).zeros((*points.shape[:-1], size), dtype)
    if isinstance(padded, Array):
        return padded.at[..., live].set(points.astype(dtype), unique_indices=True)
    padded[..., live] = points
    return padded
