"""From a density and its Gaussian fit to draws that can be certified."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayespac._runtime.progress import Progress
from bayespac._runtime.threads import blocks
from bayespac.inference.density import WhitenedDensity
from bayespac.inference.draws import ByChain, ByDraw, WeightedDraws, predicting_positions
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.health import SamplerHealth
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.diagnostics import mixing
from bayespac.inference.sampling.nuts import Transition
from bayespac.inference.sampling.pilot import make_plan
from bayespac.inference.sampling.plan import RunSize, SamplingPlan, chains_for
from bayespac.model.interface import Density, Describe
from bayespac.model.posterior import Posterior

_ANNEALING_POWER = 1.5  # beta rises slowly at first
_DRAWS_AT_ONCE = 1024
_SINGLE_PRECISION_FROM = 2**25  # reported values
_STATISTICS = (
    "energy",
    "acceptance_rate",
    "n_steps",
    "tree_depth",
    "max_energy_error",
    "diverging",
)

# For the second attempt.
_MANY_DIVERGENCES = 8
_GOOD_ACCEPTANCE = 0.85
_HOPELESS_R_HAT = 1.3
_AIMED_R_HAT_EXCESS, _AIMED_ESS = 0.004, 2500  # well inside the limits
_MOST_LENGTHENING = 6.0


@dataclass(frozen=True, kw_only=True)
class Run:
    """One attempt's chains."""

    q: Gaussian  # whose coordinates the record is in
    record: Transition
    log_t: ByDraw  # of the sampled vector
    log_start_weights: ByChain  # ln W


class Sample(NamedTuple):
    posterior: Posterior  # all draws, as they are reported
    health: SamplerHealth
    draws: WeightedDraws  # those that predict


def sample(
    whitened: WhitenedDensity,
    size: RunSize,
    describe: Describe,
    n_weights: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Sample:
    """Sample, and once more from fresh starts if the quantities of `describe` mix badly."""
    progress.begin("Tuning NUTS")
    density, chains, draws = whitened.density, size.chains, size.draws
    if chains == "auto":
        chains = chains_for(density.placement.batch, n_weights)
    plan = make_plan(whitened, rng, chains)

    def attempt(plan: SamplingPlan, number: int, stage: str) -> Sample:
        plan = plan if draws == "auto" else replace(plan, draws=draws)
        progress.begin(stage, plan.burn_in + plan.draws)
        result = run(whitened, rng, plan, progress.advance)
        progress.begin("Checking convergence")
        posterior, predicting = as_weights(result, density, rng, describe)
        step_size = np.full_like(result.log_t, plan.kernel.step_size)
        posterior = replace(posterior, stats=posterior.stats | {"step_size": step_size})
        return Sample(posterior, _health(posterior, number, density.placement.name), predicting)

    first = attempt(plan, 1, "Sampling")
    # A length that the user fixed leaves only divergences to cure.
    if first.health.is_good or (draws != "auto" and not first.health.divergences):
        return first
    plan = _more_careful(plan, first, n_weights)
    del first
    return attempt(plan, 2, "Sampling again, with more care")  # it stands, good or bad


def run(
    whitened: WhitenedDensity,
    rng: np.random.Generator,
    plan: SamplingPlan,
    advanced: Callable[[int], None] | None = None,
) -> Run:
    """Carry out a plan with fresh chains. Nothing that they do changes it."""
    betas = np.linspace(0, 1, plan.annealing + 2)[1:] ** _ANNEALING_POWER
    chains = Chains(whitened, rng, plan.chains, plan.candidates, betas[0])
    if plan.annealing:
        chains.anneal(plan.annealing_kernel, betas[1:])
    if plan.metric:
        chains.move_to(plan.metric)
    record = chains.run(plan.kernel, plan.burn_in + plan.draws, advanced)
    record = Transition(*(field[:, plan.burn_in :] for field in record))
    q, constant = chains.whitened.q, chains.whitened.constant
    log_t = constant - record.remainder.astype(float) + q.log_density_at(record.z)
    return Run(q=q, record=record, log_t=log_t, log_start_weights=chains.log_weights)


def as_weights(
    result: Run, density: Density, rng: np.random.Generator, describe: Describe
) -> tuple[Posterior, WeightedDraws]:
    """Turn whitened draws into weights, a few chains at a time, and keep those that predict."""
    record, (n_chains, n_draws) = result.record, result.log_t.shape
    kept = predicting_positions(n_chains, n_draws)
    predicting, variables = [], dict[str, np.ndarray]()
    for chains in blocks(n_chains, max(_DRAWS_AT_ONCE // n_draws, 1)):
        z = record.z[chains].astype(float)
        sampled = result.q.points(z.reshape(-1, z.shape[-1])).reshape(z.shape)
        weights = density.coordinates.lift(sampled, rng)
        predicting.append(weights[:, kept])
        described = describe(weights)
        dtype = np.float32 if n_chains * weights[0].size >= _SINGLE_PRECISION_FROM else float
        for name, values in described.variables.items():
            if name not in variables:
                variables[name] = np.empty((n_chains, *values.shape[1:]), dtype)
            variables[name][chains] = values
    stats = {name: np.array(getattr(record, name)) for name in _STATISTICS} | {"lp": result.log_t}
    return replace(described, variables=variables, stats=stats), WeightedDraws.of(
        density.coordinates,
        np.concatenate(predicting),
        result.log_t[:, kept],
        result.log_start_weights,
    )


def _health(posterior: Posterior, attempt: int, device: str) -> SamplerHealth:
    mixed, diverging = mixing(posterior.quantities()), posterior.stats["diverging"]
    return SamplerHealth(
        r_hat=float(mixed.r_hat.max()),
        ess_bulk=float(mixed.ess_bulk.min()),
        ess_tail=float(mixed.ess_tail.min()),
        divergences=int(diverging.sum()),
        chains=diverging.shape[0],
        draws=diverging.shape[1],
        attempt=attempt,
        device=device,
    )


def _more_careful(plan: SamplingPlan, failed: Sample, n_weights: int) -> SamplingPlan:
    health = failed.health
    if health.divergences:
        refinements = 3 if health.divergences > _MANY_DIVERGENCES else 2
        plan = replace(plan, kernel=plan.kernel.finer(refinements))
    elif failed.posterior.stats["acceptance_rate"].mean() < _GOOD_ACCEPTANCE:
        plan = replace(plan, kernel=plan.kernel.finer(1))
    if health.r_hat > _HOPELESS_R_HAT:
        return plan.with_draws(0, n_weights)  # length cannot join separate modes
    # Both R-hat - 1 and 1 / ESS fall in proportion to the length.
    ess = min(health.ess_bulk, health.ess_tail)
    shortfall = max(1.0, (health.r_hat - 1) / _AIMED_R_HAT_EXCESS, _AIMED_ESS / ess)
    return plan.with_draws(plan.draws * min(shortfall, _MOST_LENGTHENING), n_weights)
