import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse


def names(data):
    return [feature.name for feature in data.encoder.features]


def raw(data, name):
    index = names(data).index(name)
    feature = data.encoder.features[index]
    return data.X[:, index] * feature.scale + feature.centre


def with_cell(X, cell, rows=17):
    X = X.astype(object)
    X.loc[rows, "a"] = cell
    return X


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.to_numpy,
        pl.from_pandas,
        lambda X: X.to_numpy().tolist(),
        lambda X: X.to_numpy().astype(object),
        lambda X: X.to_numpy().astype(str),
        lambda X: X.map(repr),
        lambda X: X.map(Decimal),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_every_container_gives_the_same_dataset(base, fit, convert):
    X, y = base
    data, expected = fit(convert(X), y), fit(X, y)
    assert (data.X == expected.X).all()
    assert (data.fingerprint, data.seed) == (expected.fingerprint, expected.seed)


def test_numbers_are_standardised_on_the_prior_rows(base, fit):
    X, y = base
    data = fit(X, y)
    prior = X[data.is_prior]
    np.testing.assert_allclose(data.X, (X - prior.mean()) / prior.std(ddof=0))


@pytest.mark.parametrize("gap", ["", None, np.nan, pd.NA, "NaN", "?", " N/A "])
def test_a_gap_is_filled_and_flagged_only_if_the_prior_rows_have_one(base, fit, gap):
    X, y = base
    seen = set()
    for seed in range(6):
        data = fit(with_cell(X, gap), y, random_state=seed)
        seen.add(bool(data.is_prior[17]))
        assert data.X[17, 0] == 0
        assert ("a[missing]" in names(data)) == data.is_prior[17]
        assert not data.is_prior[17] or np.flatnonzero(data.X[:, 1]).tolist() == [17]
        assert "'a': filled 1 gap" in data.notices[0]
    assert seen == {False, True}


def test_masked_cells_are_gaps(base, fit):
    X, y = base
    masked = np.ma.masked_greater(X.to_numpy(), 2)
    assert fit(masked, y).fingerprint == fit(X.mask(X > 2), y).fingerprint


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (np.inf, "is infinite"),
        ("-inf", "is infinite"),
        (1e200, "beyond the limit"),
        ("12kg", "'12kg' is not a number"),
        ("2020-01-01", "is not a number"),
        ("x" * 1_000_001, "longer than the limit"),
    ],
    ids=range(6),
)
def test_a_bad_cell_is_named(base, fit, cell, message):
    X, y = base
    with pytest.raises(ValueError, match=f"Column 'a', row 17: .*{message}"):
        fit(with_cell(X, cell), y)


def test_measurements_never_turn_into_categories(base, fit):
    X, y = base
    with pytest.raises(ValueError, match="'unknown' is not a number"):
        fit(with_cell(X, "unknown", slice(0, 150)), y)
    with pytest.raises(ValueError, match="is a number with a unit"):
        fit(X.assign(a=X.a.map("{:.2f} kg".format)), y)


@pytest.mark.parametrize(("offset", "factor"), [(1.8e9, 10), (0, 1e12), (0, 1e-12), (0, 1e18)])
def test_units_change_nothing(base, fit, offset, factor):
    X, y = base
    data, expected = fit(X.assign(a=offset + factor * X.a), y), fit(X, y)
    np.testing.assert_allclose(data.X, expected.X, atol=1e-6)
    assert data.encoder.features[0].scale == pytest.approx(
        factor * expected.encoder.features[0].scale
    )


@pytest.mark.parametrize(
    "write",
    [
        lambda dates: dates,
        lambda dates: dates.as_unit("ns").tz_localize("UTC").tz_convert("Asia/Tokyo"),
        lambda dates: dates.date,
        lambda dates: pd.array(dates.date, "date32[pyarrow]"),
        lambda dates: pd.array(dates, "timestamp[s][pyarrow]"),
        lambda dates: pd.array(dates.tz_localize("UTC"), "timestamp[us, tz=CET][pyarrow]"),
        lambda dates: dates.strftime("%d%b%Y").str.lower(),
        *(
            lambda dates, style=style: dates.strftime(style)
            for style in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%b %d, %Y")
        ),
    ],
)
def test_dates_are_days(base, fit, write):
    X, y = base
    days = np.random.default_rng(0).integers(18_000, 19_000, 200)
    data = fit(X.assign(day=write(pd.to_datetime(days, unit="D"))), y)
    np.testing.assert_allclose(raw(data, "day"), days)
    new = pd.DataFrame({"a": [0], "b": [0], "day": [datetime.date(2020, 1, 1)]})
    day = data.encoder.features[2]
    assert data.encoder.transform(new)[0][0, 2] == (18_262 - day.centre) / day.scale


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2024", "03/04/2024"], "row 0: '01/02/2024' is ambiguous: day and month"),
        (["13/02/24", "14/02/24"], "century is missing"),
        (["13/02/2024", "14/02/2024", "15/02/2024", "02/16/2024"], "'02/16/2024' is not a date"),
        (["2024-02-01", "2024-02-02", "2024-02-03", "2024-02-30"], "'2024-02-30' is not a date"),
    ],
)
def test_unclear_dates_are_refused(base, fit, dates, message):
    X, y = base
    with pytest.raises(ValueError, match=message):
        fit(X.assign(day=np.resize(dates, 200)), y)


