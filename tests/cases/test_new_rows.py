"""Rows to predict, files to write, and limits."""

import io
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel

from bayespac import BayesPACClassifier


def test_a_file_with_no_header_loses_no_row(command, clinic):
    numbers = clinic[["age", "x"]].to_numpy()
    mixed = clinic.assign(x=np.where(clinic.x > 0, "up", "down"))[["age", "x"]].to_numpy()
    for X, style in ((numbers, "%.18e"), (mixed, "%s")):
        BayesPACClassifier().fit(X, clinic.y).save("model.nc")
        np.savetxt("rows.csv", X[:5], style, ",")
        with pytest.raises(ValueError, match="Add a header row"):
            command.call("predict", "model.nc", "rows.csv")
        np.savetxt("rows.csv", X[:5], style, ",", header="first,second", comments="")
        assert len(command.call("predict", "model.nc", "rows.csv").splitlines()) == 6


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx", "rows.parquet"])
def test_a_row_of_gaps_is_predicted_in_its_place(command, fitted, name):
    fitted.save("model.nc")
    rows = pd.DataFrame({"a": [2, np.nan, -2], "b": [0, np.nan, 0]})
    getattr(rows, {"v": "to_csv", "x": "to_excel", "t": "to_parquet"}[name[-1]])(name, index=False)
    found = pd.read_csv(io.StringIO(command.call("predict", "model.nc", name)))
    assert np.allclose(found[["p_0", "p_1"]], fitted.predict_proba(rows))
    assert "1 row with every cell blank" in command.notices


def test_an_id_column_is_copied_as_text(command, fitted):
    fitted.save("model.nc")
    Path("rows.csv").write_text('Ref,a,b\n007,2,0\n"=1+1",0,0\n\n"x,y",-2,0\n,0,0\n')
    printed = command.call("predict", "model.nc", "rows.csv", "--id", "ref")
    found = pd.read_csv(io.StringIO(printed), dtype=str, keep_default_na=False)
    assert found.Ref.tolist() == ["007", "'=1+1", "x,y", ""]
    assert found.prediction[[0, 2]].tolist() == ["1", "0"]


@pytest.mark.parametrize("labels", [[0, 1], [2020, 2021], [("a", 1), ("a", 2)]], ids=str)
def test_columns_labelled_by_numbers_or_tuples_are_matched_by_name(command, table, labels):
    X = table[0].set_axis(pd.Index(labels), axis=1)
    clf = BayesPACClassifier().fit(X, table[1])
    expected = clf.predict_proba(X.to_numpy())
    assert np.array_equal(clf.predict_proba(X.iloc[:, ::-1]), expected)
    assert np.array_equal(clf.predict_proba(pd.DataFrame(X.to_numpy())), expected)
    if labels == [0, 1]:
        X.iloc[:, ::-1].to_parquet("rows.parquet")
        clf.save("model.nc")
        found = pd.read_csv(io.StringIO(command.call("predict", "model.nc", "rows.parquet")))
        assert np.allclose(found[["p_0", "p_1"]], expected)
    else:
        with pytest.raises(ValueError, match="no column"):
            clf.predict(X.set_axis([7, 8], axis=1))


def test_dicts_and_a_series_are_rows(mixed_fitted, mixed_table):
    X = mixed_table[0][:4]
    expected = mixed_fitted.predict_proba(X)
    for rows in (X.iloc[:, ::-1].to_dict("records"), X.to_dict("list")):
        assert np.allclose(mixed_fitted.predict_proba(rows), expected)
    for row in (X.iloc[2], X.iloc[2, ::-1].to_dict()):
        assert np.allclose(mixed_fitted.predict_proba(row), expected[2:3])


@pytest.mark.parametrize("extra", ["counter", "gaps", "text"])
def test_scikit_learns_selectors_pick_the_right_column(clinic, extra):
    first = {
        "counter": clinic.index,
        "gaps": clinic.x[::-1].mask(clinic.index % 5 == 0).to_numpy(),
        "text": list("abcd") * 50,
    }[extra]
    X = pd.DataFrame({"first": first, "x": clinic.x, "age": clinic.age})
    for selector in (
        SelectFromModel(BayesPACClassifier(), max_features=1, threshold=-np.inf),
        RFE(BayesPACClassifier(), n_features_to_select=1),
    ):
        assert selector.fit(X, clinic.y).get_support().tolist() == [False, False, True]


def test_a_fit_never_overwrites_its_inputs(command, clinic, tmp_path):
    clinic.to_csv("table.csv", index=False)
    Path("mine.py").write_text("def model(X, y=None): ...\n")
    before = [Path(name).read_bytes() for name in ("table.csv", "mine.py")]
    for option in ("--out", "--report"):
        with pytest.raises(ValueError, match="overwrite the model's code"):
            command.call(
                "fit", "table.csv", "--target", "y", "--model", "mine.py:model", option, "mine.py"
            )
    standard_input = os.dup(0)
    try:
        with open("table.csv") as file:
            os.dup2(file.fileno(), 0)
        with pytest.raises(ValueError, match="overwrite the data"):
            command.call("fit", "-", "--target", "y", "--out", "table.csv")
    finally:
        os.dup2(standard_input, 0)
        os.close(standard_input)
    assert [Path(name).read_bytes() for name in ("table.csv", "mine.py")] == before


def test_a_sparse_matrix_past_the_limit_by_its_classes_is_never_made_dense():
    X = sparse.eye_array(20_000, 30_000, format="csr")
    tracemalloc.start()
    with pytest.raises(ValueError, match="90,003 weights"):
        BayesPACClassifier().fit(X, np.arange(20_000) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 2**20


def test_more_draws_than_can_be_stored_are_refused(user, clinic):
    with pytest.raises(ValueError, match="4,096 chains of 1,000,000 draws"):
        user.fit(clinic, chains=4096, draws=1_000_000)
