"""The reference is a normalised density that no bound row can reach."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from bayespac import BayesPACClassifier
from bayespac._runtime.progress import Progress
from bayespac._runtime.spread import SpreadMatrix
from bayespac.certificate import reference
from bayespac.data import dataset
from bayespac.estimator import fitting
from bayespac.inference.density import evaluator
from bayespac.inference.gaussian.distribution import Gaussian, LowRankRoot
from bayespac.model.builtin.subspace import split_weights
from tests.builders import density_of, linear_model


@pytest.mark.parametrize("prior_scale", [2.5, "auto"])
def test_bound_rows_reach_neither_encoder_nor_reference(monkeypatch, mixed_table, prior_scale):
    X, y = mixed_table
    is_prior = np.arange(len(y)) % 2 == 0
    monkeypatch.setattr(dataset, "split", lambda *_: (is_prior, None, 7))
    references = []
    learn = fitting.learn_reference
    monkeypatch.setattr(
        fitting, "learn_reference", lambda *a: references.append(learn(*a)) or references[-1]
    )

    rng, other, other_y = np.random.default_rng(0), X.copy(), y.copy()
    other.loc[~is_prior, ["size", "age"]] = rng.normal(3, 9, (125, 2))
    other.loc[~is_prior, "colour"] = rng.choice(["green", "black"], 125)
    other_y[~is_prior] = y[~is_prior].map({"cat": "dog", "dog": "eel", "eel": "cat"})
    first, second = (
        BayesPACClassifier(prior_scale=prior_scale).fit(*rows)._fitted
        for rows in ((X, y), (other, other_y))
    )
    assert first.encoder == second.encoder
    assert first.certificate.scheme == second.certificate.scheme
    first, second = first.predictor, second.predictor
    assert np.array_equal(first.panel.weights, second.panel.weights)
    densities = [found.panel_and_density(None, first.draws.weights)[1] for found in references]
    assert np.array_equal(*densities)
    assert not np.allclose(first.draws.weights.mean((0, 1)), second.draws.weights.mean((0, 1)))


def test_the_resampled_density_integrates_to_one_on_average(monkeypatch):
    X, y = np.array([[-1.0], [0.5], [2.0]]), np.array([0, 1, 1])
    model = linear_model(X, fit_intercept=False)
    poor = Gaussian.diagonal(np.zeros(1), np.array([0.8]))
    monkeypatch.setattr(reference, "PANEL_SIZE", 2)
    monkeypatch.setattr(reference, "approximate", lambda *_: poor)
    grid, rng, progress = np.linspace(-6, 6, 160), np.random.default_rng(0), Progress()

    def mass():
        learned = reference.learn_reference(model, (SpreadMatrix(X), y), False, rng, progress)
        return np.exp(learned.panel_and_density(model, grid[None, :, None])[1]).sum((1, 2))

    masses = np.array([mass() for _ in range(600)]) * (grid[1] - grid[0])
    assert np.allclose(masses[:, 1], 1, atol=1e-3)
    assert masses[:, 0].std() > 0.1
    assert abs(masses[:, 0].mean() - 1) < 4 * masses[:, 0].std() / np.sqrt(600) < 0.1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_heavy_tails_for_a_constant_column_are_normalised(n_classes):
    X = np.array([[1.0, 4.0], [2.0, 4.0], [4.0, 4.0]])
    model = linear_model(X, n_classes)
    with_heavy_tails = density_of(model, X, np.arange(3) % n_classes).with_heavy_tails
    size = model.scorer.n_scores
    log_radii = np.linspace(-70, 70, 28_001)
    weights = np.zeros((len(log_radii), size, 3))
    weights[:, 0, 1] = np.exp(log_radii)
    log_tails = with_heavy_tails(lambda _: 0.0)(weights.reshape(len(weights), -1))
    sphere = {1: 2, 3: 4 * np.pi}[size]
    density = np.exp(log_tails + size * norm.logpdf(0, scale=1.5) + size * log_radii) * sphere
    assert density.sum() * (log_radii[1] - log_radii[0]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_a_column_that_is_constant_in_the_prior_rows_costs_little(monkeypatch, table, unit):
    X, y = table
    monkeypatch.setattr(dataset, "split", lambda *_: (np.arange(200) % 2 == 0, None, 7))
    rare = np.where(np.arange(200) == 1, 3 * unit, 0.0)
    plain, with_rare = (BayesPACClassifier().fit(rows, y) for rows in (X, X.assign(rare=rare)))
    assert with_rare.certificate_.complexity < plain.certificate_.complexity + 9


def test_a_sparse_count_that_is_0_or_1_in_the_prior_rows_costs_little(monkeypatch, table):
    X, y = table
    monkeypatch.setattr(dataset, "split", lambda *_: (np.arange(200) % 2 == 0, None, 7))
    count, positives = np.zeros(200), np.flatnonzero(y)
    count[positives[positives % 2 == 0][0]], count[positives[positives % 2 == 1][0]] = 1, 2
    plain, with_count = (BayesPACClassifier().fit(rows, y) for rows in (X, X.assign(count=count)))
    assert with_count.certificate_.complexity < plain.certificate_.complexity + 2


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "fit_intercept"), [(40, 2, True), (3, 4, True), (40, 3, False)]
)
def test_the_sampled_subspace_and_the_rest_make_up_the_whole_model(
    n_rows, n_classes, fit_intercept
):
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, (n_rows, 4))
    X = np.column_stack([X, X[:, 0] + X[:, 1], np.full(n_rows, 2.5)])
    y = np.arange(n_rows) % n_classes
    model = linear_model(X, n_classes, fit_intercept=fit_intercept)
    density = density_of(model, X, y)
    assert density.size < model.scorer.n_weights
    q = Gaussian.diagonal(np.zeros(density.size), np.ones(density.size))
    sampled = rng.normal(size=(5, density.size))
    weights = density.coordinates.lift(sampled, rng)
    projected, log_rest = density.coordinates.project(weights)
    assert np.allclose(projected, sampled)

    w, b = split_weights(weights, model.scorer.n_scores, X.shape[1])
    log_joint = norm.logpdf(w, 0, 1.5 / np.append(X.std(0)[:-1], 1)).sum((1, 2))
    log_joint += fit_intercept * norm.logpdf(b + w @ X.mean(0), 0, 5).sum(1)
    logits = w @ X.T + b[..., None]
    logits = np.concatenate([0 * logits, logits], axis=1) if n_classes == 2 else logits
    log_joint += (logits[:, y, np.arange(n_rows)] - np.logaddexp.reduce(logits, axis=1)).sum(1)
    assert np.allclose(evaluator(density)(q, sampled)[0] + log_rest, log_joint, atol=2e-3)


def test_a_low_rank_gaussian_is_the_dense_one_that_it_stands_for():
    rng = np.random.default_rng(0)
    root = LowRankRoot(
        rng.lognormal(size=6), np.linalg.qr(rng.normal(size=(6, 2)))[0].T, rng.normal(size=(2, 2))
    )
    q = replace(Gaussian.diagonal(rng.normal(size=6), root.scales), root=root)
    matrix, z = root.times(np.eye(6)).T, rng.normal(size=(3, 6))
    assert np.allclose(q.whiten(q.points(z)), z)
    assert np.allclose(root.variances(), np.diag(matrix @ matrix.T))
    assert abs(np.linalg.det(matrix)) == pytest.approx(
        abs(root.scales.prod() * np.linalg.det(root.core))
    )
