"""Gaussian fits against closed forms."""

import numpy as np
import pytest

from bayespac.inference.gaussian import low_rank
from bayespac.inference.gaussian.dense import laplace, refine
from bayespac.inference.gaussian.distribution import Gaussian, LowRankRoot, elbo

SIZE = 12


def normal_target(mean, covariance, wall=np.inf):
    """ln t of a normalised Gaussian, undefined where the first weight passes `wall`."""
    precision = np.linalg.inv(covariance)

    def evaluate(q, z):
        offsets = q.points(z) - mean
        squares = np.sum(offsets @ precision * offsets, axis=1)
        log_t = -0.5 * (squares + np.linalg.slogdet(2 * np.pi * covariance)[1])
        gradients = -offsets @ precision @ root_of(q)
        is_beyond = np.abs(offsets[:, 0]) > wall
        log_t[is_beyond], gradients[is_beyond] = -np.inf, np.nan
        return log_t, gradients

    return evaluate


def root_of(q):
    return q.root.times(np.eye(len(q.mean))).T


def checked(q):
    """The reference is a density only if its running log determinant is its root's."""
    assert q.log_det == pytest.approx(np.linalg.slogdet(root_of(q))[1], abs=1e-9)
    return q


@pytest.mark.parametrize("seed", range(3))
def test_a_dense_fit_recovers_a_gaussian(seed):
    rng = np.random.default_rng(seed)
    mean, root = rng.normal(0, 3, SIZE), rng.normal(size=(SIZE, SIZE)) / 10
    evaluate = normal_target(mean, root @ root.T)
    start = Gaussian.diagonal(np.zeros(SIZE), np.ones(SIZE))
    fitted = refine(evaluate, laplace(evaluate, start), rng)
    assert elbo(evaluate, fitted, rng) == pytest.approx(0, abs=1e-6)
    q = checked(fitted)
    assert np.allclose(q.mean, mean)
    assert np.allclose(root_of(q) @ root_of(q).T, root @ root.T)


def test_a_low_rank_fit_beats_the_best_diagonal_one(monkeypatch):
    monkeypatch.setattr(low_rank, "RANK", 6)
    rng = np.random.default_rng(0)
    mean, sds, factors = rng.normal(size=40), rng.uniform(0.5, 2, 40), rng.normal(size=(40, 2))
    precision = np.diag(sds**-2) + factors @ factors.T / 4
    evaluate = normal_target(mean, np.linalg.inv(precision))
    best_diagonal = (np.linalg.slogdet(precision)[1] - np.log(np.diag(precision)).sum()) / 2
    start = Gaussian.diagonal(np.zeros(40), np.ones(40), dense=False)
    fitted = low_rank.fit_low_rank(evaluate, start, rng)
    assert best_diagonal / 4 < elbo(evaluate, fitted, rng) < 0.1
    assert np.allclose(checked(fitted).mean, mean, atol=0.1)


def test_a_low_rank_gaussian_takes_the_means_and_variances_of_draws():
    rng = np.random.default_rng(0)
    basis, core = np.linalg.qr(rng.normal(size=(SIZE, 2)))[0].T, np.diag([0.5, 2.0])
    q = Gaussian(np.zeros(SIZE), LowRankRoot(np.ones(SIZE), basis, core), 0.0)
    z = rng.normal(1, np.linspace(1, 3, SIZE), (4, 50, SIZE))
    wider = checked(low_rank.match_variances(q, z))
    assert np.allclose(wider.mean, q.points(z).mean((0, 1)))
    assert np.allclose(np.sum(root_of(wider) ** 2, axis=1), q.points(z).var((0, 1)))


@pytest.mark.parametrize("is_dense", [True, False])
def test_a_fit_draws_back_from_where_the_density_is_undefined(is_dense, monkeypatch):
    monkeypatch.setattr(low_rank, "RANK", 6)
    evaluate = normal_target(np.zeros(SIZE), np.eye(SIZE), wall=8.0)
    start = Gaussian.diagonal(np.zeros(SIZE), np.full(SIZE, 8.0), dense=is_dense)
    fit = refine if is_dense else low_rank.fit_low_rank
    q = checked(fit(evaluate, start, np.random.default_rng(0)))
    assert np.allclose(q.root.variances(), 1, atol=0.5)
