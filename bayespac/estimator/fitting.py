"""The steps of a fit, in order: encode, reference, posterior, losses, certificate."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeGuard

import numpy as np

from bayespac._runtime import cluster
from bayespac._runtime.devices import DeviceChoice, check_choice, fitting_on
from bayespac._runtime.jax_threads import check_not_forked
from bayespac._runtime.progress import Progress
from bayespac._runtime.threads import column_statistics, take_rows
from bayespac.certificate import Certificate
from bayespac.certificate.accountant import UNITS, Ledger, Tally, unit_weights
from bayespac.certificate.drift import find_drift
from bayespac.certificate.reference import PANEL_SIZE, LearnedReference, PriorReference
from bayespac.certificate.rules import Losses, row_losses
from bayespac.data.dataset import Dataset, Decided, prepare
from bayespac.data.limits import check_draws
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.settings import Settings
from bayespac.inference.approximate import SCALE_GRID, approximate, with_best_scale
from bayespac.inference.evidence import evidence_and_divergences
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.inference.health import Estimate, SamplerHealth
from bayespac.inference.sampling.plan import chains_for
from bayespac.inference.sampling.sampler import sample
from bayespac.model.builtin.coefficient_map import CoefficientMap
from bayespac.model.builtin.linear import LinearModel
from bayespac.model.custom.function import CustomModel
from bayespac.model.custom.layout import Layout
from bayespac.model.custom.sites import Sites
from bayespac.model.custom.vetting import vet
from bayespac.model.ensemble import Ensemble
from bayespac.model.interface import Family

_LARGEST_FEATURE = 1e30  # sampling is in float32
_USUAL_CHAINS, _USUAL_DRAWS = 16, 320  # the fewest that "auto" gives


def encode(
    X: Any, y: Any, settings: Settings, is_built_in: bool, like: Decided | None = None
) -> Dataset:
    centres = settings.fit_intercept or not is_built_in  # centring would bring an intercept back
    check_not_forked()
    data = prepare(X, y, settings, centres=centres, processes=cluster.processes(), like=like)
    cluster.processes().together(partial(_check_sizes, data))
    return data


def _check_sizes(data: Dataset) -> None:
    low, high, _ = column_statistics(data.X)
    if max(high.max(), -low.min()) > _LARGEST_FEATURE:
        row, feature = np.unravel_index(np.abs(data.X).argmax(), data.X.shape)
        raise ValueError(
            f"Column {data.encoder.features[feature].column!r} is over {_LARGEST_FEATURE:g} times "
            f"its usual size in row {row}. Correct that value, or take logarithms."
        )


def fit(
    X: Any,
    y: Any,
    model: Callable[..., Any] | None,
    settings: Settings,
    device: DeviceChoice,
    progress: Progress,
) -> Fitted:
    check_choice(device)
    check_size = partial(
        check_draws, settings.chains or _USUAL_CHAINS, settings.draws or _USUAL_DRAWS
    )
    check_size(1)
    data = encode(X, y, settings, is_built_in=model is None)
    family = cluster.processes().together(partial(_family, model, data, settings))
    check_size(len(family.live))
    with fitting_on(device, len(data.y), len(family.live)):
        fitted = _fit_encoded(data, family, settings, device, progress)
    if len(set(cluster.gather_json(fitted.certificate.to_json()))) > 1:
        raise ValueError(
            "The processes reached different results. Give them the same settings, library "
            "versions and kind of processor."
        )
    name = getattr(y, "name", None)
    return replace(fitted, target=name if isinstance(name, str) and name else None)


def _fit_encoded(
    data: Dataset, untuned: Family, settings: Settings, device: DeviceChoice, progress: Progress
) -> Fitted:
    reference_rng, rng = np.random.default_rng(data.seed).spawn(2)
    progress.begin("Fitting the reference")
    family = untuned
    if _tunes_scale(untuned, settings):
        family = with_best_scale(untuned, data.X, data.y, rng)
    reference: LearnedReference | PriorReference
    if settings.prior_fraction:
        reference = learn_reference(untuned, data, settings, reference_rng)
    else:
        reference = PriorReference(family, family.draw_prior(reference_rng, PANEL_SIZE))

    progress.begin("Finding the posterior")
    density, q = approximate(family, data.X, data.y, rng, near=reference.gaussian)
    target = density.whiten(q)
    contrasts = CoefficientMap.of(data, family) if isinstance(family, LinearModel) else None
    describe = contrasts or Sites(density.problem.rows, _layout(data))
    found = sample(
        target,
        rng,
        chains=settings.chains or chains_for(density.batch, len(family.live)),
        draws=settings.draws,
        describe=describe,
        progress=progress,
    )

    progress.begin("Certifying")
    sampled, log_rest = density.problem.coordinates.project(found.weights)
    log_ratios = [
        found.log_t + log_rest - log_p for log_p in reference.log_densities(found.weights)
    ]
    complexities = [float(ratio.mean() - found.log_start_weights.mean()) for ratio in log_ratios]
    log_q = q.log_density_at(q.whiten(sampled.reshape(-1, density.size))).reshape(log_rest.shape)
    log_evidence, kl_reference, kl_prior = evidence_and_divergences(
        target,
        rng,
        found.log_t - log_q,
        [log_ratios[0], found.log_t - density.log_prior(sampled)],
    )
    if isinstance(family, CustomModel) and not family.has_proper_prior:
        log_evidence = kl_prior = Estimate(np.nan, np.nan)

    draws = Ensemble(family, found.weights, device)
    panel = Ensemble(family, reference.panel[None], device)
    losses = row_losses(draws, panel, *bound_rows(data))
    ledger = make_ledger(losses, data, settings, family, found.health, *complexities)
    by_class = cluster.total(np.bincount(data.y, unit_weights(data.groups)[0], len(data.classes)))
    class_shares = by_class / by_class.sum()
    notices = data.notices
    if contrasts and _is_separated(q, density.problem.spread, ledger.overall, class_shares):
        notices += (
            "The classes are separated, or nearly, so the prior sets the size of the weights.",
        )
    certificate = Certificate(
        **vars(ledger.claims()),
        delta=settings.delta,
        shares=ledger.shares(),
        complexity=ledger.complexity,
        kl_reference=kl_reference,
        kl_prior=kl_prior,
        log_evidence=log_evidence,
        n_rows=int(cluster.total(len(data.y))),
        n_draws=draws.size,
        unit=UNITS[data.grouping],
        baseline=float(1 - class_shares.max()),
        commonest_class=str(data.classes[class_shares.argmax()]),
        sampler=found.health,
        assumptions=ledger.assumptions(),
        notices=notices,
        any_mix=ledger.any_mix(),
        subjects=data.subjects,
        drift=find_drift(data, losses.vote),
    )
    return Fitted(
        settings=settings,
        encoder=data.encoder,
        classes=data.classes,
        class_order=data.class_order,
        target=None,
        fingerprint=data.fingerprint,
        draws=draws,
        panel=panel,
        posterior=found.posterior,
        baseline_levels=contrasts.baseline_levels if contrasts else {},
        ledger=ledger,
        certificate=certificate,
    )


def learn_reference(
    family: Family, data: Dataset, settings: Settings, rng: np.random.Generator
) -> LearnedReference:
    X, y = take_rows(data.X, data.is_prior), data.y[data.is_prior]
    if _tunes_scale(family, settings):
        family = with_best_scale(family, X, y, rng)
    is_number = np.array([feature.kind == "number" for feature in data.encoder.features])
    return LearnedReference.fit(family, X, y, is_number, rng)


def bound_rows(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return take_rows(data.X, ~data.is_prior), data.y[~data.is_prior]


def make_ledger(
    losses: Losses,
    data: Dataset,
    settings: Settings,
    family: Family,
    health: SamplerHealth,
    complexity: float,
    pair_complexity: float,
) -> Ledger:
    """Tally the bound rows' `losses`, all together and by class."""
    y = data.y[~data.is_prior]

    def tallies(groups: np.ndarray) -> tuple[Tally, ...]:
        classes = range(len(data.classes))
        by_class = (Tally.of(losses, groups, np.flatnonzero(y == k)) for k in classes)
        return Tally.of(losses, groups, slice(None)), *by_class

    overall, *by_class = tallies(data.groups[~data.is_prior])
    is_guess = data.grouping == "copies" and settings.copies == "auto"
    picks_prior = _tunes_scale(family, settings) and not settings.prior_fraction
    return Ledger(
        overall=overall,
        by_class=tuple(by_class),
        ungrouped=tallies(np.arange(len(y))) if is_guess else (),
        complexity=complexity,
        pair_complexity=pair_complexity,
        delta=settings.delta,
        chains=health.chains,
        attempt=health.attempt,
        grouping=data.grouping,
        has_prior_rows=bool(settings.prior_fraction),
        n_priors=len(SCALE_GRID) if picks_prior else 1,
    )


