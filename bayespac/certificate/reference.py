"""The reference P that the posterior is measured against. No bound row can reach this module."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from bayespac.inference.approximate import approximate
from bayespac.inference.density import Whitened
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.model.builtin.subspace import Subspace
from bayespac.model.custom.function import CustomModel
from bayespac.model.interface import Family

PANEL_SIZE = 1024
# A user's model may have modes that one Gaussian misses. Mixing in its prior caps their cost.
_PRIOR_SHARE = 0.1
# The chance that a column which is constant in the prior rows has a unit of its own, and how far
# the logarithm of its weight may then lie from the prior's.
_ODD_UNIT_RATES, _ODD_UNIT_SPREAD = np.array([1e-9, 0.03, 0.3, 0.9]), 5.0
_ODD_UNIT_WEIGHTS = np.array([0.7, 0.1, 0.1, 0.1])


class LogDensities(NamedTuple):
    """ln p at some weights."""

    single: np.ndarray  # p is unbiased for a normalised density: enough for losses of one draw
    paired: np.ndarray  # p is a normalised density itself, as losses of two draws need


@dataclass(frozen=True)
class LearnedReference:
    """The posterior of the prior rows, as far as a Gaussian and importance resampling reach it.

    Let ω = t/g be the ratio of that posterior to its Gaussian fit g. Picking one of R draws from
    g in proportion to ω gives a distribution P, and with the panel as the other R - 1 draws,
    g(w) ω(w) / mean(ω(w), ω(panel)) is an unbiased estimate of its density at w.
    """

    family: Family
    target: Whitened
    panel: np.ndarray
    log_panel_weight: float  # ln of the sum of ω over the panel
    is_number: np.ndarray  # for each feature

    @property
    def gaussian(self) -> Gaussian:
        return self.target.q

    @classmethod
    def fit(
        cls,
        family: Family,
        X: np.ndarray,
        y: np.ndarray,
        is_number: np.ndarray,
        rng: np.random.Generator,
    ) -> "LearnedReference":
        density, gaussian = approximate(family, X, y, rng)
        target = density.whiten(gaussian)
        z = rng.standard_normal((PANEL_SIZE, density.size))
        panel = density.problem.coordinates.lift(gaussian.points(z), rng)
        return cls(family, target, panel, float(logsumexp(-target.evaluate(z)[0])), is_number)

    def log_densities(self, weights: np.ndarray) -> LogDensities:
        coordinates = self.target.density.problem.coordinates
        points = weights.reshape(-1, weights.shape[-1])
        if isinstance(coordinates, Subspace):
            points, log_hedge = _hedge_unknown_units(coordinates, self.is_number, points)
        else:
            log_hedge = np.zeros(len(points))
        sampled, log_rest = coordinates.project(points)
        z = self.gaussian.whiten(sampled)
        log_g = self.gaussian.log_density_at(z) + log_rest + log_hedge
        log_weights = -self.target.evaluate(z)[0]
        log_mean = np.logaddexp(self.log_panel_weight, log_weights) - np.log(len(self.panel) + 1)
        learned = np.reshape([log_g + log_weights - log_mean, log_g], (2, *weights.shape[:-1]))
        if isinstance(self.family, CustomModel) and self.family.has_proper_prior:
            log_prior = np.nan_to_num(self.family.log_prior(weights), nan=-np.inf, neginf=-np.inf)
            learned = np.logaddexp(
                learned + math.log1p(-_PRIOR_SHARE), log_prior + math.log(_PRIOR_SHARE)
            )
        return LogDensities(*learned)


@dataclass(frozen=True)
class PriorReference:
    """The model's own prior, for a fit with no prior rows."""

    family: Family
    panel: np.ndarray
    gaussian = None

    def log_densities(self, weights: np.ndarray) -> LogDensities:
        log_prior = self.family.log_prior(weights)
        return LogDensities(log_prior, log_prior)


def _hedge_unknown_units(
    subspace: Subspace, is_number: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give heavy tails to the weights of numbers that are constant in the prior rows.

    Those rows cannot tell such a column's unit, so its weight may be of any size, and a Gaussian
    of the wrong width would cost thousands of nats. Returns the points with these weights at
    zero, and the log of their new density over the Gaussian's at zero.
    """
    idle = np.flatnonzero(is_number & ~subspace.varies)
    if not len(idle):
        return points, np.zeros(len(points))
    weights = points.reshape(len(points), len(subspace.contrasts), -1).copy()
    size = weights.shape[1]
    radii = np.linalg.norm(weights[..., idle], axis=1) / subspace.prior_scale
    # The logit at the centre stays as it is.
    weights[..., len(is_number) :] += (weights[..., idle] @ subspace.centre[idle])[..., None]
    weights[..., idle] = 0.0
    # ln radius is Laplace, and the direction uniform.
    log_sphere = math.log(2) + size / 2 * math.log(math.pi) - gammaln(size / 2)
    log_wide = -np.abs(np.log(radii)) / _ODD_UNIT_SPREAD - math.log(2 * _ODD_UNIT_SPREAD)
    log_wide += size / 2 * math.log(2 * math.pi) - log_sphere - size * np.log(radii)
    by_rate = [
        np.logaddexp(math.log1p(-rate) - radii**2 / 2, math.log(rate) + log_wide).sum(1)
        for rate in _ODD_UNIT_RATES
    ]
    log_hedge = logsumexp(by_rate, axis=0, b=_ODD_UNIT_WEIGHTS[:, None])
    return weights.reshape(points.shape), log_hedge
