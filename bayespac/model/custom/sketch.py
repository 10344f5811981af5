"""Finding a user's model's latents and its label site, from a trace on shapes alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Jaxpr, Var
from numpyro import handlers
from numpyro.contrib.module import ParamShape
from numpyro.distributions.transforms import biject_to

from bayespac.model.custom.calling import name_of
from bayespac.model.flat import USUAL_LABEL, Latents
from bayespac.model.likelihood import count_classes, unwrap
from bayespac.model.tracing import Trace, trace_of

_MODULE_SUFFIX = "$params"  # of the `param` site in which NumPyro keeps a network's weights
_REMEDY = 'End the model with numpyro.sample("y", dist.Bernoulli(logits=...), obs=y).'


class Sketch(NamedTuple):
    sites: Trace  # their arrays have shapes, but no values
    latents: Latents
    label: str


def sketch(function: Callable[..., Any], X: np.ndarray, y: np.ndarray, n_classes: int) -> Sketch:
    """Trace `function(X, y)`, and raise a ValueError at a site that cannot be sampled."""
    sites: Trace = {}
    class_counts: dict[str, int] = {}  # of each observed site; 0 if it has no classes

    def run(X: Array, y: Array) -> list[Array]:
        model = handlers.substitute(handlers.seed(function, 0), substitute_fn=_stand_in)
        sites.update(trace_of(model, X, y))
        for name, site in sites.items():
            if site["type"] == "param":
                _check_module(name, site["value"])
            elif site.get("is_observed") and not site["infer"].get("is_auxiliary"):
                class_counts[name] = count_classes(site["fn"])
        return [jnp.asarray(sites[name]["value"]) for name in class_counts]

    try:
        observations = jax.make_jaxpr(run)(X, y).jaxpr
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise ValueError(
            f"{name_of(function)} cannot be compiled: {str(error).splitlines()[0]} Write it with "
            "jax.numpy, and with no Python branch on the values of X, y or a site."
        ) from error
    label = _find_label(class_counts, _uses_last_input(observations))
    _check_label(sites[label], class_counts[label], len(X), n_classes)
    latents = tuple((n, tuple(s["free_shape"])) for n, s in sites.items() if "free_shape" in s)
    if not latents:
        raise ValueError("The model has no latent site. Give its weights a prior with `sample`.")
    return Sketch(sites, latents, label)


def _stand_in(site: dict[str, Any]) -> Array | None:
    """Check a site as it comes, and return a value for it if it is latent."""
    name = site["name"]
    if site["type"] == "param" and not name.endswith(_MODULE_SUFFIX):
        raise ValueError(f"Site {name!r} is a `param`, which NUTS cannot learn. Give it a prior.")
    if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
        raise ValueError(f"Plate {name!r} subsamples, but NUTS needs every row. Remove that.")
    if site["type"] != "sample" or site["is_observed"]:
        return None
    if site["fn"].support.is_discrete:
        raise ValueError(
            f"Site {name!r} is a discrete latent, which NUTS cannot sample. Sum it out of the "
            "model, or if it is the label, pass obs=y."
        )
    constrain = biject_to(site["fn"].support)
    site["free_shape"] = constrain.inverse_shape(site["fn"].shape(site["kwargs"]["sample_shape"]))
    return constrain(jnp.zeros(site["free_shape"]))


def _check_module(name: str, weights: Any) -> None:
    """NumPyro leaves only the shape of each weight of a network that it has given a prior."""
    leaves = jax.tree.leaves_with_path(weights, lambda node: isinstance(node, ParamShape))
    for path, leaf in leaves:
        if not isinstance(leaf, ParamShape):
            weight = jax.tree_util.keystr(path, simple=True, separator=".")
            raise ValueError(
                f"Weight {weight!r} of site {name!r} is a `param`, which NUTS cannot learn. Give "
                "every weight a prior, with random_flax_module or random_nnx_module."
            )


def _uses_last_input(jaxpr: Jaxpr) -> list[bool]:
    """Return whether each output is computed from the last input."""
    reached = {jaxpr.invars[-1]}

    def is_reached(atom: Any) -> bool:
        return isinstance(atom, Var) and atom in reached

    for equation in jaxpr.eqns:
        if any(map(is_reached, equation.invars)):
            reached.update(equation.outvars)
    return list(map(is_reached, jaxpr.outvars))


def _find_label(class_counts: dict[str, int], observes_y: list[bool]) -> str:
    """Return the site that observes the labels. Among several, the usual name decides."""
    names = [name for name, is_y in zip(class_counts, observes_y, strict=True) if is_y]
    names = [name for name in names if class_counts[name]] or names
    if USUAL_LABEL in (names or class_counts):
        return USUAL_LABEL
    if not names:
        raise ValueError(f"No site of the model observes the labels. {_REMEDY}")
    if len(names) > 1:
        raise ValueError(
            f"Sites {names[0]!r} and {names[1]!r} both observe the labels. Name the one that "
            f"predicts {USUAL_LABEL!r}."
        )
    return names[0]


def _check_label(site: dict[str, Any], count: int, n_rows: int, n_classes: int) -> None:
    name, labels = site["name"], unwrap(site["fn"])
    if not count or site["fn"].event_shape not in ((), (n_rows,)):
        raise ValueError(
            f"Site {name!r} is a {type(labels).__name__}, but it must be Bernoulli or "
            f"Categorical, or OrderedLogistic. {_REMEDY}"
        )
    if labels.batch_shape not in ((), (1,), (n_rows,)) or jnp.shape(site["value"]) != (n_rows,):
        raise ValueError(
            f"On {n_rows} rows, site {name!r} has shape {labels.batch_shape} and observes "
            f"{jnp.shape(site['value'])}, but both must be ({n_rows},). Remove the extra axis."
        )
    if count != n_classes:
        raise ValueError(
            f"Site {name!r} has {count} classes, but the labels have {n_classes}. Use a "
            "Categorical with one logit for each class, or one cutpoint fewer than classes."
        )
