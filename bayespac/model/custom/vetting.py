"""Refusing a user's model that cannot be sampled, or whose certificate would be void."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from bayespac._runtime.jax_threads import check_not_forked
from bayespac._runtime.programs import ModelStep
from bayespac._runtime.threads import blocks
from bayespac.data.limits import MAX_WEIGHTS
from bayespac.model.custom.calling import in_standard_form, name_of
from bayespac.model.custom.function import CustomModel
from bayespac.model.custom.sketch import sketch
from bayespac.model.flat import FlatModel, Latents, log_density_of
from bayespac.model.layout import Layout

_TRIAL_ROWS = 251
_NOT_FINITE = (
    "Check for a logarithm, root or division that some rows or weights leave undefined. X and "
    "layout.column are centred, so they hold negative numbers: layout.raw(X, name) gives a column "
    "in its own units, and jnp.log1p allows zeros in it."
)


def vet(
    function: Callable[..., Any],
    layout: Layout,
    X: np.ndarray,
    y: np.ndarray,
    *,
    needs_fixed_prior: bool,
    is_spread: bool = False,
) -> CustomModel:
    """Try the model on some of the rows and return it pinned, or raise a ValueError."""
    if not callable(function):
        raise ValueError(f"Got model={function!r}, but it must be a function model(X, y=None).")
    check_not_forked()
    complete, n_classes = in_standard_form(function, layout), len(layout.classes)
    picks = np.linspace(0, len(X) - 1, _TRIAL_ROWS).astype(int)
    y = y.astype(np.int32)
    some_X, some_y = X[picks], y[picks]
    with jax.enable_x64(True):
        sites, latents, label = sketch(complete, some_X, some_y, n_classes)
        _check_no_row_latents(latents, sketch(complete, some_X[:5], some_y[:5], n_classes).latents)
        model = FlatModel(complete, latents, label, layout.order)
        if model.size > MAX_WEIGHTS:
            sizes = f"{model.size:,} weights, but the limit is {MAX_WEIGHTS:,}"
            raise ValueError(f"The model has {sizes}. Make it smaller.")
        improper = [name for name, _ in latents if not _is_normalised(sites[name])]
        if needs_fixed_prior and improper:
            raise ValueError(
                f"The prior of site {improper[0]!r} is improper, masked, scaled or not one of "
                "NumPyro's own, but with prior_fraction=0 the prior must be normalised. "
                "Give it a plain, proper distribution, or use a prior_fraction above 0."
            )
        _check_independence(model, some_X, some_y, needs_fixed_prior)
        if is_spread:
            _check_rows_are_separable(model, some_X, some_y)
        pinned = CustomModel.of(function, layout, model, has_proper_prior=not improper)
        _check_every_row(pinned.flat, X, y)
    return pinned


def _check_no_row_latents(latents: Latents, on_fewer_rows: Latents) -> None:
    if changed := sorted(set(latents) ^ set(on_fewer_rows)):
        raise ValueError(
            f"Site {changed[0][0]!r} has one latent per row, so it says nothing about a new row. "
            "Integrate it out, or index it by a column's levels with layout.codes."
        )


def _is_normalised(site: dict[str, Any]) -> bool:
    prior = site["fn"]
    while prior is not None:
        is_numpyros = type(prior).__module__.startswith("numpyro.")
        if isinstance(prior, dist.ImproperUniform | dist.MaskedDistribution) or not is_numpyros:
            return False
        prior = getattr(prior, "base_dist", None)
    return site["scale"] is None


def _check_independence(
    model: FlatModel, X: np.ndarray, y: np.ndarray, needs_fixed_prior: bool
) -> None:
    """Predictions and the fixed prior are computed on single rows, whatever the model does.

    So these checks do not carry the certificate. They catch a model that would be sampled as one
    thing and then predict as another.
    """

    def latent_densities(weights: Array, X: Array, y: Array) -> dict[str, Array]:
        sites = model.trace(weights, X, y, {})
        return {n: sites[n]["fn"].log_prob(sites[n]["value"]).sum() for n, _ in model.latents}

    def compare(weights: Array, X: Array, y: Array) -> tuple[Any, ...]:
        alone = model.scores_alone(weights, X)
        fitted = model.scores_in(model.trace(weights, X, y, {}), len(X))
        blank = latent_densities(weights, 0 * X[:1], 0 * y[:1])
        return (
            alone,
            model.scores(weights, X, {}),
            fitted,
            latent_densities(weights, X, y),
            blank,
            _log_joint(weights, model, X, y),
        )

    weights = _trial_weights(model)
    try:
        alone, together, fitted, priors, blank_priors, log_joint = jax.device_get(
            jax.jit(compare)(weights, X, y)
        )
    except (TypeError, AttributeError, KeyError) as error:
        raise ValueError(
            f"{name_of(model.function)} fails on a single row or with y=None, which is how it "
            f"predicts: {error}. Use y only for obs=y, or under `if y is not None`."
        ) from error
    if not _is_close(alone, together):
        raise ValueError(
            f"The prediction at site {model.label!r} depends on other rows, as with X - X.mean(0), "
            "which would void the certificate. Use each row alone: X is already centred and scaled."
        )
    if not _is_close(fitted, together):
        raise ValueError(
            f"The prediction at site {model.label!r} depends on the labels. Use y only for obs=y."
        )
    if not np.isfinite(together).any() or np.isnan(log_joint):
        raise ValueError(
            f"The log density, or the logits at site {model.label!r}, are not finite. "
            + _NOT_FINITE
        )
    for name, log_density in priors.items():
        if needs_fixed_prior and not _is_close(log_density, blank_priors[name]):
            raise ValueError(
                f"The prior of site {name!r} depends on the data, which prior_fraction=0 forbids. "
                "Give it fixed parameters, or use a prior_fraction above 0."
            )


def _check_every_row(model: FlatModel, X: np.ndarray, y: np.ndarray) -> None:
    """One row without a gradient, such as one with log(0), would stop every chain."""
    usual = _trial_weights(model)

    def fails(rows: np.ndarray | np.integer) -> bool:
        rows = np.resize(rows, _TRIAL_ROWS)
        # What fails only for large weights, as by overflow, can still be sampled.
        return not any(_has_gradient(model, w, X[rows], y[rows]) for w in (usual, usual / 1e6))

    for block in blocks(len(X), _TRIAL_ROWS):
        rows = np.arange(block.start, block.stop)
        if fails(rows):
            place = next((f" at row {row}" for row in rows if fails(row)), "")
            raise ValueError(f"The log density's gradient is not finite{place}. {_NOT_FINITE}")


@ModelStep
def _has_gradient(model: FlatModel, weights: Array, X: Array, y: Array) -> Array:
    return jnp.isfinite(jax.grad(_log_joint)(weights, model, X, y)).all()


def _log_joint(weights: Array, model: FlatModel, X: Array, y: Array) -> Array:
    prior, rows, factors = model.log_parts(weights, X, y, {})
    return prior + rows.sum() + factors


def _trial_weights(model: FlatModel) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.3, model.size)


def _check_rows_are_separable(model: FlatModel, X: np.ndarray, y: np.ndarray) -> None:
    """Processes pad their rows to one length, and only the labels' site can be masked."""

    def by_site(weights: Array, X: Array, y: Array) -> dict[str, Array]:
        sites = model.trace(weights, X, y, {})
        found = {n: site["value"] for n, site in sites.items() if site["type"] == "deterministic"}
        found |= {n: log_density_of(site) for n, site in sites.items() if site["type"] == "sample"}
        return found | {model.label: model.log_parts(weights, X, y, {}).rows[0]}

    weights = _trial_weights(model)
    on_all, on_one = (jax.jit(by_site)(weights, X[:count], y[:count]) for count in (len(X), 1))
    for name, value in on_all.items():
        if value.shape == on_one[name].shape and not _is_close(value, on_one[name]):
            raise ValueError(
                f"Site {name!r} draws on several rows at once, but with rows on several processes "
                f"only site {model.label!r} may use them, each row alone. Change it, or use one "
                "process."
            )


def _is_close(left: np.ndarray, right: np.ndarray) -> bool:
    return bool(np.allclose(left, right, rtol=1e-6, atol=1e-8, equal_nan=True))
