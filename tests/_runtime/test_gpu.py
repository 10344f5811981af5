"""These need a GPU, and are skipped without one."""

import numpy as np
import pytest
from scipy.special import log_expit

from bayespac import BayesPACClassifier, load
from bayespac._runtime import devices
from bayespac.inference import approximate
from bayespac.inference.density import evaluator
from models.label_noise import label_noise
from tests.builders import density_of, linear_model

pytestmark = pytest.mark.skipif(not devices._visible("gpu"), reason="JAX finds no GPU")


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 20))
    return X, X @ rng.normal(size=20) + rng.logistic(size=len(X)) > 0


def assert_same_posterior(ours, theirs):
    ours, theirs = ours.summary(), theirs.summary()
    assert np.allclose(ours["mean"], theirs["mean"], atol=0.1 * theirs["sd"].to_numpy())
    assert np.allclose(ours["sd"], theirs["sd"], rtol=0.06)


def test_large_tables_go_to_the_gpu_and_agree_with_the_cpu(large, monkeypatch):
    monkeypatch.setattr(devices, "LARGE_WORK", 1e6)
    on_gpu, on_cpu = (BayesPACClassifier(device=name).fit(*large) for name in ("auto", "cpu"))
    assert on_gpu.certificate_.sampler.device != on_cpu.certificate_.sampler.device == "cpu"
    assert on_gpu.certificate_.sampler.device in " ".join(str(on_gpu.certificate_).split())
    assert_same_posterior(on_gpu, on_cpu)
    assert on_gpu.certificate_.gibbs.bound == pytest.approx(
        on_cpu.certificate_.gibbs.bound, abs=2e-3
    )
    assert on_gpu.verify(*large)
    assert BayesPACClassifier().fit(*large).certificate_ == on_gpu.certificate_


def test_the_log_density_is_that_of_float64(large):
    """The certificate's complexity is made of these values. TF32 would miss by tenths."""
    X, y = large
    with devices.fitting_on("gpu", *X.shape):
        density = density_of(linear_model(X), X, y)
        q = approximate.approximate(density, np.random.default_rng(0))
        z = np.random.default_rng(1).normal(size=(16, density.size))
        log_t = evaluator(density)(q, z)[0]
    sampled = q.points(z)
    weights = density.coordinates.lift(sampled, None)
    exact = log_expit((weights[:, :-1] @ X.T + weights[:, -1:]) * (2 * y - 1)).sum(1)
    exact -= 0.5 * np.sum((sampled / density.prior.sds) ** 2, axis=1)
    assert np.ptp(log_t - exact) < 5e-3


def test_small_tables_stay_on_the_cpu(fitted):
    assert fitted.certificate_.sampler.device == "cpu"


def test_several_classes_under_a_low_rank_gaussian_agree_with_the_cpu(
    mixed_table, mixed_fitted, monkeypatch
):
    monkeypatch.setattr(approximate, "MOST_DENSE", 2)
    on_gpu = BayesPACClassifier(device="gpu").fit(*mixed_table)
    assert_same_posterior(on_gpu, mixed_fitted)
    assert on_gpu.verify(*mixed_table)


@pytest.mark.parametrize("model", [None, label_noise])
def test_a_model_predicts_the_same_on_another_device(table, tmp_path, model):
    on_gpu = BayesPACClassifier(model, device="gpu").fit(*table)
    on_gpu.save(tmp_path / "model.nc")
    on_cpu = load(tmp_path / "model.nc", model, device="cpu")
    assert np.array_equal(on_gpu.predict(table[0]), on_cpu.predict(table[0]))
    assert np.allclose(on_gpu.predict_proba(table[0]), on_cpu.predict_proba(table[0]), atol=1e-6)
