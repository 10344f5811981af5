"""The kinds of model. Nothing outside this file and their own folders names one."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

from bayespac.data.dataset import Dataset
from bayespac.model.builtin.linear import LinearModel, SavedLinear
from bayespac.model.custom.function import SavedFunction
from bayespac.model.custom.vetting import vet
from bayespac.model.interface import Model
from bayespac.model.layout import Layout

type AnySavedModel = SavedLinear | SavedFunction

_FIRST_SCALE = 1.0  # of a search


class ModelOptions(Protocol):
    @property
    def prior_scale(self) -> float | Literal["auto"]: ...

    @property
    def fit_intercept(self) -> bool: ...


class Recipe(NamedTuple):
    """What is known of a model before any row is read."""

    build: Callable[[Dataset], Model]
    centres_columns: bool = True
    tunes_prior_scale: bool = False


def recipe_for(function: Callable[..., Any] | None, options: ModelOptions) -> Recipe:
    if function is not None:
        return Recipe(partial(_custom, function))
    return Recipe(
        partial(_linear, options),
        centres_columns=options.fit_intercept,  # centring would bring an intercept back
        tunes_prior_scale=options.prior_scale == "auto",
    )


def _linear(options: ModelOptions, data: Dataset) -> Model:
    return LinearModel(
        layout=_layout(data),
        prior_scale=_FIRST_SCALE if options.prior_scale == "auto" else options.prior_scale,
        fit_intercept=options.fit_intercept,
        standardise=data.has_prior_rows,
    )


def _custom(function: Callable[..., Any], data: Dataset) -> Model:
    return vet(
        function,
        _layout(data),
        data.X,
        data.y,
        needs_fixed_prior=not data.has_prior_rows,
        is_spread=data.processes.is_spread,
    )


def _layout(data: Dataset) -> Layout:
    return Layout.of(data.encoder, data.classes, data.class_order)
