"""Several CPU devices, and several processes, stand in for GPUs and machines."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bayespac import BayesPACClassifier, load
from bayespac._runtime import devices
from bayespac.inference.sampling.plan import chains_for
from models.tempered import tempered
from tests._runtime.workers import make_table

WORKERS = Path(__file__).with_name("workers.py")
ROOT = WORKERS.parents[2]


@pytest.mark.skipif(bool(devices._visible("gpu")), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_a_clear_error(table):
    with pytest.raises(ValueError, match="finds no GPU"):
        BayesPACClassifier(device="gpu").fit(*table)


def test_only_large_work_goes_to_gpus(monkeypatch):
    monkeypatch.setattr(devices, "_visible", lambda platform: [f"{platform}0", f"{platform}1"])
    assert devices.choose("auto", 1e3) == devices.choose("cpu", 1e3) == ["cpu0"]
    assert devices.choose("gpu", 1e3) == ["gpu0"]
    assert devices.choose("auto", 1e8) == ["gpu0", "gpu1"]


def test_two_devices_agree_with_one():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "tests._runtime.workers", "devices"]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()
    for one, two in json.loads(done.stdout):
        assert (one["device"], two["device"]) == ("cpu", "2 × cpu")
        assert np.allclose(one["means"], two["means"], atol=0.1 * np.array(one["sds"]))
        assert np.allclose(one["sds"], two["sds"], rtol=0.08)
        assert np.allclose(one["bounds"], two["bounds"], atol=0.02)


def run_two_processes(task, folder):
    """Run in a network namespace that has only loopback, since Gloo picks its own address."""
    isolate = ["unshare", "--map-root-user", "--net", "--uts"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("no private network namespace can be made")
    command = [
        *isolate,
        sys.executable,
        "-m",
        "tests._runtime.workers",
        "launch",
        task,
        str(folder),
    ]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads((folder / "statuses.json").read_text()), done.stderr.decode()


def test_two_processes_end_with_one_model_that_agrees_with_a_single_process(tmp_path):
    statuses, log = run_two_processes("share", tmp_path)
    assert statuses == [0, 0], log
    first, second = (load(tmp_path / f"{rank}.nc") for rank in (0, 1))
    assert first.certificate_ == second.certificate_
    assert first.posterior_.equals(second.posterior_)

    X, y = make_table()
    alone = BayesPACClassifier().fit(X, y)
    ours, theirs = first.summary(), alone.summary().loc[first.summary().index]
    assert np.allclose(ours["mean"], theirs["mean"], atol=0.12 * theirs["sd"].to_numpy())
    cert = first.certificate_
    assert (cert.n_rows, cert.sampler.device) == (len(y), "2 × cpu")
    assert cert.log_evidence.value == pytest.approx(alone.certificate_.log_evidence.value, abs=0.1)
    assert cert.gibbs.bound == pytest.approx(alone.certificate_.gibbs.bound, abs=0.08)

    for rank in (0, 1):
        refusals = json.loads((tmp_path / f"{rank}.json").read_text())
        expected = ["the same rows", "exact copies", "several processes", "Process 1: Column 'a'"]
        expected.append("Site 'agreement' draws on several rows")
        assert [cause in said for cause, said in zip(expected, refusals, strict=True)] == [True] * 5

    first, second = (load(tmp_path / f"tempered-{rank}.nc", tempered) for rank in (0, 1))
    assert first.certificate_ == second.certificate_
    alone = BayesPACClassifier(tempered).fit(X, y)
    # Padding that counted would shift both: the smaller part holds one class, and is filled up.
    assert np.allclose(first.predict_proba(X), alone.predict_proba(X), atol=0.02)
    evidences = (clf.certificate_.log_evidence.value for clf in (first, alone))
    assert next(evidences) == pytest.approx(next(evidences), abs=0.3)


def test_one_process_dying_ends_the_other_with_an_error(tmp_path):
    statuses, log = run_two_processes("die", tmp_path)
    assert statuses[1] == 9, log
    assert statuses[0] != 0
    assert not list(tmp_path.glob("*.nc"))


@pytest.mark.parametrize(
    ("batch", "n_weights", "chains"),
    [
        (16, 3, 16),
        (16, 50_000, 16),
        (128, 101, 128),
        (256, 101, 256),
        (256, 1000, 32),
        (256, 20_001, 16),
    ],
)
def test_automatic_chains_fill_a_device_as_far_as_their_draws_fit(batch, n_weights, chains):
    assert chains_for(batch, n_weights) == chains