def test_words_for_gaps_are_levels_among_categories(base, fit):
    X, y = base
    data = fit(X.assign(c=np.resize(np.array(["NA", "None", "?", "", None, "EU"]), 200)), y)
    assert set(names(data)[2:]) == {
        f"c[{x}]" for x in ("NA", "None", "?", "(blank)", "EU", "(other)")
    }
    assert (data.X[:, 2:].sum(axis=1) == 1).all()
    assert np.flatnonzero(raw(data, "c[(blank)]"))[:3].tolist() == [3, 4, 9]


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["7", "007"]), "category"], ids=str)
def test_declared_codes_stay_distinct(base, fit, dtype):
    X = base[0].assign(c=["007", "7"] * 100)
    if isinstance(dtype, str):
        X = X.astype({"c": dtype})
    else:
        X = pl.from_pandas(X).with_columns(pl.col("c").cast(dtype))
    data = fit(X, base[1])
    assert raw(data, "c[007]").tolist() == [1, 0] * 100
    assert [coding.kind for coding in data.encoder.codings] == ["number", "number", "category"]


def test_spellings_merge_but_short_codes_stay_apart(base, fit):
    X, y = base
    X = X.assign(c=["Red", "red ", "Red", "blue"] * 50, gene=["AA", "Aa", "aa", "aa"] * 50)
    data = fit(X, y)
    assert raw(data, "c[Red]").tolist() == [1, 1, 1, 0] * 50
    assert raw(data, "gene[Aa]").tolist() == [0, 1, 0, 0] * 50
    assert "merged" in data.notices[0]
    assert "kept the codes 'AA', 'Aa', 'aa' apart" in data.notices[1]


def test_rare_levels_are_pooled(fit):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(20_000) < 0.1, 0, rng.integers(5000, size=20_000))
    data = fit(pd.DataFrame({"postcode": [f"P{code}" for code in codes]}), codes % 2)
    assert names(data)[0] == "postcode[P0]"
    sizes = pd.Series(codes[data.is_prior]).value_counts()
    assert set(names(data)[:-1]) == {f"postcode[P{code}]" for code in sizes.index[sizes >= 3]}
    assert data.encoder.features[-1].kind == "pooled"
    assert "pooled" in data.notices[0]


def test_constant_and_binary_columns_are_kept_and_empty_ones_left_out(base, fit):
    X, y = base
    flag = (X.b > 0).to_numpy()
    data = fit(X.assign(k=0.1, flag=flag, text=np.where(flag, "TRUE", "false"), void=None), y)
    assert (data.X[:, 2:] == np.column_stack([np.zeros(200), flag, flag])).all()
    assert data.notices[0] == "Left out column 'void': it is empty."


def test_feature_names_are_unique(base, fit):
    data = fit(pd.DataFrame({"c": ["x", "(other)"] * 100, "c[x]": base[0].a}), base[1])
    assert len(set(names(data))) == data.X.shape[1] == 4


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(200), ValueError, "Reshape your data"),
        (np.ones((200, 0)), ValueError, r"0 feature\(s\) \(shape=\(200, 0\)\)"),
        (np.ones((200, 2)) * 1j, ValueError, "Complex data not supported"),
        (sparse.eye_array(200, 10**6), ValueError, "columns, but the limit"),
        ([[1, {}]] * 200, TypeError, "'x1', row 0: the argument must be a string or a number"),
        ([[1, 2], [1]] * 100, ValueError, "differ in length"),
        (pd.DataFrame(np.ones((200, 2)), columns=["a", "a"]), ValueError, "are called 'a'"),
        (np.broadcast_to(0.0, (200, 50_001)), ValueError, "50,001 columns, but the limit"),
        (np.broadcast_to(0.0, (200, 50_000)), ValueError, "50,001 weights, but the limit"),
    ],
)
def test_unusable_tables_are_refused(base, fit, X, error, message):
    with pytest.raises(error, match=message):
        fit(X, base[1])


def test_the_weight_limit_counts_classes(fit):
    X = np.random.default_rng(0).normal(size=(200, 1000))
    assert fit(X[:, :999], np.arange(200) % 50).X.shape == (200, 999)
    with pytest.raises(ValueError, match="50,050 weights"):
        fit(X, np.arange(200) % 50)
