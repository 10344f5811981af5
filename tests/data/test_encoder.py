import json

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayespac.data.encoder.encoder import Encoder


@pytest.fixture
def table(base):
    X = base[0].assign(colour=["red", "blue", "red", "red"] * 50, row=range(200))
    return X.assign(b=X.b.mask(X.index % 9 == 0))


@pytest.fixture
def data(table, base, fit):
    return fit(table, base[1])


def test_a_row_is_encoded_alike_alone_in_a_batch_and_in_training(table, data):
    assert (data.encoder.transform(table)[0] == data.X).all()
    for row in range(10):
        assert (data.encoder.transform(table[row : row + 1])[0] == data.X[row]).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_arrays_are_encoded_alike_with_and_without_gaps(table, base, fit, dtype):
    X = table[["a", "row", "b"]].to_numpy(dtype)
    data = fit(X, base[1])
    for rows in (slice(None), slice(0, 1), slice(1, 9)):
        assert (data.encoder.transform(X[rows])[0] == data.X[rows]).all()
    with pytest.raises(ValueError, match="'x2', row 0: 'inf'"):
        data.encoder.transform(np.array([[0, 0, np.inf]]))


def test_frames_are_matched_by_name_and_arrays_by_position(table, data):
    shuffled = table[["colour", "b", "a"]].assign(extra="?").rename(columns={"a": " A"})
    for X in (shuffled, pl.from_pandas(shuffled), table.to_numpy()):
        assert (data.encoder.transform(X)[0] == data.X).all()


def test_a_missing_column_is_named(table, data):
    with pytest.raises(ValueError, match="no column 'b'"):
        data.encoder.transform(table.drop(columns="b"))
    with pytest.raises(ValueError, match="X has 1 features, but BayesPACClassifier is expecting 4"):
        data.encoder.transform(np.ones((3, 1)))


def test_one_column_cannot_stand_in_for_two(base, fit):
    X = base[0].rename(columns={"b": "A"})
    with pytest.raises(ValueError, match="no column 'A'"):
        fit(X, base[1]).encoder.transform(X[["a"]])


def test_an_unseen_level_is_pooled_with_a_notice(data):
    new = pd.DataFrame({"a": 1, "b": 0, "colour": ["green", " RED"]})
    matrix, notices = data.encoder.transform(new)
    assert [feature.kind for feature in data.encoder.features[3:]] == ["level", "level", "pooled"]
    assert matrix[:, 3:].tolist() == [[0, 0, 1], [1, 0, 0]]
    assert "'green'" in notices[0]


def test_declared_numbers_match_in_any_type(base, fit):
    encoder = fit(pd.DataFrame({"c": pd.Categorical([1, 1, 1, 2] * 50)}), base[1]).encoder
    for cells in ([2], [2.0], ["2"], ["2.0"]):
        assert encoder.transform(pd.DataFrame({"c": cells}))[0].tolist() == [[0, 1, 0]]


def test_a_column_keeps_its_kind_and_notation(base, fit):
    X = pd.DataFrame({"day": ["13/01/1970", "01/01/1970"] * 100, "x": ["0,5", "2"] * 100})
    encoder = fit(X, base[1], prior_fraction=0).encoder
    assert encoder.transform([["01/02/1970", "1,250"]])[0].tolist() == [[31, 1.25]]
    with pytest.raises(ValueError, match="'20240101' is not a date"):
        encoder.transform([[20240101, 1]])
    with pytest.raises(ValueError, match="is not a number"):
        encoder.transform(X.assign(x=pd.Timestamp("2020-01-01")))


def saved_form(encoder):
    return json.loads(json.dumps(msgspec.to_builtins(encoder), allow_nan=False))


def test_the_saved_form_is_exact(table, data):
    encoder = msgspec.convert(saved_form(data.encoder), Encoder)
    assert encoder == data.encoder
    assert (encoder.transform(table)[0] == data.X).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.pop("columns"),
        lambda saved: saved["columns"].pop(0),
        lambda saved: saved["codings"].clear(),
        lambda saved: saved["codings"][0].update(scale=0),
        lambda saved: saved["codings"][0].update(centre="1"),
        lambda saved: saved["codings"][2].update(levels=[1]),
    ],
)
def test_a_damaged_saved_form_is_refused(data, damage):
    saved = saved_form(data.encoder)
    damage(saved)
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(saved, Encoder)
