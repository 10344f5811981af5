"""Sharing a process: threads, forks, and memory over many fits."""

import gc
import multiprocessing
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.extend.backend import get_backend
from threadpoolctl import threadpool_info

from bayespac import BayesPACClassifier, load
from bayespac._runtime.devices import fitting_on
from bayespac._runtime.programs import RECENT, programs_for
from bayespac.inference.density import whiten
from bayespac.inference.gaussian.distribution import Gaussian
from bayespac.model.ensemble import Ensemble
from tests.builders import density_of


def slow(X, y=None):
    w = numpyro.sample("w", dist.Normal(0, 2).expand([X.shape[1]]))
    time.sleep(0.01)  # lets other threads in while this one's handlers are on the stack
    numpyro.sample("obs", dist.Bernoulli(logits=X @ w), obs=y)


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(scope="module")
def fitted_at_once(table):
    filters = list(warnings.filters)
    fits = at_once(*(partial(BayesPACClassifier(m).fit, *table) for m in (slow, slow, None)))
    assert warnings.filters == filters
    return fits


def test_fits_at_once_equal_fits_in_turn(fitted_at_once, fitted, table):
    own = BayesPACClassifier(slow).fit(*table)
    for together, alone in zip(fitted_at_once, (own, own, fitted), strict=True):
        assert together.certificate_ == alone.certificate_
        assert together.posterior_.equals(alone.posterior_)


def test_first_calls_from_many_threads(fitted_at_once, table, tmp_path):
    own, _, built_in = fitted_at_once
    own.save(tmp_path / "own.nc")
    calls = [
        partial(method, table[0][:3])
        for clf in (own, built_in)
        for method in (clf.predict, clf.predict_proba, clf.predict_interval)
    ]
    calls += [lambda: load(tmp_path / "own.nc", slow).predict(table[0])] * 2
    for answer, call in zip(at_once(*calls), calls, strict=True):
        assert np.array_equal(answer, call())


def test_overlapping_fits_each_get_their_blas_limit_and_restore_it():
    def fit(n_weights, start, length):
        time.sleep(start)
        with fitting_on("cpu", 1, n_weights):
            time.sleep(length)
            return blas_threads()

    usual, fits = blas_threads(), [(1, 0, 0.1), (1, 0.03, 0.2), (10_000, 0.06, 0)]
    assert at_once(*(partial(fit, *each) for each in fits)) == [{1}, {1}, usual]
    assert blas_threads() == usual


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_what_to_do(fitted_at_once, table, tmp_path):
    own, _, built_in = fitted_at_once
    own.save(tmp_path / "own.nc")

    def child():
        for call in (
            partial(built_in.predict, table[0]),
            partial(own.predict, table[0]),
            partial(load, tmp_path / "own.nc", slow),
            partial(BayesPACClassifier().fit, *table),
            partial(BayesPACClassifier(slow).fit, *table),
        ):
            with pytest.raises(RuntimeError, match=r"forked.*spawn"):
                call()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
    assert len(built_in.predict(table[0])) == len(table[0])


def count_programs():
    gc.collect()
    return len(get_backend().live_executables())


def test_compiled_code_is_freed_once_it_is_neither_recent_nor_in_use(fitted_at_once):
    model, X = fitted_at_once[0]._fitted.model, np.ones((8, 2))
    kept = Ensemble(replace(model), np.ones((1, 1, 2)))
    kept.votes(X)

    def use(n_rows):
        density = density_of(model, np.ones((n_rows, 2)), np.zeros(n_rows))
        whiten(density, Gaussian.diagonal(np.zeros(2), np.ones(2), dense=True))
        return density

    def move_on():
        for other in range(RECENT):
            programs_for(other)
        return count_programs()

    running = use(10)
    before = move_on()
    for n_rows in (11, 12, 13):
        use(n_rows)
    assert count_programs() == before + 3
    assert move_on() == before
    kept.votes(X)
    use(len(running.joint.X))
    assert count_programs() == before
