"""The model file."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest

from bayespac import BayesPACClassifier, load
from bayespac.certificate import scheme
from bayespac.estimator.model_file import store
from bayespac.model.ensemble import Ensemble
from models.tempered import tempered

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def saved(mixed_fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "model.nc"
    mixed_fitted.save(path)
    return path


def test_a_loaded_model_is_the_same_model(saved, mixed_fitted, mixed_table):
    X, y = mixed_table
    loaded = load(saved)
    assert loaded.certificate_ == mixed_fitted.certificate_
    assert (
        loaded.certify(per_class=True).to_json() == mixed_fitted.certify(per_class=True).to_json()
    )
    assert loaded.get_params() == mixed_fitted.get_params()
    assert loaded.notices_ == mixed_fitted.notices_ != ()
    assert loaded.posterior_.equals(mixed_fitted.posterior_)
    assert loaded.summary().equals(mixed_fitted.summary())
    assert loaded.risks(X, y) == mixed_fitted.risks(X, y)
    assert np.array_equal(loaded.predict(X, "guarded"), mixed_fitted.predict(X, "guarded"))
    assert loaded.verify(X, y)


def test_a_new_process_predicts_identically(saved, mixed_fitted, mixed_table):
    script = (
        "import sys, json, pandas, bayespac;"
        "rows = pandas.DataFrame(json.load(sys.stdin));"
        "print(bayespac.load(sys.argv[1]).predict_proba(rows).tolist())"
    )
    rows = json.dumps(mixed_table[0].to_dict("list")).encode()
    done = subprocess.run([sys.executable, "-c", script, saved], input=rows, capture_output=True)
    assert json.loads(done.stdout) == mixed_fitted.predict_proba(mixed_table[0]).tolist()


def test_arviz_opens_it_and_it_holds_no_row(saved, mixed_fitted, mixed_table):
    with az.from_netcdf(saved) as tree:
        assert np.allclose(tree.posterior["coef"].mean(("chain", "draw")), mixed_fitted.coef_[1:])
    content = saved.read_bytes()
    for value in mixed_table[0]["size"]:
        assert np.float64(value).tobytes() not in content
        assert repr(value).encode() not in content


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-1.0, 1.0], np.float32),
        np.array(["nul\0l", "猫"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[s]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_and_awkward_names_survive(table, tmp_path, labels):
    X = table[0].set_axis(["a/b\0", "chain"], axis=1)
    clf = BayesPACClassifier().fit(X, labels[table[1]])
    clf.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    assert loaded.classes_.dtype == clf.classes_.dtype
    assert np.array_equal(loaded.predict(X), clf.predict(X))
    assert list(loaded.coef_names_) == list(X.columns)


@pytest.mark.parametrize(
    ("version", "name", "model"),
    [(1, "built-in", None), (1, "tempered", tempered), (2, "tempered", tempered)],
)
def test_files_of_each_format_still_open(version, name, model, tmp_path):
    """Never regenerate these files: they stand for the ones that users have."""
    table = pd.read_csv(FIXTURES / "format-1.csv")
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())[name]
    load(FIXTURES / f"format-{version}-{name}.nc", model).save(tmp_path / "saved again.nc")
    clf = load(tmp_path / "saved again.nc", model)
    X = table.drop(columns="y")
    assert np.allclose(clf.predict_proba(X[:5]), expected["probabilities"], atol=1e-6)
    assert clf.predict(X, "guarded").tolist() == expected["guarded"]
    assert clf.certificate_.to_dict() == expected["certificate"]
    assert np.allclose(clf.summary()["mean"], expected["means"])
    assert clf.verify(X, table["y"])


def test_an_older_file_keeps_the_reading_of_its_own_release():
    """Its table has copies, a code, lone levels, months, subjects and a class called NA."""
    table = pd.read_csv(FIXTURES / "format-2-awkward.csv", keep_default_na=False)
    expected = json.loads((FIXTURES / "format-2-awkward.json").read_text())
    clf, X = load(FIXTURES / "format-2-awkward.nc"), table.drop(columns="y")
    assert np.allclose(clf.predict_proba(X[:10]), expected["probabilities"], atol=1e-6)
    assert clf.predict(X, "guarded").tolist() == expected["guarded"]
    assert clf.certificate_.to_dict() == expected["certificate"]
    assert clf.verify(X, table["y"])


def test_any_damage_is_a_clear_error(saved, tmp_path):
    content, rng, path = saved.read_bytes(), np.random.default_rng(0), tmp_path / "damaged.nc"
    places = [
        0,
        1,
        9,
        *rng.integers(len(content), size=40),
        *range(len(content) - 100, len(content), 3),
    ]
    for place in places:
        flipped = bytes([content[place] ^ 1 << rng.integers(8)])
        for damaged in (content[:place], content[:place] + flipped + content[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"Cannot load .*damaged\.nc"):
                load(path)


def test_foreign_and_newer_files_are_named(saved, fitted, tmp_path):
    path = tmp_path / "other.nc"
    fitted.posterior_.to_netcdf(path, engine="h5netcdf")
    foreign = path.read_bytes()
    for content, cause in [
        (foreign, "another program wrote it"),
        (b"a,b\n1,2\n", "it is not one"),
        (store.seal(foreign), "contents are damaged"),
        (store.seal(b"anything", version=99), "newer format 99.*Upgrade"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            load(path)


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(fitted, tmp_path, monkeypatch):
    path = tmp_path / "model.nc"
    path.write_bytes(b"old")

    def interrupt(_):
        assert path.read_bytes() == b"old"  # what a kill at this moment would leave
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted.save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model.nc", b"old")]


def test_verify_catches_other_data_and_a_doctored_model(saved, mixed_table):
    X, y = mixed_table
    honest = load(saved)
    assert not honest.verify(X.assign(size=X["size"] + 1e-9), y)
    assert not honest.verify(X[1:], y[1:])
    state, cert = honest._fitted, honest.certificate_
    certified, replace, predictor = state.certified, dataclasses.replace, state.predictor
    shifted = predictor.draws.weights + 0.5 * predictor.panel.weights[0, 0]

    def with_claim(name, **changes):
        return tuple(replace(c, **changes) if c.name == name else c for c in cert.stated)

    overspent = tuple(replace(spec, share=0.5) for spec in cert.scheme.claims)
    doctored = [
        {"stated": with_claim("vote", bound=cert.vote.bound - 1e-4)},
        {"stated": with_claim("gibbs", empirical=0.01)},
        {"stated": with_claim("gibbs", predictor="vote")},
        {"stated": (*cert.stated, replace(cert.vote, name="unpaid"))},
        {"delta": 0.001},
        {"complexity": 0.0},
        {"sampler": replace(cert.sampler, attempt=2)},
        {"scheme": replace(cert.scheme, claims=overspent)},
        {"scheme": replace(cert.scheme, typical_sd=0.3)},
    ]
    for changes in [
        *({"certificate": replace(cert, **fields)} for fields in doctored),
        {"tallies": (certified.tallies[0], *certified.tallies[:0:-1])},
        {"predictor": replace(predictor, draws=Ensemble(state.model, shifted))},
        {"predictor": replace(predictor, scheme=replace(cert.scheme, guard=0.9))},
    ]:
        honest._fitted = replace(state, certified=replace(certified, **changes))
        assert "MISMATCH" in str(honest.verify(X, y))


@pytest.mark.parametrize("is_released", [False, True])
def test_a_file_keeps_its_meaning_when_the_constants_change(
    is_released, saved, mixed_table, monkeypatch
):
    path, (X, y) = saved, mixed_table
    if is_released:
        path, X = FIXTURES / "format-1-built-in.nc", pd.read_csv(FIXTURES / "format-1.csv")
        y = X.pop("y")

    def meaning(clf):
        predictions = clf.predict(X).tolist(), clf.predict(X, "guarded").tolist()
        compared = clf.compare_bounds().to_numpy().tolist()
        return predictions, clf.risks(X, y), clf.certify(per_class=True).to_json(), compared

    before = meaning(load(path))
    changes = {
        "DEFAULT_RULE": "guarded",
        "GUARD": 0.95,
        "ATTEMPT_SHARES": (0.5, 0.5),
        "SHARES": {"guarded": 0.4, "vote": 0.4, "gibbs": 0.2},
        "DISCOUNTS": {"vote": (0.3,), "gibbs": (0.3,)},
        "STAKES": dataclasses.replace(scheme.STAKES, count=5),
        "_DISCOUNTED_SD": 0.3,
    }
    for name, value in changes.items():
        monkeypatch.setattr(scheme, name, value)
    clf = load(path)
    assert meaning(clf) == before
    assert clf.verify(X, y)
    assert meaning(BayesPACClassifier().fit(X, y)) != before
