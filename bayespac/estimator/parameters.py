"""Checking the estimator's parameters."""

import math
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from bayespac.bounds.checks import check_delta
from bayespac.data.columns.column import spell
from bayespac.data.options import Copies, Missing, Unlabelled
from bayespac.estimator.settings import Settings

MOST_CHAINS, MOST_DRAWS = 4096, 1_000_000


def checked_settings(given: dict[str, Any]) -> Settings:
    def require(name: str, is_valid: bool, need: str) -> Any:
        if not is_valid:
            raise ValueError(f"Got {name}={given[name]!r}, but it must be {need}.")
        return given[name]

    def unless_auto(name: str, kind: type, low: float, high: float, need: str) -> Any:
        value = given[name]
        if isinstance(value, str) and value == "auto":
            return "auto"
        is_valid = _is(value, kind) and low <= value <= high
        require(name, is_valid, f'"auto" or {need} from {low:,} to {high:,}')
        return int(value) if kind is Integral else float(value)

    def one_of(name: str, *choices: str | None) -> Any:
        is_valid = isinstance(given[name], str | None) and given[name] in choices
        return require(name, is_valid, f"one of {', '.join(map(repr, choices))}")

    fraction, seed, group = (
        given["prior_fraction"],
        given["random_state"],
        given["group_column"],
    )
    require("delta", _is(given["delta"], Real), "a number. For 95% confidence, pass 0.05")
    require("prior_fraction", _is(fraction, Real) and 0 <= fraction < 1, "in [0, 1), such as 0.5")
    require("fit_intercept", isinstance(given["fit_intercept"], bool | np.bool_), "a boolean")
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31)
    elif seed is None or isinstance(seed, np.random.Generator):
        seed = np.random.default_rng(seed).integers(2**31)
    require("random_state", _is(seed, Integral) and 0 <= seed < math.inf, "an integer, 0 or more")
    return Settings(
        prior_scale=unless_auto("prior_scale", Real, 1e-9, 10**9, "a number"),
        fit_intercept=bool(given["fit_intercept"]),
        prior_fraction=float(fraction),
        delta=check_delta(given["delta"]),
        group_column=int(group) if _is(group, Integral) else group,
        chains=unless_auto("chains", Integral, 1, MOST_CHAINS, "a whole number"),
        draws=unless_auto("draws", Integral, 1, MOST_DRAWS, "a whole number"),
        random_state=int(seed),
        copies=one_of("copies", *get_args(Copies)),
        keep=_columns(given["keep"]),
        missing=checked_missing(given["missing"]),
        decimal=one_of("decimal", None, ".", ","),
        date_format=checked_date_format(given["date_format"]),
        unlabelled=one_of("unlabelled", *get_args(Unlabelled)),
    )


def checked_missing(given: Any) -> Missing | None:
    def plain(values: Any) -> list[Any]:
        found = [v if type(v) in (int, str) else _plain(v) for v in _listed(values)]
        if None in found:
            raise ValueError(
                f"Got missing={given!r}, but it must be a list of values, or a dict with such a "
                "list for each column."
            )
        return found

    if isinstance(given, Mapping):
        # An array's columns are called x0, x1 and so on.
        return {f"x{k}" if _is(k, Integral) else str(k): plain(v) for k, v in given.items()}
    return None if given is None else plain(given)


def checked_date_format(given: Any) -> str | list[str] | None:
    for style in [] if given is None else _listed(given):
        try:
            if not (isinstance(style, str) and "%y" in style.lower()):
                raise ValueError("it has no %Y or %y for the year")
            pd.to_datetime(["?"], format=style, errors="coerce")
        except (ValueError, re.error) as error:
            raise ValueError(
                f"Got date_format={given!r}, but it must be a format such as '%d/%m/%Y', or a "
                f"list of them: {error}."
            ) from error
    return given if given is None or isinstance(given, str) else _listed(given)


def _columns(given: Any) -> list[str | int] | None:
    if given is None:
        return None
    if not all(isinstance(name, str) or _is(name, Integral) for name in _listed(given)):
        raise ValueError(f"Got keep={given!r}, but it must list columns by name or position.")
    return [str(name) if isinstance(name, str) else int(name) for name in _listed(given)]


def _listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _plain(value: Any) -> Any:
    """Return a value as JSON can hold it, or None if it is no single value."""
    if _is(value, Real) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return spell(value)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
