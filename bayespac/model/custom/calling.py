"""The arguments that a user's function is called with."""

import inspect
from collections.abc import Callable
from typing import Any

from jax import Array

from bayespac.model.layout import Layout


def in_standard_form(function: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """Return a user's function as `model(X, y)`, or raise a ValueError."""
    signature = inspect.signature(function)
    options = {"layout": layout} if "layout" in signature.parameters else {}
    keyword = _labels_keyword(signature)

    def call(target: Callable[..., Any], X: Array | None, y: Array | None) -> Any:
        return target(X, **{keyword: y}, **options) if keyword else target(X, y, **options)

    try:
        call(signature.bind, None, None)
    except TypeError as error:
        raise ValueError(f"The model must have the form model(X, y=None): {error}.") from None

    def model(X: Array, y: Array | None = None) -> Any:
        return call(function, X, y)

    model.__name__ = name_of(function)
    return model


def name_of(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", "the model")


def _labels_keyword(signature: inspect.Signature) -> str | None:
    """Return the parameter that takes the labels, or None if they go second, by position."""
    after_X = list(signature.parameters.values())[1:]
    unset = [
        p for p in after_X if p.name != "layout" and (p.default is None or p.default is p.empty)
    ]
    if not unset:
        return None
    labels = next((p for p in unset if p.name in ("y", "Y")), unset[0])
    is_second = labels is after_X[0] and labels.kind is labels.POSITIONAL_OR_KEYWORD
    has_keyword = labels.kind in (labels.POSITIONAL_OR_KEYWORD, labels.KEYWORD_ONLY)
    return labels.name if has_keyword and not is_second else None
