"""What the certificate relies on: the split, an encoder blind to bound rows, and no leaks."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from bayespac.data import dataset


def mixed(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "real": rng.normal(size=n_rows),
            "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "binary": rng.integers(2, size=n_rows).astype(float),
            "constant": 3.0,
            "day": pd.to_datetime(rng.integers(9_000, size=n_rows), unit="D"),
            "colour": rng.choice(["red", "Red", "blue", ""], n_rows),
            "declared": pd.Categorical(rng.choice(["p", "q"], n_rows), ["p", "q", "r"]),
            "many": [f"code {code}" for code in rng.geometric(0.03, n_rows)],
        }
    )


@pytest.mark.parametrize("n_rows", [12, 600])
def test_the_encoder_is_blind_to_the_bound_rows(fit, monkeypatch, n_rows):
    X, y = (
        mixed(0, n_rows).assign(many=lambda X: X.many.mask(X.index < 2, "z")),
        np.arange(n_rows) % 2,
    )
    data = fit(X, y)
    monkeypatch.setattr(dataset, "split", lambda *_: (data.is_prior, None, data.seed))
    other = mixed(1, n_rows).assign(binary=7.5, constant=-1.0, colour="RED", many="new")
    other["declared"] = pd.Categorical(["r"] * n_rows, ["p", "q", "r"])
    other.loc[::2, "real"] = np.nan
    other.loc[1::4, ["real", "gappy"]] = -999, 1e9
    changed = pd.concat([X[data.is_prior], other[~data.is_prior]]).sort_index()

    again = fit(changed, np.where(data.is_prior, y, 1 - y))

    def learned(encoder):  # the notation belongs to the schema
        return [msgspec.structs.replace(coding, notation=None) for coding in encoder.codings]

    assert learned(again.encoder) == learned(data.encoder)
    assert (again.X[data.is_prior] == data.X[data.is_prior]).all()
    assert again.fingerprint != data.fingerprint


def test_units_spellings_names_and_left_out_columns_change_neither_split_nor_seed(base, fit):
    X, y = mixed(0), base[1]
    other = X.assign(real=1e9 * X.real + 4, many=X.many.str.replace("code", "Ω"), row=range(200))
    other = other.rename(columns=str.upper).iloc[:, ::-1]
    data, again = fit(X, y), fit(other, np.where(y, "a", "b"))
    assert (data.is_prior == again.is_prior).all()
    assert data.seed == again.seed


def test_the_split_is_a_plain_shuffle_that_differs_between_sorted_tables(fit):
    y = np.repeat([0, 1], 20)
    tables = np.random.default_rng(0).normal(size=(300, 40, 1))
    splits = np.array([fit(X, y).is_prior for X in tables])
    assert (splits.sum(axis=1) == 20).all()
    assert np.abs(splits.mean(axis=0) - 0.5).max() < 0.12
    hypergeometric_variance = 20 * 0.25 * 20 / 39
    assert splits[:, :20].sum(axis=1).var() == pytest.approx(hypergeometric_variance, rel=0.25)


def test_the_random_state_changes_split_and_seed_but_not_the_fingerprint(base, fit):
    data, again = fit(*base), fit(*base, random_state=1)
    assert (data.is_prior != again.is_prior).any()
    assert data.seed != again.seed
    assert data.fingerprint == again.fingerprint


def test_the_fingerprint_sees_values_levels_labels_and_groups(base, fit):
    X, y = base[0].assign(c=["u", "v"] * 100), base[1]
    fingerprints = {
        fit(X, y).fingerprint,
        fit(X.assign(a=np.nextafter(X.a, 9)), y).fingerprint,
        fit(X.assign(c=["v", "u"] * 100), y).fingerprint,
        fit(X, 1 - y).fingerprint,
        fit(X.assign(g=np.arange(200) // 2), y, group_column="g").fingerprint,
    }
    assert len(fingerprints) == 5


@pytest.mark.parametrize(("fraction", "n_prior"), [(0, 0), (0.01, 1), (0.4, 2), (0.99, 4)])
def test_there_is_always_a_bound_row(base, fit, fraction, n_prior):
    assert fit(base[0][:5], [0, 1, 0, 1, 1], prior_fraction=fraction).is_prior.sum() == n_prior


def test_a_group_column_must_exist(base, fit):
    with pytest.raises(ValueError, match="Got group_column=2"):
        fit(*base, group_column=2)


def test_without_prior_rows_nothing_is_learned(base, fit):
    X, y = base
    declared = pd.Categorical(["q", None] * 100, ["r", "q"])
    data = fit(X.assign(k=5, c=declared), y, prior_fraction=0)
    assert (data.X[:, :3] == X.assign(k=5).to_numpy()).all()
    assert [feature.name for feature in data.encoder.features[3:]] == ["c[r]", "c[q]", "c[(other)]"]
    assert data.X[:2, 3:].tolist() == [[0, 1, 0], [0, 0, 1]]
    with pytest.raises(ValueError, match=r"'c' holds categories.*Declare it"):
        fit(X.assign(c=["u", "v"] * 100), y, prior_fraction=0)
    with pytest.raises(ValueError, match=r"'a', row 17: .*learns no fill"):
        fit(X.assign(a=X.a.mask(X.index == 17)), y, prior_fraction=0)


RNG = np.random.default_rng(0)
ROWS = np.arange(200)
SORTED_LABELS = (ROWS >= 140).astype(int)
COUNTERS = {
    "plain": ROWS,
    "descending floats": 5000.0 - ROWS,
    "text": ROWS.astype(str),
    "tens": 10 * ROWS + 3,
    "with gaps": np.cumsum(RNG.integers(1, 6, 200)),
    "with blanks": np.where(ROWS % 17 == 3, np.nan, ROWS),
    "one repeat": np.maximum(ROWS, 1),
    "sparse": np.cumsum(RNG.integers(1, 10_000, 200)),
    "sparse, one repeat": np.cumsum(RNG.integers(1, 10_000, 200) * (ROWS != 50)),
    "sparse, one typed twice": np.cumsum(RNG.integers(1, 10_000, 200))[
        np.where(ROWS == 90, 7, ROWS)
    ],
    "a range for each class": ROWS + 1_000_000 * SORTED_LABELS,
    "restarting": ROWS % 140,
    "too long for floats": 2**62 + ROWS,
    "distinct words": [f"case {row}" for row in ROWS],
}


@pytest.mark.parametrize("name", COUNTERS)
def test_counters_and_identifiers_are_left_out(base, fit, name):
    X = base[0]
    data = fit(X.assign(c=COUNTERS[name]), SORTED_LABELS)
    assert data.encoder.used_columns == ("a", "b")
    assert data.notices[0].startswith("Left out column 'c'")
    assert data.fingerprint == fit(X, SORTED_LABELS).fingerprint


@pytest.mark.parametrize(("name", "counter"), [("c", "with gaps"), ("PatientId", "sparse")])
def test_counters_are_left_out_after_a_shuffle(base, fit, name, counter):
    X = base[0].assign(**{name: COUNTERS[counter]}).sample(frac=1, random_state=0)
    assert fit(X, SORTED_LABELS[X.index]).encoder.used_columns == ("a", "b")


MEASUREMENTS = {
    "sorted ages": np.sort(RNG.integers(18, 90, 200)),
    "sorted reals": np.sort(RNG.normal(size=200)),
    "grid": np.linspace(-3, 3, 200),
    "distinct prices": RNG.choice(900_000, 200, replace=False),
    "sorted distinct prices": np.sort(RNG.choice(900_000, 200, replace=False)),
    "round prices": 1000 * RNG.integers(100, 900, 200),
    "hours": ROWS % 24,
    "daily dates": pd.date_range("2020-01-01", periods=200),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_are_kept(base, fit, name):
    X, y = base
    data = fit(X.assign(c=MEASUREMENTS[name]), y)
    assert (data.encoder.used_columns, data.notices) == (("a", "b", "c"), ())


def test_random_whole_numbers_are_hardly_ever_taken_for_counters(fit):
    rng = np.random.default_rng(0)
    for n_rows in (5, 12, 30, 100, 400):
        spans = np.geomspace(n_rows / 2, n_rows**2 * 10, 200)
        X = np.floor(
            spans
            * np.concatenate([rng.random((n_rows, 100)), rng.normal(size=(n_rows, 100))], 1)[
                :, rng.permutation(200)
            ]
        )
        assert len(fit(X, np.arange(n_rows) % 2).encoder.used_columns) >= 199


def test_a_lone_whole_number_measurement_is_kept(fit):
    age = np.random.default_rng(0).integers(20, 60, 120)
    assert fit(np.column_stack([age, np.ones(120)]), age > 40).encoder.used_columns == ("x0", "x1")


def test_a_table_of_counters_is_refused(fit):
    with pytest.raises(ValueError, match=r"No column is left.*numbers the rows"):
        fit(ROWS[:, None], SORTED_LABELS)


@pytest.mark.parametrize(
    ("name", "values", "notice"),
    [
        ("c", 5 - 2 * SORTED_LABELS, "'c' is a copy of the target"),
        ("c", np.where(SORTED_LABELS, "ill", "well"), "'c' is a copy of the target"),
        ("c", MEASUREMENTS["daily dates"], "sorted both by class and by column 'c'"),
    ],
)
def test_suspect_columns_get_a_notice(base, fit, name, values, notice):
    data = fit(base[0].assign(**{name: values}), SORTED_LABELS)
    assert name in data.encoder.used_columns
    assert notice in data.notices[0]


@pytest.mark.parametrize("group_column", ["who", " WHO", 2])
def test_the_split_never_cuts_a_group(base, fit, group_column):
    X, y = base
    data = fit(X.assign(who=[f"p{row % 40}" for row in ROWS]), y, group_column=group_column)
    assert (data.grouping, data.encoder.used_columns) == ("column", ("a", "b"))
    assert (data.groups == ROWS % 40).all()
    assert (data.is_prior == data.is_prior[ROWS % 40]).all()
    assert data.is_prior[:40].sum() == 20


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, np.nan] * 100, "row 1: .*needs a group"), (["p", " "] * 100, "row 1"), (1, "one group")],
)
def test_unusable_groups_are_refused(base, fit, groups, message):
    with pytest.raises(ValueError, match=message):
        fit(base[0].assign(who=groups), base[1], group_column="who")


@pytest.mark.parametrize("counter", ["none", "copied", "fresh"])
def test_oversampled_copies_form_one_group(base, fit, counter):
    source = np.concatenate([ROWS, np.random.default_rng(0).integers(140, 200, 80)])
    extra = {"none": {}, "copied": {"c": source}, "fresh": {"c": np.arange(280)}}[counter]
    data = fit(base[0].iloc[source].assign(**extra), SORTED_LABELS[source])
    assert (data.grouping, data.encoder.used_columns) == ("copies", ("a", "b"))
    assert (data.groups == source).all()
    assert (data.is_prior == data.is_prior[source]).all()
    assert "new, distinct rows" in data.notices[-1]


def test_rows_that_repeat_by_chance_or_rarely_stay_rows(base, fit):
    X, y = base
    assert fit((2 * X).round(), y).grouping == "rows"
    source = np.append(ROWS, ROWS[:10])
    assert fit(X.iloc[source], y[source]).grouping == "rows"


def test_threads_change_nothing(fit, monkeypatch):
    X, y = mixed(0), SORTED_LABELS
    data = fit(X, y)
    monkeypatch.setattr("bayespac._runtime.threads._MIN_ROWS", 1)
    again = fit(X, y)
    assert (again.X == data.X).all()
    assert (again.fingerprint, again.notices) == (data.fingerprint, data.notices)
