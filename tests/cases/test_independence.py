"""Which rows are independent, and what the certificate then says."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import datasets

from bayespac import BayesPACClassifier
from bayespac.certificate.drift import LEVEL, find_drift
from bayespac.data.dataset import prepare


def least_bound(clf):
    return min(claim.bound for claim in clf.certificate_.claims())


def dormant(rng, n_rows, fill=0.0, decimals=2):
    """Half of the customers are all alike, and a coin labels them. No rule errs under 25%."""
    spend, is_active = rng.normal(200, 60, n_rows).round(decimals), rng.random(n_rows) < 0.5
    y = np.where(is_active, spend > 200, rng.random(n_rows) < 0.5)
    plan = np.where(is_active, "paid", "free")
    return pd.DataFrame({"spend": np.where(is_active, spend, fill), "plan": plan, "y": y})


@pytest.mark.parametrize("fill", [0.0, np.nan])
def test_a_point_mass_keeps_its_errors(user, rng, fill):
    clf = user.fit(dormant(rng, 250, fill))
    assert (clf.certificate_.unit, clf.certificate_.n_bound) == ("rows", 125)
    assert least_bound(clf) > 0.25


def oversampled(rng, decimals=2):
    X, y = rng.normal(size=(220, 3)).round(decimals), np.arange(220) < 20
    rows = np.append(np.arange(220), rng.integers(20, size=180))
    return X[rows], y[rows]


def stacked(X, y, times=3):
    return np.tile(X, (times, 1)), np.tile(y, times)


def coin(rng, X):
    return X, rng.random(len(X)) < 0.5


def correlated_items(rng, n_rows, n_items):
    trait = rng.normal(size=(n_rows, 1))
    return np.clip(np.rint(3 + trait + rng.normal(0, 0.7, (n_rows, n_items))), 1, 5)


def with_copies_of(rng, n_copied, sizes):
    X, y = coin(rng, rng.normal(size=(400, 4)))
    rows = np.append(np.arange(400), np.repeat(np.arange(n_copied), sizes))
    return X[rows], y[rows]


def table_and_labels(table):
    return table.drop(columns="y"), table.y


EQUAL_ROWS = {
    "copies": {
        "iris": lambda rng: stacked(*datasets.load_iris(return_X_y=True)),
        "wine": lambda rng: stacked(*datasets.load_wine(return_X_y=True)),
        "digits": lambda rng: stacked(*datasets.load_digits(return_X_y=True)),
        "a rare class": oversampled,
        "survey items": lambda rng: stacked(*coin(rng, rng.integers(1, 6, (40, 30))), 10),
        "few survey items": lambda rng: stacked(*coin(rng, rng.integers(1, 6, (80, 4))), 10),
        "one column": lambda rng: stacked(*coin(rng, rng.normal(size=(50, 1)))),
        "a bootstrap": lambda rng: [
            part[np.random.default_rng(1).integers(200, size=200)]
            for part in coin(rng, rng.normal(size=(200, 3)))
        ],
    },
    "rows": {
        "whole amounts": lambda rng: table_and_labels(dormant(rng, 1000, decimals=0)),
        "many customers": lambda rng: table_and_labels(dormant(rng, 30_000)),
        "one column": lambda rng: coin(rng, rng.integers(20, 90, (500, 1))),
        "one column twice": lambda rng: coin(rng, rng.integers(20, 90, (500, 1)) * [1, 0.1]),
        "counts": lambda rng: coin(rng, rng.poisson(0.3, (2000, 8))),
        "flags": lambda rng: coin(rng, rng.random((3000, 10)) < 0.5),
        "one-hot": lambda rng: coin(
            rng, np.eye(20)[rng.integers(20, size=(900, 2))].reshape(900, 40)
        ),
        "correlated items": lambda rng: coin(rng, correlated_items(rng, 1500, 5)),
        "mostly zero": lambda rng: coin(
            rng, rng.lognormal(size=(900, 6)) * (rng.random((900, 6)) < 0.1)
        ),
        "a class of zeros": lambda rng: (
            rng.normal(size=(400, 2)) * (np.arange(400) % 2)[:, None],
            np.arange(400) % 2,
        ),
        "three point masses": lambda rng: with_copies_of(rng, 3, 200),
    },
    "unclear": {
        "copies and a point mass": lambda rng: with_copies_of(rng, 400, [300] + [2] * 399),
        "a few rows, often": lambda rng: with_copies_of(rng, 40, 30),
        "a tiny class, often": lambda rng: (
            rng.normal(size=(203, 3))[rows := np.append(np.arange(203), np.arange(99) % 3)],
            rows < 3,
        ),
    },
}


@pytest.mark.parametrize(
    ("verdict", "name"), [(verdict, name) for verdict in EQUAL_ROWS for name in EQUAL_ROWS[verdict]]
)
def test_equal_rows_are_told_apart(verdict, name):
    for seed in range(3):
        X, y = EQUAL_ROWS[verdict][name](np.random.default_rng(seed))
        if verdict == "unclear":
            with pytest.raises(ValueError, match=r"copies='grouped'.*--copies independent"):
                prepare(X, y)
        else:
            assert prepare(X, y).grouping == verdict


def test_copied_coin_flips_certify_nothing_and_the_user_has_the_last_word(user, rng):
    X, y = stacked(*coin(rng, rng.integers(1, 6, (24, 14))), 10)
    table = pd.DataFrame(X).add_prefix("item").assign(y=y)
    guessed, grouped, rows = (user.fit(table, copies=c) for c in ("auto", "grouped", "independent"))
    assert [clf.certificate_.n_bound for clf in (guessed, grouped, rows)] == [12, 12, 120]
    assert least_bound(guessed) > 0.5
    assert "looks oversampled" in guessed.notices_[0]
    assert not grouped.notices_


def test_a_guess_that_rows_are_copies_never_hides_their_errors(rng):
    """The rare class is noise, so counting each of its rows once makes the error look small."""
    X, y = rng.normal(size=(130, 2)), np.arange(130) < 10
    X[10:, 0] += 8 * (np.arange(120) >= 10)
    X[:20, 0] -= 8
    rows = np.append(np.arange(130), np.repeat(np.arange(20), 6))
    guessed, told = (
        BayesPACClassifier(copies=c).fit(X[rows], y[rows]) for c in ("auto", "grouped")
    )
    assert guessed.certificate_.unit == "distinct rows"
    is_bound = ~prepare(X[rows], y[rows]).is_prior
    wrong = np.sum((guessed.predict(X[rows], "guarded") != y[rows])[is_bound])
    by_rows = beta.ppf(1 - 0.025, wrong + 1, is_bound.sum() - wrong)
    assert guessed.certificate_.guarded.bound >= by_rows > told.certificate_.guarded.bound
    assert guessed.compare_bounds().set_index("risk").bound["guarded"] > by_rows - 0.02


def patients(rng, name, ids):
    """Each patient's label is a coin, which the measurements give away only to memory."""
    codes = pd.factorize(ids)[0]
    X = rng.normal(size=(len(ids), 3))[codes] + rng.normal(0, 0.05, (len(ids), 3))
    return pd.DataFrame(X).add_prefix("m").assign(**{name: ids}, y=codes % 2)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_id", np.tile(np.arange(1, 51), 4)),
        ("Subject", np.repeat(np.arange(15), 14)),
        ("record_id", np.repeat([f"P{k:03}" for k in range(20)], 10)),
        ("custID", np.tile(2**60 + np.arange(100), 2)),
        ("id", np.array([f"u{k}" for k in np.arange(200) % 185])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_repeated_subjects_stop_the_fit_and_name_both_remedies(user, rng, name, ids):
    with pytest.raises(ValueError, match=f"'{name}'.*group_column='{name}'.*categorical"):
        user.fit(patients(rng, name, ids))


def test_both_remedies_for_subjects_work_and_say_whom_the_bound_is_for(user, rng, said):
    table = patients(rng, "patient_id", np.tile(np.arange(10), 20))
    others = user.fit(table, group_column="patient_id")
    assert "on new groups is at most" in said(others.certificate_)
    assert least_bound(others) > 0.5
    same = user.fit(table, categorical=["patient_id"])
    assert same.certificate_.subjects == ("patient_id",)
    for certificate in (same.certificate_, same.certify(per_class=True)):
        assert "new rows of these same subjects ('patient_id')" in said(certificate)


def test_dropping_the_subjects_column_is_no_remedy(command, rng):
    clf = command.fit(patients(rng, "patient_id", np.arange(200) % 10), drop="patient_id")
    assert "'patient_id' was dropped, but its subjects repeat" in clf.notices_[0]


def test_subjects_within_groups_and_answers_named_like_them_need_no_word(rng):
    table = patients(rng, "patient", np.arange(200) // 4).assign(
        clinic=np.arange(200) // 8, student=rng.choice(["yes", "no"], 200), paid=np.arange(200) % 7
    )
    clf = BayesPACClassifier(group_column="clinic").fit(*table_and_labels(table))
    assert clf.certificate_.subjects == ()


def test_an_identifier_with_one_repeat_cannot_give_sorted_labels_away(user, rng):
    ref = np.cumsum(rng.integers(1, 900, 200))
    ref[120] = ref[119]
    clf = user.fit(
        pd.DataFrame({"ref": ref, "x": rng.normal(size=200), "y": np.arange(200) >= 100})
    )
    assert "Left out column 'ref'" in clf.notices_[0]
    assert least_bound(clf) > 0.5


@pytest.mark.parametrize("column", ["day", None])
def test_the_headline_says_that_a_turning_boundary_drifts(user, rng, said, column):
    X, angle = rng.normal(size=(2000, 2)), np.linspace(-0.8, 0.8, 2000)
    table = pd.DataFrame(X).add_prefix("x")
    table["y"] = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) > 0
    if column:
        table[column] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(2000) // 3, "D")
        table = table.sample(frac=1, random_state=0)
    cert = user.fit(table).certificate_
    # A rule that is off by an angle errs on that angle over pi.
    assert cert.drift.column == column
    assert cert.drift.errors == pytest.approx(
        np.array([0.64, 0.32, 0.08, 0.32, 0.64]) / np.pi, abs=0.07
    )
    headline = said(cert).split("Rule Error")[0]
    assert "the table drifts" in headline
    assert f"{cert.drift.errors[-1]:.1%} in the latest part" in headline


