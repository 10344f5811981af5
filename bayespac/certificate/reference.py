"""The reference P that the posterior is measured against. No bound row can reach this module."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from bayespac._runtime.progress import Progress
from bayespac._runtime.spread import SpreadMatrix
from bayespac.inference.approximate import approximate
from bayespac.inference.density import WhitenedDensity, whiten
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.prior_scale import with_best_scale
from bayespac.model.interface import Model
from bayespac.model.shapes import Labels, PerDraw, StackedDensities, Weights

PANEL_SIZE = 1024

type Panel = Float[np.ndarray, "panel weights"]


class ReferenceDensity(NamedTuple):
    """ln p at some weights."""

    single: PerDraw  # p is unbiased for a normalised density: enough for losses of one draw
    paired: PerDraw  # p is a normalised density itself, as losses of two draws need


class Reference(Protocol):
    @property
    def gaussian(self) -> Gaussian | None:
        """Its Gaussian fit, from which that of the full posterior may start."""

    def panel_and_density(self, model: Model, weights: Weights) -> tuple[Panel, ReferenceDensity]:
        """Return draws from P, and ln p at draws from the posterior of `model`."""


@dataclass(frozen=True)
class LearnedReference:
    """The posterior of the prior rows, as far as a Gaussian and importance resampling reach it.

    Let ω = t/g be the ratio of that posterior to its Gaussian fit g. Picking one of R draws from
    g in proportion to ω gives a distribution P, and with the panel as the other R - 1 draws,
    g(w) ω(w) / mean(ω(w), ω(panel)) is an unbiased estimate of its density at w.
    """

    whitened: WhitenedDensity
    panel: Panel
    log_panel_weight: float  # ln of the sum of ω over the panel

    @property
    def gaussian(self) -> Gaussian:
        return self.whitened.q

    def panel_and_density(self, model: Model, weights: Weights) -> tuple[Panel, ReferenceDensity]:
        log_density = self.whitened.density.with_heavy_tails(self._learned)
        return self.panel, ReferenceDensity(*log_density(weights))

    def _learned(self, weights: Weights) -> StackedDensities:
        g, points = self.whitened.q, weights.reshape(-1, weights.shape[-1])
        sampled, log_rest = self.whitened.density.coordinates.project(points)
        z = g.whiten(sampled)
        log_g = g.log_density_at(z) + log_rest
        log_omega = -self.whitened.evaluate(z)[0]
        log_mean = np.logaddexp(self.log_panel_weight, log_omega) - np.log(len(self.panel) + 1)
        return np.reshape([log_g + log_omega - log_mean, log_g], (2, *weights.shape[:-1]))


@dataclass(frozen=True)
class PriorReference:
    """The model's own prior, for a fit with no prior rows. The scheme pays for tuning its scale."""

    rng: np.random.Generator
    gaussian = None

    def panel_and_density(self, model: Model, weights: Weights) -> tuple[Panel, ReferenceDensity]:
        log_prior = model.log_prior(weights)
        return model.draw_prior(self.rng, PANEL_SIZE), ReferenceDensity(log_prior, log_prior)


def learn_reference(
    model: Model,
    prior_rows: tuple[SpreadMatrix, Labels],
    tunes_prior_scale: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Reference:
    progress.begin("Fitting the reference")
    X, y = prior_rows
    if not X.n_rows:
        return PriorReference(rng)
    rows = model.prepare(X, y)
    density = (with_best_scale(model, rows, rng) if tunes_prior_scale else model).density(rows)
    whitened = whiten(density, approximate(density, rng))
    z = rng.standard_normal((PANEL_SIZE, density.size))
    panel = density.coordinates.lift(whitened.q.points(z), rng)
    return LearnedReference(whitened, panel, float(logsumexp(-whitened.evaluate(z)[0])))
