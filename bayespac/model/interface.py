"""All that fitting, predicting, saving and reporting know of a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import msgspec
import numpy as np
from jaxtyping import Bool, Float

from bayespac._runtime.devices import Placement
from bayespac._runtime.spread import SpreadMatrix
from bayespac.data.dataset import Dataset
from bayespac.model.joint import LogJoint
from bayespac.model.layout import Layout
from bayespac.model.padding import Padding
from bayespac.model.posterior import Posterior
from bayespac.model.scorer import Scorer
from bayespac.model.shapes import Features, Labels, PerDraw, Sampled, StackedDensities, Weights

type Describe = Callable[[Weights], Posterior]
type NumpyScores = Callable[[Weights, Features], Float[np.ndarray, "scores *draws rows"]]
type LogDensities = Callable[[Weights], StackedDensities]


class Coordinates:
    """How the sampled vector relates to the model's weights. Here it is the weights."""

    def lift(self, sampled: Sampled, rng: np.random.Generator) -> Weights:
        """Return weights, drawing whatever the sampled vector leaves open from the prior."""
        return sampled

    def project(self, weights: Weights) -> tuple[Sampled, PerDraw]:
        """Return the sampled vector, and what a log density of it lacks to be one of weights."""
        return weights, np.zeros(weights.shape[:-1])


class GaussianPrior(NamedTuple):
    """A prior under which the sampled entries are independent, with mean zero."""

    sds: Float[np.ndarray, " sampled"]
    has_prior_scale: Bool[np.ndarray, " sampled"]  # whose sd is the model's `prior_scale`


@dataclass(frozen=True)
class Density:
    """t, the unnormalised posterior density of the sampled vector given some rows."""

    joint: LogJoint
    padding: Padding  # from the sampled vector to the joint's
    coordinates: Coordinates = field(default_factory=Coordinates)
    prior: GaussianPrior | None = None  # None for a prior of any other form
    is_log_concave: bool = False  # known to have one mode and no funnel
    # Takes densities that were learned from these rows, and moves some of their mass to where the
    # rows cannot see. The results have the same integrals, or a mixture of those and 1.
    with_heavy_tails: Callable[[LogDensities], LogDensities] = lambda learned: learned

    def __post_init__(self) -> None:
        # Held, so that other threads' fits cannot push this one's code out.
        vars(self)["_programs"] = self.joint.programs

    @property
    def size(self) -> int:
        return len(self.padding.positions)

    @property
    def products(self) -> int:
        """About how many multiplications one evaluation takes."""
        return len(self.joint.X) * self.padding.size

    @cached_property
    def placement(self) -> Placement:
        rows, columns = self.joint.X.shape
        return Placement.of(self.joint.X, rows * max(self.padding.size // columns, 1))


class About(NamedTuple):
    """What reports and messages say of a model."""

    title: str
    function: Callable[..., Any] | None = None  # the user's code, which no model file holds
    unused_settings: tuple[str, ...] = ()
    sampling_advice: str = ""  # if its chains mix badly


class SavedModel(msgspec.Struct, frozen=True, tag_field="kind"):
    """A model as its file holds it. Each kind has a subclass, with a tag of its own."""

    def restore(self, function: Callable[..., Any] | None, layout: Layout) -> "Model":
        """Return the model, given the function that the user passed to `load`."""
        raise NotImplementedError


@runtime_checkable
class Model[Prepared](Protocol):
    """A prior over a vector of weights, and the class scores that those weights give a row."""

    @property
    def about(self) -> About: ...

    @property
    def scorer(self) -> Scorer:
        """How it predicts. This holds nothing from the rows."""

    @property
    def numpy_scores(self) -> NumpyScores | None:
        """The same scores from code that shares nothing with the scorer, if there is any."""

    def prepare(self, X: SpreadMatrix, y: Labels) -> Prepared:
        """Do all the work on rows that does not depend on `prior_scale`."""

    def density(self, rows: Prepared) -> Density:
        """Put the prior on prepared rows. This is cheap."""

    @property
    def prior_scale(self) -> float | None:
        """The prior sd of its weights, if it has one that may be tuned."""

    def with_prior_scale(self, scale: float) -> Self: ...

    @property
    def has_proper_prior(self) -> bool: ...

    def draw_prior(self, rng: np.random.Generator, count: int) -> Weights:
        """Return independent draws from the prior, which must not depend on any row."""

    def log_prior(self, weights: Weights) -> PerDraw:
        """Return the normalised log density of that prior."""

    def describer(self, data: Dataset, rows: Prepared) -> Describe:
        """Return the map from draws to what users are shown. `rows` are all those of `data`."""

    def saved(self) -> SavedModel: ...
