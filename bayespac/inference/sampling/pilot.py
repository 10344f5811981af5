"""Throwaway chains that choose the kernel and the length of the run.

Nothing here sees a certified chain, so every choice is free.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bayespac.inference.approximate import is_dense
from bayespac.inference.density import WhitenedDensity, whiten
from bayespac.inference.draws import ByChain
from bayespac.inference.gaussian.dense import match_moments
from bayespac.inference.gaussian.low_rank import match_variances
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.nuts import Transition
from bayespac.inference.sampling.plan import FINEST, USUAL_CHAINS, Kernel, SamplingPlan

_CANDIDATES = 32

# A tree of one step either moves or stays put, which makes rejections dearer.
_LEAST_ACCEPTANCE, _LEAST_ONE_STEP_ACCEPTANCE = 0.65, 0.85
_HOPELESS_ACCEPTANCE = 0.3  # below it, a refinement is skipped
# A run is ten times longer than its pilot, so stay well below a divergence at 1,000.
_MOST_ENERGY_ERROR, _MOST_CAPPED_ERROR = 100.0, 300.0
# A kernel is judged after each window of transitions.
_WINDOW_DRAWS, _SHORTEST_WINDOW = 64, 4  # over all chains; of one
_FEWEST_WINDOWS, _MOST_WINDOWS = 8, 32

# Lengths, in autocorrelation times. R-hat - 1 is about (2.4 × that time - 1) / draws for the
# unluckiest of many weights.
_PILOT_TIMES, _BURN_IN_TIMES, _RUN_TIMES = 16, 4, 240
_MOST_BURN_IN = 256
_SLOW = 4.0  # an autocorrelation time at which other coordinates are worth a try
_LEAST_FRESHNESS = 0.01  # 1 - the correlation of successive draws
# Where a transition is cheap, set-up takes longer than the draws that are needed. Chains then run
# to the customary length, for better quantiles.
_USUAL_DRAWS, _CHEAP_WORK, _WORK_PER_REPORTED_WEIGHT = 1024, 5e5, 2000

_EVEN_ENOUGH = 0.5  # variance of ln W at which annealing is not needed
_ANNEALING_PER_VARIANCE, _LEAST_ANNEALING, _MOST_ANNEALING = 48, 64, 256
_MOST_UNKEPT_GRADIENTS = 2**15  # of a chain, in annealing and again in burn-in


class _Trial(NamedTuple):
    kernel: Kernel
    time: float  # of autocorrelation, in transitions
    steps: float  # in a transition
    z: Float[np.ndarray, "chains draws sampled"]
    n_weights: int


def make_plan(whitened: WhitenedDensity, rng: np.random.Generator, n_chains: int) -> SamplingPlan:
    density, chains = whitened.density, Chains(whitened, rng, n_chains, _CANDIDATES)
    annealing = _annealing_steps(chains.log_weights)
    best = first = _try_kernels(chains, Kernel(0), rng)
    metric = None
    # The ELBO favours a q that is too narrow wherever the posterior is skewed or curved.
    if first.time > _SLOW or (first.kernel.extra_depth and not is_dense(density)):
        refit = match_moments if is_dense(density) else match_variances
        wider = whiten(density, refit(whitened.q, first.z))
        chains.move_to(wider)
        second = _try_kernels(chains, Kernel(max(first.kernel.refinement - 1, 0)), rng)
        if second.time * second.steps < first.time * first.steps:
            best, metric = second, wider
    annealing_kernel = replace(first.kernel, extra_depth=0)
    burn_in = min(math.ceil(_BURN_IN_TIMES * best.time), _MOST_BURN_IN)
    plan = SamplingPlan(
        chains=n_chains,
        candidates=_CANDIDATES,
        annealing=min(annealing, _MOST_UNKEPT_GRADIENTS // annealing_kernel.usual_steps),
        annealing_kernel=annealing_kernel,
        metric=metric,
        kernel=best.kernel,
        burn_in=min(burn_in, int(_MOST_UNKEPT_GRADIENTS / best.steps)),
        draws=0,
    )
    work = density.products * best.steps + _WORK_PER_REPORTED_WEIGHT * best.n_weights
    generous = _USUAL_DRAWS * min(1.0, _CHEAP_WORK / work) * min(1.0, USUAL_CHAINS / n_chains)
    return plan.with_draws(max(_RUN_TIMES * best.time, generous), best.n_weights)


def _try_kernels(chains: Chains, kernel: Kernel, rng: np.random.Generator) -> _Trial:
    """Refine the step until it is safe, and measure how fast it mixes."""
    density, q = chains.whitened.density, chains.whitened.q
    window, most_error = max(_SHORTEST_WINDOW, _WINDOW_DRAWS // chains.count), _MOST_ENERGY_ERROR
    if density.is_log_concave:  # elsewhere, capped kicks could hide a funnel
        kernel, most_error = replace(kernel, typical_force=chains.typical_force), _MOST_CAPPED_ERROR
    records: list[Transition] = []
    needed = _FEWEST_WINDOWS
    while len(records) < needed:
        records.append(chains.run(kernel, window))
        rates = [record.acceptance_rate.mean() for record in records]
        least = _LEAST_ONE_STEP_ACCEPTANCE if kernel.depth == 1 else _LEAST_ACCEPTANCE
        is_safe = np.mean(rates) >= least and records[-1].max_energy_error.max() <= most_error
        if not is_safe and kernel.refinement < FINEST:
            kernel, records = kernel.finer(2 if rates[-1] < _HOPELESS_ACCEPTANCE else 1), []
        elif len(records) == needed:
            z = np.concatenate([record.z for record in records], axis=1)
            sampled = q.points(z)
            weights = density.coordinates.lift(sampled, rng)
            time = _autocorrelation_time(weights)
            needed = min(max(needed, math.ceil(_PILOT_TIMES * time / window)), _MOST_WINDOWS)
    # Where the posterior is wider than q, trajectories need longer to cross it.
    widening = np.sqrt(np.max(sampled.var((0, 1)) / q.root.variances()))
    kernel = replace(kernel, extra_depth=int(np.log2(max(widening, 1.0))))
    steps = float(np.mean([record.n_steps.max(0) for record in records]))
    return _Trial(kernel, time, steps, z, weights.shape[-1])


def _autocorrelation_time(weights: Float[np.ndarray, "chains draws weights"]) -> float:
    """Extrapolate from the worst lag-one correlation of any weight or its distance from centre."""
    centred = weights - weights.mean((0, 1))
    unrelated = min(
        np.min(np.mean(np.diff(series, axis=1) ** 2, (0, 1)) / (2 * series.var((0, 1)) + 1e-300))
        for series in (centred, np.abs(centred))
    )
    return max(2 / max(unrelated, _LEAST_FRESHNESS) - 1, 1.0)


def _annealing_steps(log_weights: ByChain) -> int:
    """Uneven start weights cost about half their log variance in nats; annealing evens them."""
    variance = np.var(log_weights) if np.isfinite(log_weights).all() else math.inf
    if variance < _EVEN_ENOUGH:
        return 0
    return int(np.clip(_ANNEALING_PER_VARIANCE * variance, _LEAST_ANNEALING, _MOST_ANNEALING))
