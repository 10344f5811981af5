"""The steps of a fit, in order. docs/architecture.md follows them through the folders."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayespac._runtime import DeviceChoice, cluster
from bayespac._runtime.devices import check_choice, fitting_on
from bayespac._runtime.progress import Progress
from bayespac.certificate.certify import certify
from bayespac.certificate.reference import learn_reference
from bayespac.certificate.scheme import make_scheme
from bayespac.data.dataset import Dataset, Decided, prepare
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.settings import Settings
from bayespac.inference.infer import infer
from bayespac.inference.prior_scale import SCALE_GRID
from bayespac.inference.sampling.plan import check_run_size
from bayespac.model.interface import Model
from bayespac.model.kinds import Recipe, recipe_for


def fit(
    X: Any,
    y: Any,
    function: Callable[..., Any] | None,
    settings: Settings,
    device: DeviceChoice,
    progress: Progress,
) -> Fitted:
    check_choice(device)
    check_run_size(settings, n_weights=1)
    recipe = recipe_for(function, settings)
    tunes = recipe.tunes_prior_scale

    scheme = make_scheme(
        settings.delta, bool(settings.prior_fraction), len(SCALE_GRID) if tunes else 1
    )
    data = read_rows(X, y, settings, recipe)
    model = build_model(recipe, data, settings)
    reference_rng, rng = np.random.default_rng(data.seed).spawn(2)
    with fitting_on(device, len(data.y), model.scorer.n_weights):
        reference = learn_reference(model, data.prior_rows(), tunes, reference_rng, progress)
        inference = infer(model, data, tunes, settings, reference.gaussian, rng, progress)
        certified = certify(scheme, reference, inference, data, device, rng, progress)

    data.processes.require_same(
        certified.certificate.to_dict(),
        "The processes reached different results. Give them the same settings, library versions "
        "and kind of processor.",
    )
    name = getattr(y, "name", None)
    return Fitted(
        settings=settings,
        encoder=data.encoder,
        classes=data.classes,
        class_order=data.class_order,
        target=name if isinstance(name, str) and name else None,
        fingerprint=data.fingerprint,
        posterior=inference.posterior,
        certified=certified,
    )


def read_rows(
    X: Any, y: Any, settings: Settings, recipe: Recipe, like: Decided | None = None
) -> Dataset:
    processes = cluster.processes()
    data = prepare(X, y, settings, centres=recipe.centres_columns, processes=processes, like=like)
    data.check_magnitudes()
    return data


def build_model(recipe: Recipe, data: Dataset, settings: Settings) -> Model:
    model = data.processes.together(lambda: recipe.build(data))
    check_run_size(settings, model.scorer.n_weights)
    return model
