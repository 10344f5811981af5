"""From a density and its Gaussian fit to draws that can be certified."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayespac._runtime.progress import Progress
from bayespac.inference.density import Whitened
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.health import SamplerHealth
from bayespac.inference.sampling.chains import Chains
from bayespac.inference.sampling.diagnostics import mixing
from bayespac.inference.sampling.nuts import Transition
from bayespac.inference.sampling.pilot import make_plan
from bayespac.inference.sampling.plan import SamplingPlan
from bayespac.model.posterior import Posterior

PREDICTING_DRAWS = 1024
_HOPELESS_R_HAT = 1.3
_DRAWS_AT_ONCE = 1024
_SINGLE_PRECISION_FROM = 2**25  # reported values


@dataclass(frozen=True, kw_only=True)
class Run:
    """One attempt's chains. Arrays have chains first and draws second."""

    q: Gaussian  # whose coordinates the record is in
    record: Transition
    log_t: np.ndarray
    log_start_weights: np.ndarray  # ln W, one for each chain


class Sample(NamedTuple):
    """All draws as they are reported, and the predicting ones with what certifies them."""

    posterior: Posterior
    health: SamplerHealth
    weights: np.ndarray
    log_t: np.ndarray  # of the sampled vector
    log_start_weights: np.ndarray


def predicting_positions(chains: int, draws: int) -> np.ndarray:
    """Return which draws of each chain predict and are certified: evenly spaced, to the last."""
    count = min(draws, -(-PREDICTING_DRAWS // chains))
    return np.arange(1, count + 1) * draws // count - 1


def sample(
    target: Whitened,
    rng: np.random.Generator,
    *,
    chains: int,
    draws: int | None,
    describe: Callable[[np.ndarray], Posterior],
    progress: Progress,
) -> Sample:
    """Sample, and once more from fresh starts if the quantities of `describe` mix badly."""
    progress.begin("Tuning NUTS")
    plan = make_plan(target, rng, chains)

    def attempt(plan: SamplingPlan, number: int, stage: str) -> Sample:
        plan = replace(plan, draws=draws or plan.draws)
        progress.begin(stage, plan.burn_in + plan.draws)
        result = run(target, rng, plan, progress.advance)
        progress.begin("Checking convergence")
        return _digest(target, rng, plan, result, describe, number)

    first = attempt(plan, 1, "Sampling")
    # A length that the user fixed leaves only divergences to cure.
    if first.health.is_good or (draws and not first.health.divergences):
        return first
    plan = _more_careful(plan, first)
    del first
    return attempt(plan, 2, "Sampling again, with more care")  # it stands, good or bad


def run(
    target: Whitened,
    rng: np.random.Generator,
    plan: SamplingPlan,
    advanced: Callable[[int], None] | None = None,
) -> Run:
    """Carry out a plan with fresh chains. Nothing that they do changes it."""
    betas = np.linspace(0, 1, plan.annealing + 2)[1:] ** 1.5
    chains = Chains(target, rng, plan.chains, plan.candidates, betas[0])
    if plan.annealing:
        chains.anneal(plan.annealing_kernel, betas[1:])
    if plan.metric:
        chains.move_to(plan.metric)
    record = chains.run(plan.kernel, plan.burn_in + plan.draws, advanced)
    record = Transition(*(field[:, plan.burn_in :] for field in record))
    q, constant = chains.target.q, chains.target.constant
    log_t = constant - record.remainder.astype(float) + q.log_density_at(record.z)
    return Run(q=q, record=record, log_t=log_t, log_start_weights=chains.log_weights)


def _digest(
    target: Whitened,
    rng: np.random.Generator,
    plan: SamplingPlan,
    result: Run,
    describe: Callable[[np.ndarray], Posterior],
    attempt: int,
) -> Sample:
    """Turn whitened draws into weights, a few chains at a time, and diagnose them."""
    record, kept = result.record, predicting_positions(plan.chains, plan.draws)
    lift = target.density.problem.coordinates.lift
    step = max(_DRAWS_AT_ONCE // plan.draws, 1)
    predicting, variables = [], dict[str, np.ndarray]()
    for first in range(0, plan.chains, step):
        z = record.z[first : first + step].astype(float)
        weights = lift(result.q.points(z.reshape(-1, z.shape[-1])).reshape(z.shape), rng)
        predicting.append(weights[:, kept])
        described = describe(weights)
        is_large = plan.chains * weights[0].size >= _SINGLE_PRECISION_FROM
        for name, values in described.variables.items():
            if name not in variables:
                shape = (plan.chains, *values.shape[1:])
                variables[name] = np.empty(shape, np.float32 if is_large else float)
            variables[name][first : first + step] = values

    names = ("energy", "acceptance_rate", "n_steps", "tree_depth", "max_energy_error", "diverging")
    stats = {name: np.array(getattr(record, name)) for name in names}
    stats |= {"lp": result.log_t, "step_size": np.full_like(result.log_t, plan.kernel.step_size)}
    posterior = replace(described, variables=variables, stats=stats)
    mixed = mixing(posterior.quantities())
    health = SamplerHealth(
        r_hat=float(mixed.r_hat.max()),
        ess_bulk=float(mixed.ess_bulk.min()),
        ess_tail=float(mixed.ess_tail.min()),
        divergences=int(record.diverging.sum()),
        chains=plan.chains,
        draws=plan.draws,
        attempt=attempt,
        device=target.density.device_name,
    )
    weights = np.concatenate(predicting)
    return Sample(posterior, health, weights, result.log_t[:, kept], result.log_start_weights)


def _more_careful(plan: SamplingPlan, failed: Sample) -> SamplingPlan:
    health = failed.health
    if health.divergences:
        plan = replace(plan, kernel=plan.kernel.finer(3 if health.divergences > 8 else 2))
    elif failed.posterior.stats["acceptance_rate"].mean() < 0.85:
        plan = replace(plan, kernel=plan.kernel.finer(1))
    if health.r_hat > _HOPELESS_R_HAT:
        return plan.with_draws(0, failed.weights.shape[-1])  # length cannot join separate modes
    # Both R-hat - 1 and 1 / ESS fall in proportion to the length. Aim well inside the limits.
    shortfall = max(1.0, (health.r_hat - 1) / 0.004, 2500 / min(health.ess_bulk, health.ess_tail))
    return plan.with_draws(plan.draws * min(shortfall, 6.0), failed.weights.shape[-1])
