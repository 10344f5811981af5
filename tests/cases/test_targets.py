"""Labels as people write them, and rows that are no data."""

import datetime
from pathlib import Path

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest

from bayespac import BayesPACClassifier, load


def relabelled(table, label, rows=(5, 50, 120)):
    return table.assign(y=table.y.astype(object).mask(table.index.isin(rows), label))


@pytest.mark.parametrize(
    ("classes", "label"),
    [
        ("ny", "NA"),
        ("ny", "None"),
        ("ny", "?"),
        ("ny", ""),
        ((0, 1), -99),
        ((1, 2), 99),
        ((0, 1), "NA"),
    ],
)
def test_a_missing_label_is_an_error_or_on_request_skipped(user, clinic, classes, label):
    clinic["y"] = clinic.y.map(dict(zip(["no", "yes"], classes, strict=True)))
    table = relabelled(clinic, label)
    with pytest.raises(ValueError, match=r"missing in 3 rows, first at (row 5|line 7).*skip"):
        user.fit(table)
    clf, rest = user.fit(table, unlabelled="skip"), clinic.drop([5, 50, 120])
    assert clf.classes_.tolist() == list(classes)
    assert clf.certificate_.claims() == user.fit(rest).certificate_.claims()
    assert "Skipped 3 rows" in clf.notices_[0]
    assert clf.score(table, table.y) == clf.score(rest, rest.y)
    assert clf.risks(table, table.y).vote == pytest.approx(clf.risks(rest, rest.y).vote)
    assert clf.to_arviz(table, table.y).observed_data["y"].size == 197


