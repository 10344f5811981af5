"""The Gaussian that is close to a posterior."""

import numpy as np

from bayespac.inference.density import evaluator
from bayespac.inference.gaussian.dense import laplace, refine
from bayespac.inference.gaussian.distribution import Gaussian, elbo
from bayespac.inference.gaussian.low_rank import fit_low_rank
from bayespac.model.interface import Density

MOST_DENSE = 2000  # weights
_FIRST_SD = 0.3  # of each weight, where the prior's is not known
_GRADUAL_STEPS = 48


def is_dense(density: Density) -> bool:
    """Whether its Gaussian has a full covariance matrix."""
    return density.size <= MOST_DENSE


def approximate(
    density: Density, rng: np.random.Generator, near: Gaussian | None = None
) -> Gaussian:
    """A posterior that may have several modes is fitted from `near`, to stay in its mode."""
    evaluate, dense = evaluator(density), is_dense(density)
    sds = density.prior.sds if density.prior else np.full(density.size, _FIRST_SD)
    if density.is_log_concave:
        start = Gaussian.diagonal(np.zeros(density.size), sds, dense=dense)
    else:  # off any saddle at zero
        mean = rng.standard_normal(density.size) * sds
        start = near or Gaussian.diagonal(mean, sds, dense=dense)
    if not dense:
        return fit_low_rank(evaluate, start, rng)
    newton = refine(evaluate, laplace(evaluate, start), rng)
    if density.is_log_concave:
        return newton
    # Newton falls into the funnels of hierarchical priors; natural gradients alone travel slowly.
    gradual = refine(evaluate, start, rng, _GRADUAL_STEPS)
    # Leaving the mode of `near` would cost the bound far more than a few nats of fit.
    margin = density.size if near else 0
    is_newton_better = elbo(evaluate, newton, rng) > elbo(evaluate, gradual, rng) + margin
    return newton if is_newton_better else gradual
