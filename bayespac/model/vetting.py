"""Refusing a user's model that cannot be sampled, or whose certificate would be void."""

import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.distributions.transforms import biject_to

from bayespac import cluster
from bayespac.data.limits import MAX_WEIGHTS
from bayespac.model.custom import CustomFamily, name_of, with_layout
from bayespac.model.flat import LABEL_SITE, FlatModel, Latents, Trace, log_density_of
from bayespac.model.layout import Layout
from bayespac.model.likelihood import LABEL_DISTRIBUTIONS, scores_of, unwrap

_TRIAL_ROWS = 251


def vet(
    function: Callable[..., Any],
    layout: Layout,
    X: np.ndarray,
    y: np.ndarray,
    *,
    needs_fixed_prior: bool,
) -> CustomFamily:
    """Try the model on some of the rows and return it as a family, or raise a ValueError."""
    if not callable(function):
        raise ValueError(f"Got model={function!r}, but it must be a function model(X, y=None).")
    complete = with_layout(function, layout)
    try:
        inspect.signature(complete).bind(X, y)
    except TypeError as error:
        raise ValueError(f"The model must have the form model(X, y=None): {error}.") from None
    picks = np.linspace(0, len(X) - 1, _TRIAL_ROWS).astype(int)
    X, y = X[picks], y[picks].astype(np.int32)
    with jax.enable_x64(True):
        sites = _sketch(complete, X, y, len(layout.classes))
        latents = _latents(sites)
        _check_no_row_latents(latents, _latents(_sketch(complete, X[:5], y[:5], None)))
        model = FlatModel(complete, latents)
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
        _check_independence(model, X, y, needs_fixed_prior)
        if cluster.is_distributed():
            _check_rows_are_separable(model, X, y)
    return CustomFamily.of(function, layout, latents, has_proper_prior=not improper)


def _sketch(
    function: Callable[..., Any],
    X: np.ndarray,
    y: np.ndarray,
    classes: int | None,
) -> Trace:
    """Trace the model on shapes alone, checking each site as it comes."""
    sites: Trace = {}

    def value_of(site: dict[str, Any]) -> Array | None:
        name = site["name"]
        if site["type"] == "param":
            raise ValueError(
                f"Site {name!r} is a `param`, which NUTS cannot learn. Give it a prior."
            )
        if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
            raise ValueError(f"Plate {name!r} subsamples, but NUTS needs every row. Remove that.")
        if site["type"] != "sample" or site["is_observed"] or name == LABEL_SITE:
            return None
        if site["fn"].support.is_discrete:
            raise ValueError(
                f"Site {name!r} is a discrete latent, which NUTS cannot sample. Sum it out of the "
                f"model, or if it is the label, name it {LABEL_SITE!r} and pass obs=y."
            )
        constrain = biject_to(site["fn"].support)
        site["free_shape"] = constrain.inverse_shape(
            site["fn"].shape(site["kwargs"]["sample_shape"])
        )
        return constrain(jnp.zeros(site["free_shape"]))

    def run(X: Array, y: Array) -> None:
        model = handlers.substitute(handlers.seed(function, 0), substitute_fn=value_of)
        sites.update(handlers.trace(model).get_trace(X, y))
        if classes:
            _check_labels(sites.get(LABEL_SITE), len(X), classes)

    try:
        jax.eval_shape(run, X, y)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise ValueError(
            f"{name_of(function)} cannot be compiled: {str(error).splitlines()[0]} Write it with "
            "jax.numpy, and with no Python branch on the values of X, y or a site."
        ) from error
    return sites


def _latents(sites: Trace) -> Latents:
    latents = tuple((n, tuple(s["free_shape"])) for n, s in sites.items() if "free_shape" in s)
    if not latents:
        raise ValueError("The model has no latent site. Give its weights a prior with `sample`.")
    return latents


