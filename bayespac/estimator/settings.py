"""The estimator's parameters as plain values, with defaults that the command line shares."""

from dataclasses import dataclass
from typing import Literal

from bayespac.data.options import TableOptions

INTERVAL = 0.9  # the probability within a credible interval


@dataclass(frozen=True, kw_only=True)
class Settings(TableOptions):
    """The estimator's parameters of the same names."""

    prior_scale: float | Literal["auto"] = 2.5
    fit_intercept: bool = True
    delta: float = 0.05
    chains: int | Literal["auto"] = "auto"
    draws: int | Literal["auto"] = "auto"


DEFAULTS = Settings()