def test_an_option_makes_na_a_class_or_any_word_a_missing_label(user, clinic):
    clf = user.fit(relabelled(clinic, "NA"), unlabelled="class")
    assert clf.classes_.tolist() == ["NA", "no", "yes"]
    clf = user.fit(relabelled(clinic.assign(y=clinic.age // 50), "NA"), unlabelled="class")
    assert clf.classes_.tolist() == ["0", "1", "NA"]
    clf = user.fit(relabelled(clinic, "unsure"), unlabelled="skip", missing={"y": ["unsure"]})
    assert clf.classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    "classes",
    [
        ["001", "010", "100"],
        ["01", "1", "2"],
        ["Mild", "None", "Severe"],
        ["+", "-", "0"],
        [-1, 0, 1],
        [2, 9, 10],
    ],
    ids=str,
)
def test_labels_come_back_as_written(user, command, clinic, classes):
    clf = user.fit(clinic.assign(y=np.array(classes)[(clinic.age - 20) // 20]))
    assert clf.classes_.tolist() == classes
    command.predict(clf, clinic)
    lines = command.call("predict", "model.nc", "rows.csv").splitlines()[1:]
    assert {line.split(",")[0] for line in lines} == set(map(str, classes))


def test_score_reads_labels_as_fit_does(clinic, rng):
    X, typed = clinic.drop(columns="y"), clinic.y.mask(clinic.index % 2 == 0, clinic.y.str.title())
    clf = BayesPACClassifier().fit(X, typed)
    is_right = pd.Series(clf.predict(X)).str.lower() == clinic.y
    assert clf.score(X, typed) == is_right.mean() > 0.8
    weights = rng.random(200)
    assert clf.score(X, typed, weights) == pytest.approx(np.average(is_right, weights=weights))
    assert clf.score(X, typed.mask(is_right, "a new class")) == 0


@pytest.mark.parametrize(
    "label",
    [
        lambda age: pd.cut(age, [0, 9, 50, 100]),
        lambda age: pd.qcut(age, 2),
        lambda age: pd.cut(pd.to_datetime(age, unit="D"), 2),
        lambda age: age.map(lambda a: datetime.date(2020 + (a > 50), 1, 1)),
        lambda age: age.map(lambda a: pd.Period(f"{2020 + (a > 50)}Q1")),
        lambda age: pd.to_timedelta(age // 51, "D"),
    ],
    ids=["cut", "qcut", "cut dates", "dates", "periods", "durations"],
)
def test_labels_come_back_in_their_own_type(clinic, tmp_path, label):
    X, y = clinic.drop(columns="y"), label(clinic.age)
    BayesPACClassifier().fit(X, y).save(tmp_path / "model.nc")
    clf = load(tmp_path / "model.nc")
    assert type(pd.Series(clf.predict(X))[0]) is type(y[0])
    assert np.mean(pd.Series(clf.predict(X)) == y.astype(object)) == clf.score(X, y) > 0.9
    assert clf.verify(X, y)


def ordinal(X, y=None):
    slope = numpyro.sample("slope", dist.Normal(0, 5))
    cuts = dist.TransformedDistribution(
        dist.Normal(0, 3).expand([2]).to_event(1), dist.transforms.OrderedTransform()
    )
    numpyro.sample("y", dist.OrderedLogistic(slope * X[:, 0], numpyro.sample("cuts", cuts)), obs=y)


def test_a_users_model_gets_the_declared_order_of_the_target(command, clinic, rng):
    y = pd.cut(
        clinic.age + 5 * rng.logistic(size=200), [-99, 40, 60, 199], labels=["low", "mid", "high"]
    )
    clinic.assign(y=y).to_parquet("table.parquet")
    model = ["--model", f"{__file__}:ordinal"]
    command.call("fit", "table.parquet", "--target", "y", "--out", "model.nc", *model)
    command.call("verify", "model.nc", "table.parquet", *model)
    for clf in (
        BayesPACClassifier(ordinal).fit(clinic[["age", "x"]], y),
        load("model.nc", ordinal),
    ):
        assert clf.classes_.tolist() == ["high", "low", "mid"]
        assert clf.summary().loc["slope", "mean"] == pytest.approx(clinic.age.std() / 5, rel=0.25)
        rows = pd.DataFrame({"age": [20, 50, 79], "x": 0})
        assert clf.predict(rows).tolist() == ["low", "mid", "high"]
        assert clf.predict_proba(rows).argmax(1).tolist() == [1, 2, 0]


@pytest.mark.parametrize("n_headers", [1, 2])
@pytest.mark.parametrize("columns", [["age", "x", "y"], ["group", "y"]], ids=["numbers", "text"])
def test_further_headers_are_called_headers(user, clinic, n_headers, columns):
    table = clinic.assign(group=np.where(clinic.age > 50, "old", "young"))[columns]
    headers = [[f"Your {name}?" for name in columns], [f'{{"Id":"{name}"}}' for name in columns]]
    table = pd.concat(
        [pd.DataFrame(headers[:n_headers], columns=columns), table], ignore_index=True
    )
    with pytest.raises(ValueError, match=r"(row 0|line 2).*second header"):
        user.fit(table)


@pytest.mark.parametrize("units", ["years,mg,", "-,-,"])
def test_a_row_of_units_is_not_predicted(command, clinic, units):
    command.fit(clinic)
    Path("rows.csv").write_text(clinic.to_csv(index=False).replace("\n", f"\n{units}\n", 1))
    with pytest.raises(ValueError, match=r"line 2.*second header"):
        command.call("predict", "model.nc", "rows.csv")


@pytest.mark.parametrize("footer", ["sums", "sums with no label", "a word"])
def test_a_footer_of_totals_is_called_one(user, clinic, footer):
    table = clinic.assign(y=(clinic.y == "yes").astype(int))
    total = table.sum().astype(object)
    if footer == "sums with no label":
        total["y"] = None
    elif footer == "a word":
        total[:] = ["Total", 0.1, 1]
    with pytest.raises(ValueError, match=r"(row 200|line 202).*footer of totals"):
        user.fit(pd.concat([table, total.to_frame().T], ignore_index=True).infer_objects())


def test_a_rare_class_in_the_first_or_last_row_is_data(clinic):
    for row in (0, 199):
        table = relabelled(clinic, "rare", [row])
        assert len(BayesPACClassifier().fit(table.drop(columns="y"), table.y).classes_) == 3


def test_a_target_that_differs_in_every_row_is_refused(user, clinic):
    with pytest.raises(ValueError, match="12 values in 12 rows"):
        user.fit(clinic[:12].assign(y=list("abcdefghijkl")))
