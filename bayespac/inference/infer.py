"""From a model and all rows to draws from its posterior."""

from typing import NamedTuple

import numpy as np

from bayespac._runtime.progress import Progress
from bayespac.data.dataset import Dataset
from bayespac.inference.approximate import approximate
from bayespac.inference.density import WhitenedDensity, whiten
from bayespac.inference.draws import WeightedDraws
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.health import SamplerHealth
from bayespac.inference.prior_scale import with_best_scale, with_scale_on_grid
from bayespac.inference.sampling.plan import RunSize
from bayespac.inference.sampling.sampler import sample
from bayespac.model.interface import Model
from bayespac.model.posterior import Posterior


class Inference(NamedTuple):
    model: Model  # with the prior scale that was used
    whitened: WhitenedDensity
    posterior: Posterior  # all draws, as they are reported
    health: SamplerHealth
    draws: WeightedDraws


def infer(
    model: Model,
    data: Dataset,
    tunes_prior_scale: bool,
    size: RunSize,
    near: Gaussian | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Inference:
    """Set the prior, fit a Gaussian to the posterior, and sample in its coordinates."""
    progress.begin("Finding the posterior")
    rows = model.prepare(data.matrix, data.y)
    if tunes_prior_scale:
        model = with_best_scale(model, rows, rng)
        if not data.has_prior_rows:  # the prior is then the reference, so the choice is paid for
            model = with_scale_on_grid(model)
    density = model.density(rows)
    whitened = whiten(density, approximate(density, rng, near))
    describe, n_weights = model.describer(data, rows), model.scorer.n_weights
    found = sample(whitened, size, describe, n_weights, rng, progress)
    return Inference(model, whitened, *found)