@pytest.mark.parametrize("group_size", [1, 10])
def test_false_alarms_of_drift_are_as_rare_as_stated(rng, monkeypatch, group_size):
    """In a file sorted by class, where one class has all the errors, and they come in groups."""
    monkeypatch.setattr("bayespac.certificate.drift.LEVEL", level := 50 * LEVEL)
    groups = np.arange(600) // group_size
    data = prepare(rng.normal(size=(600, 1)), np.arange(600) >= 300)
    data = replace(data, groups=groups, is_prior=groups % 3 == 0)
    alarms = 0
    for _ in range(400):
        errors = (rng.random(600) < 0.2)[groups] & (data.y == 1)
        alarms += find_drift(data, errors[~data.is_prior]) is not None
    assert alarms <= 400 * level + 3 * np.sqrt(400 * level)


def test_cases_and_controls_get_a_bound_for_any_mix(user, rng, said):
    def sample(y):
        return pd.DataFrame({"x": np.where(y, rng.normal(3, 3, len(y)), rng.normal(size=len(y)))})

    y = np.arange(2000) < 1000
    clf = user.fit(sample(y).assign(y=y.astype(int)))
    cert, by_class = clf.certificate_, clf.certify(per_class=True)
    assert "for this table's mix of classes" in said(cert)
    for claim in cert.any_mix.claims():
        assert claim.bound == max(getattr(by_class[k], claim.predictor).bound for k in (0, 1))
    assert sum(claim.delta for claim in cert.any_mix.claims()) <= cert.delta
    only_cases = clf.risks(sample(np.ones(20_000, bool)), np.ones(20_000, int))
    assert only_cases.guarded < cert.any_mix.guarded.bound < 0.5


def test_the_certificate_carries_every_assumption(fitted, said):
    for certificate in (fitted.certificate_, fitted.certify(per_class=True)):
        for phrase in ("independent", "chosen by looking", "preprocessing", "schema", "arithmetic"):
            assert phrase in said(certificate)
