"""Throwaway chains that choose the kernel and the length of the run.

Nothing here sees a certified chain, so every choice is free.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayespac.inference.density import Whitened
from bayespac.inference.gaussian.dense import match_moments
from bayespac.inference.gaussian.distribution import DenseRoot
from bayespac.inference.gaussian.low_rank import match_variances
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.nuts import Transition
from bayespac.inference.sampling.plan import FINEST, Kernel, SamplingPlan

_CANDIDATES = 32
_LEAST_ACCEPTANCE = 0.65
# A run is ten times longer than its pilot, so stay well below a divergence at 1,000.
_MOST_ENERGY_ERROR, _MOST_CAPPED_ERROR = 100.0, 300.0
# R-hat - 1 is about (2.4 × autocorrelation time - 1) / draws for the unluckiest of many weights.
_DRAWS_PER_AUTOCORRELATION_TIME = 240
# Where a transition is cheap, set-up takes longer than the draws that are needed. Chains then run
# to the customary length, for better quantiles.
_USUAL_DRAWS, _CHEAP_WORK, _WORK_PER_REPORTED_WEIGHT = 1024, 5e5, 2000
_MOST_UNKEPT_GRADIENTS = 2**15  # of a chain, in annealing and again in burn-in
_SLOW = 4.0  # an autocorrelation time at which other coordinates are worth a try
_FEWEST_WINDOWS, _MOST_WINDOWS = 8, 32


class _Trial(NamedTuple):
    kernel: Kernel
    time: float  # of autocorrelation, in transitions
    steps: float  # in a transition
    z: np.ndarray
    n_weights: int


def make_plan(target: Whitened, rng: np.random.Generator, n_chains: int) -> SamplingPlan:
    chains = Chains(target, rng, n_chains, _CANDIDATES)
    annealing = _annealing_steps(chains.log_weights)
    best = first = _try_kernels(chains, Kernel(0), rng)
    metric = None
    # The ELBO favours a q that is too narrow wherever the posterior is skewed or curved.
    is_dense = isinstance(target.q.root, DenseRoot)
    if first.time > _SLOW or (first.kernel.extra_depth and not is_dense):
        refit = match_moments if is_dense else match_variances
        wider = target.density.whiten(refit(target.q, first.z))
        chains.move_to(wider)
        second = _try_kernels(chains, Kernel(max(first.kernel.refinement - 1, 0)), rng)
        if second.time * second.steps < first.time * first.steps:
            best, metric = second, wider
    annealing_kernel = replace(first.kernel, extra_depth=0)
    plan = SamplingPlan(
        chains=n_chains,
        candidates=_CANDIDATES,
        annealing=min(annealing, _MOST_UNKEPT_GRADIENTS >> annealing_kernel.depth),
        annealing_kernel=annealing_kernel,
        metric=metric,
        kernel=best.kernel,
        burn_in=min(math.ceil(4 * best.time), 256, int(_MOST_UNKEPT_GRADIENTS / best.steps)),
        draws=0,
    )
    rows = target.density.problem.rows
    work = len(rows.X) * rows.model.size * best.steps + _WORK_PER_REPORTED_WEIGHT * best.n_weights
    generous = _USUAL_DRAWS * min(1.0, _CHEAP_WORK / work) * min(1.0, 16 / n_chains)
    return plan.with_draws(
        max(_DRAWS_PER_AUTOCORRELATION_TIME * best.time, generous), best.n_weights
    )


def _try_kernels(chains: Chains, kernel: Kernel, rng: np.random.Generator) -> _Trial:
    """Go down the ladder to the coarsest step that is safe, and measure how fast it mixes."""
    target, window = chains.target, max(4, 64 // chains.count)
    most_error = _MOST_ENERGY_ERROR
    if target.density.problem.is_log_concave:  # elsewhere, capped kicks could hide a funnel
        kernel, most_error = replace(kernel, typical_force=chains.typical_force), _MOST_CAPPED_ERROR
    records: list[Transition] = []
    needed = _FEWEST_WINDOWS
    while len(records) < needed:
        records.append(chains.run(kernel, window))
        rates = [record.acceptance_rate.mean() for record in records]
        # A tree of one step either moves or stays put, which makes rejections dearer.
        is_accurate = np.mean(rates) >= (0.85 if kernel.depth == 1 else _LEAST_ACCEPTANCE)
        is_safe = records[-1].max_energy_error.max() <= most_error
        if not (is_accurate and is_safe) and kernel.refinement < FINEST:
            kernel, records = kernel.finer(2 if rates[-1] < 0.3 else 1), []
        elif len(records) == needed:
            z = np.concatenate([record.z for record in records], axis=1)
            sampled = target.q.points(z)
            weights = target.density.problem.coordinates.lift(sampled, rng)
            time = _autocorrelation_time(weights)
            needed = min(max(needed, math.ceil(16 * time / window)), _MOST_WINDOWS)
    # Where the posterior is wider than q, trajectories need longer to cross it.
    widening = np.sqrt(np.max(sampled.var((0, 1)) / target.q.root.variances()))
    kernel = replace(kernel, extra_depth=int(np.log2(max(widening, 1.0))))
    steps = float(np.mean([record.n_steps.max(0) for record in records]))
    return _Trial(kernel, time, steps, z, weights.shape[-1])


def _autocorrelation_time(weights: np.ndarray) -> float:
    """Extrapolate from the worst lag-one correlation of any weight or its distance from centre."""
    centred = weights - weights.mean((0, 1))
    unrelated = min(
        np.min(np.mean(np.diff(series, axis=1) ** 2, (0, 1)) / (2 * series.var((0, 1)) + 1e-300))
        for series in (centred, np.abs(centred))
    )
    return max(2 / max(unrelated, 0.01) - 1, 1.0)


def _annealing_steps(log_weights: np.ndarray) -> int:
    """Uneven start weights cost about half their log variance in nats; annealing evens them."""
    variance = np.var(log_weights) if np.isfinite(log_weights).all() else math.inf
    return 0 if variance < 0.5 else int(np.clip(48 * variance, 64, 256))