def _tunes_scale(family: Family, settings: Settings) -> TypeGuard[LinearModel]:
    return isinstance(family, LinearModel) and settings.prior_scale is None


def _layout(data: Dataset) -> Layout:
    return Layout.of(data.encoder, data.classes, data.class_order)


def _family(model: Callable[..., Any] | None, data: Dataset, settings: Settings) -> Family:
    if model is not None:
        return vet(
            model,
            _layout(data),
            data.X,
            data.y,
            needs_fixed_prior=not settings.prior_fraction,
        )
    return LinearModel(
        n_features=data.X.shape[1],
        n_classes=len(data.classes),
        prior_scale=settings.prior_scale or 1.0,
        fit_intercept=settings.fit_intercept,
        standardise=bool(settings.prior_fraction),
    )


def _is_separated(q: Gaussian, prior_sds: np.ndarray, tally: Tally, shares: np.ndarray) -> bool:
    """Whether errors are rare and the prior gives much of the curvature along the mean weights.

    Its share there is a third for separated classes, and falls to zero with more rows otherwise.
    """
    total = np.sum(q.whiten(np.zeros((1, len(q.mean)))) ** 2)
    return bool(
        tally.vote < 0.06 * (1 - shares.max()) and np.sum((q.mean / prior_sds) ** 2) > total / 8
    )