def _check_labels(site: dict[str, Any] | None, n_rows: int, n_classes: int) -> None:
    remedy = (
        f'End the model with numpyro.sample("{LABEL_SITE}", dist.Bernoulli(logits=...), obs=y).'
    )
    if site is None or site["type"] != "sample" or not site["is_observed"]:
        raise ValueError(f"The model has no observed site {LABEL_SITE!r}. {remedy}")
    labels = unwrap(site["fn"])
    if not isinstance(labels, LABEL_DISTRIBUTIONS) or site["fn"].event_shape not in ((), (n_rows,)):
        raise ValueError(
            f"Site {LABEL_SITE!r} is a {type(labels).__name__}, but it must be Bernoulli or "
            f"Categorical. {remedy}"
        )
    if labels.batch_shape not in ((), (1,), (n_rows,)) or jnp.shape(site["value"]) != (n_rows,):
        raise ValueError(
            f"On {n_rows} rows, site {LABEL_SITE!r} has shape {labels.batch_shape} and observes "
            f"{jnp.shape(site['value'])}, but both must be ({n_rows},). Remove the extra axis."
        )
    if (count := max(len(scores_of(labels, n_rows)), 2)) != n_classes:
        raise ValueError(
            f"Site {LABEL_SITE!r} has {count} classes, but the labels have {n_classes}. Use a "
            "Categorical with one logit for each class."
        )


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
        fitted = scores_of(model.trace(weights, X, y, {})[LABEL_SITE]["fn"], len(X))
        blank = latent_densities(weights, 0 * X[:1], 0 * y[:1])
        return (
            alone,
            model.scores(weights, X, {}),
            fitted,
            latent_densities(weights, X, y),
            blank,
            sum(term.sum() for term in model.terms(weights, X, y, {})),
        )

    weights = np.random.default_rng(0).normal(0, 0.3, model.size)
    try:
        alone, together, fitted, priors, blank_priors, log_joint = jax.device_get(
            jax.jit(compare)(weights, X, y)
        )
    except (TypeError, AttributeError) as error:
        raise ValueError(
            f"{name_of(model.function)} fails on a single row or with y=None, which is how it "
            f"predicts: {error}. Use y only for obs=y, or under `if y is not None`."
        ) from error
    if not _is_close(alone, together):
        raise ValueError(
            f"The prediction at site {LABEL_SITE!r} depends on other rows, as with X - X.mean(0), "
            "which would void the certificate. Use each row alone: X is already centred and scaled."
        )
    if not _is_close(fitted, together):
        raise ValueError(
            f"The prediction at site {LABEL_SITE!r} depends on the labels. Use y only for obs=y."
        )
    if not np.isfinite(together).any() or np.isnan(log_joint):
        raise ValueError(
            f"The log density, or the logits at site {LABEL_SITE!r}, are not finite. Check for a "
            "logarithm, root or division that some weights leave undefined."
        )
    for name, log_density in priors.items():
        if needs_fixed_prior and not _is_close(log_density, blank_priors[name]):
            raise ValueError(
                f"The prior of site {name!r} depends on the data, which prior_fraction=0 forbids. "
                "Give it fixed parameters, or use a prior_fraction above 0."
            )


def _check_rows_are_separable(model: FlatModel, X: np.ndarray, y: np.ndarray) -> None:
    """Processes pad their rows to one length, and only the labels' site can be masked."""

    def by_site(weights: Array, X: Array, y: Array) -> dict[str, Array]:
        sites = model.trace(weights, X, y, {})
        found = {n: site["value"] for n, site in sites.items() if site["type"] == "deterministic"}
        found |= {n: log_density_of(site) for n, site in sites.items() if site["type"] == "sample"}
        return found | {LABEL_SITE: model.terms(weights, X, y, {}).rows[0]}

    weights = np.random.default_rng(0).normal(0, 0.3, model.size)
    on_all, on_one = (jax.jit(by_site)(weights, X[:count], y[:count]) for count in (len(X), 1))
    for name, value in on_all.items():
        if value.shape == on_one[name].shape and not _is_close(value, on_one[name]):
            raise ValueError(
                f"Site {name!r} draws on several rows at once, but with rows on several processes "
                f"only site {LABEL_SITE!r} may use them, each row alone. Change it, or use one "
                "process."
            )


def _is_close(left: np.ndarray, right: np.ndarray) -> bool:
    return bool(np.allclose(left, right, rtol=1e-6, atol=1e-8, equal_nan=True))
