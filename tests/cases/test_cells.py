"""Cells as people write them."""

import json

import numpy as np
import pandas as pd
import pytest

from bayespac import load
from bayespac.data.dataset import prepare


def assert_same_fit(clf, expected):
    assert clf.certificate_.claims() == expected.certificate_.claims()
    assert np.allclose(clf.coef_, expected.coef_, rtol=1e-6, atol=0)


def german(numbers, decimals):
    return numbers.map(f"{{:,.{decimals}f}}".format).str.translate(str.maketrans(".,", ",."))


def test_text_cells_in_a_sheet_are_read_as_in_csv(command, clinic):
    doses = (clinic.age / 16).round(3)
    texts = doses.astype(str).str.replace(".", ",")
    expected = command.fit(clinic.assign(age=doses))
    # A stored 1.125 has one meaning, whatever the text beside it proves.
    for cells in (texts, texts.astype(object).where(clinic.index % 2 == 0, doses)):
        clinic.assign(age=cells).to_excel("table.xlsx", index=False)
        command.call("fit", "table.xlsx", "--target", "y", "--out", "sheet.nc")
        assert_same_fit(load("sheet.nc"), expected)


def test_a_stored_notation_reads_a_row_alike_alone_and_with_others(user, clinic):
    clf = user.fit(clinic.assign(age=german(1000 * clinic.age, 0), x=german(clinic.x, 2)))
    expected = clf.predict_proba(pd.DataFrame({"age": [60_000], "x": [1]}))
    rows = pd.DataFrame(
        {"age": ["60.000", "30.000"], "x": ["1", "0,5"], "unused": ["0.5", "1.250"]}
    )
    assert np.allclose(user.predict(clf, rows[:1]), expected)
    assert np.allclose(user.predict(clf, rows)[:1], expected)
    with pytest.raises(ValueError, match=r"'60\.000' is ambiguous"):
        user.predict(clf, rows.assign(x=["1", "0.5"]))


def test_new_rows_in_another_notation_are_read_rightly_or_refused(user, command, clinic):
    clf = user.fit(clinic)
    rows = pd.DataFrame({"age": ["50", "50"], "x": ["1,125", "0,5"]})
    expected = clf.predict_proba(pd.DataFrame({"age": 50, "x": [1.125, 0.5]}))
    assert np.allclose(user.predict(clf, rows), expected)
    for way in (user, command):
        with pytest.raises(ValueError, match="'1,125' is ambiguous"):
            way.predict(clf, rows[:1])
    line = command.call("predict", "model.nc", "rows.csv", "--decimal", ",").splitlines()[1]
    assert float(line.split(",")[1]) == pytest.approx(expected[0, 0])


def test_only_columns_of_numbers_settle_a_mark_and_an_option_does(user, clinic, rng):
    addresses = [".".join(map(str, parts)) for parts in rng.integers(1, 255, (200, 4))]
    plain = clinic.assign(age=1001 * clinic.age).drop(columns="x")
    written = plain.assign(ip=addresses, age=plain.age.map("${:,}".format))
    with pytest.raises(ValueError, match=r"'age'.*is ambiguous.*--decimal \."):
        user.fit(written)
    clf = user.fit(written, decimal=".")
    assert_same_fit(clf, user.fit(plain))
    assert np.allclose(user.predict(clf, written[:1]), clf.predict_proba(plain[:1]))
    with pytest.raises(ValueError, match="'€50,000' is not a number"):
        user.predict(clf, pd.DataFrame({"age": ["€50,000"]}))


def test_an_ambiguous_column_that_is_dropped_stops_nothing(command, clinic):
    clinic.assign(ref="1.250").drop(columns="x").to_csv("table.csv", sep=";", index=False)
    command.call("fit", "table.csv", "--target", "y", "--drop", "ref", "--out", "model.nc")
    assert len(command.call("predict", "model.nc", "table.csv").splitlines()) == 201


@pytest.mark.parametrize("style", ["R$ {}", "CHF {}", "{} zł", "{}\u00a0€"])
def test_money_is_read_as_its_amount(user, clinic, style):
    plain = clinic.assign(age=100.25 * clinic.age)
    assert_same_fit(
        user.fit(plain.assign(age=german(plain.age, 2).map(style.format))), user.fit(plain)
    )


def test_an_unknown_currency_is_an_error_like_any_unit(user, clinic):
    with pytest.raises(ValueError, match=r"'age'.*is a number with a unit"):
        user.fit(clinic.assign(age=clinic.age.map("KSh {:.2f}".format)))
    with pytest.raises(ValueError, match=r"'age'.*is a number with a unit"):
        user.fit(clinic.assign(age=["$€£"[row % 3] + str(age) for row, age in clinic.age.items()]))


@pytest.fixture
def dated(clinic):
    """Age becomes a date, the first of a month."""
    return clinic.assign(age=[pd.Timestamp(2015 + a // 12, 1 + a % 12, 1) for a in clinic.age])


@pytest.mark.parametrize("style", ["%d%b%Y", "%b-%Y", "%Y-%m", "%Ym%m", "%m/%Y"])
def test_dates_in_other_programs_styles_are_dates(user, dated, style):
    assert_same_fit(user.fit(dated.assign(age=dated.age.dt.strftime(style))), user.fit(dated))


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%m/%d/%y", "%b-%y"])
def test_an_option_names_the_format_of_ambiguous_dates(user, dated, style):
    written = dated.assign(age=dated.age.dt.strftime(style))
    with pytest.raises(ValueError, match=r"'age'.*is ambiguous.*--date-format"):
        user.fit(written)
    clf = user.fit(written, date_format=style)
    assert_same_fit(clf, user.fit(dated))
    assert np.allclose(user.predict(clf, written[:2]), user.predict(clf, dated[:2]))


def test_verify_takes_the_format_of_a_table_that_was_saved_again(command, dated):
    command.fit(dated)
    dated.to_csv("again.csv", index=False, date_format="%d/%m/%y")
    assert "Verified." in command.call(
        "verify", "model.nc", "again.csv", "--date-format", "%d/%m/%y"
    )


def test_school_years_stay_categories(user, clinic):
    clf = user.fit(clinic.assign(year=["2009-10", "2010-11", "2011-12", "2012-13"] * 50))
    assert "year[2012-13]" in clf.coef_names_


@pytest.mark.parametrize(
    ("style", "cells"),
    [
        ("%m/%d/%Y", ["04.03.2024"]),
        ("%Y-%m-%d", ["04/03/2024", "25/03/2024"]),
        ("%m/%d/%Y", ["03/04/2024"]),
        ("%d.%m.%Y", ["03/04/2024", "03/25/2024"]),
    ],
)
def test_new_dates_follow_their_own_form(user, clinic, style, cells):
    days = pd.Timestamp("2024-01-14") + pd.to_timedelta(clinic.age, "D")
    clf = user.fit(clinic.assign(age=days.dt.strftime(style)))
    expected = clf.predict_proba(pd.DataFrame({"age": [pd.Timestamp("2024-03-04")], "x": 0}))
    assert np.allclose(user.predict(clf, pd.DataFrame({"age": cells, "x": 0}))[:1], expected)


@pytest.mark.parametrize(
    ("code", "options", "notice"),
    [
        (-999, {}, "'-999' is all nines"),
        (-99, {}, "'-99' is all nines"),
        (9999.9, {}, "'9999.9' is all nines"),
        ("#DIV/0!", {}, "filled"),
        (".a", {"missing": [".a"]}, "filled"),
        (-1, {"missing": {"age": [-1]}}, "filled"),
    ],
)
def test_a_code_for_a_gap_gives_the_fit_that_a_blank_does(user, clinic, code, options, notice):
    is_gap = clinic.index % 15 == 0
    coded = clinic.assign(age=clinic.age.astype(object).mask(is_gap, code))
    blank = clinic.assign(age=clinic.age.mask(is_gap))
    clf = user.fit(coded, **options)
    assert_same_fit(clf, user.fit(blank))
    assert notice in clf.notices_[0]
    assert np.allclose(user.predict(clf, coded[:1]), clf.predict_proba(blank[:1]))


def test_the_year_9999_is_a_gap(user, dated):
    is_gap, texts = dated.index % 15 == 0, dated.age.astype(str)
    clf = user.fit(dated.assign(age=texts.mask(is_gap, "9999-12-31")))
    assert_same_fit(clf, user.fit(dated.assign(age=texts.mask(is_gap))))


def test_nines_that_are_not_far_from_the_rest_stay_numbers(user, clinic, rng):
    gain = np.where(clinic.index % 4, 0, rng.integers(100, 40_000, 200))
    assert not user.fit(clinic.assign(gain=np.where(clinic.index % 40, gain, 99_999))).notices_


def test_words_for_a_gap_and_sheet_errors_are_blanks_among_categories(user, clinic):
    cells = np.array(["a", "b", "", "#N/A", "refused"])[clinic.index % 5]
    clf = user.fit(clinic.assign(c=cells), missing=["Refused"])
    assert_same_fit(clf, user.fit(clinic.assign(c=np.where(clinic.index % 5 > 1, "", cells))))


@pytest.mark.parametrize("value", [999_999, 123_456, -5_000])
def test_one_far_cell_costs_no_accuracy_and_is_named(user, clinic, value):
    side = "yes" if value > 0 else "no"
    # These rows fall on both sides of the split.
    for row in clinic.index[clinic.y == side][:3]:
        clf = user.fit(clinic.assign(age=clinic.age.mask(clinic.index == row, value)))
        assert (
            clf.score(clinic, clinic.y) > np.mean((clinic.age > 50) == (clinic.y == "yes")) - 0.03
        )
        assert any(
            f"'age', {place}: '{value}'" in clf.notices_[0]
            for place in (f"row {row}", f"line {row + 2}")
        )


def test_a_far_value_that_many_rows_share_is_capped_but_a_designed_dose_is_not(clinic):
    X = clinic[["age"]].mask(clinic.index.to_series() % 8 == 0, 8888, axis=0)
    [notice] = prepare(X.assign(dose=[0, 0.1, 1, 10, 100] * 40), clinic.y).notices
    assert "'age', row 0: '8888' is far outside the usual range" in notice


def test_keep_uses_far_values_and_even_steps_as_they_are(user, clinic):
    table = clinic.assign(dose=10 * clinic.index, age=clinic.age.mask(clinic.index == 0, 999))
    assert "--keep dose" in user.fit(table).notices_[0]
    clf = user.fit(table, keep=["dose", "age"])
    assert (list(clf.coef_names_), clf.notices_) == (["age", "x", "dose"], ())


@pytest.mark.parametrize("age", [600, 160, 0.5])
def test_a_new_value_in_another_unit_gets_a_notice(user, clinic, age):
    clf = user.fit(clinic)
    user.predict(clf, pd.DataFrame({"age": [18, 90], "x": 0}))
    assert user.notices == ""
    user.predict(clf, pd.DataFrame({"age": [50, age], "x": 0}))
    assert f"'{age}" in user.notices
    assert "far outside" in user.notices


def test_arrays_get_that_notice_too(fitted, caplog):
    fitted.predict(np.array([[0.0, 14.0]]))
    assert "'b', row 0: '14' is far outside the training range" in caplog.text


def test_the_same_column_twice_is_named(user, clinic):
    sex = np.array(["f", "m"])[clinic.index % 2]
    clf = user.fit(clinic.assign(decades=(clinic.age / 10.3).round(1), sex=sex, title=sex + "x"))
    assert {notice.split(" say")[0] for notice in clf.notices_} == {
        "Columns 'age', 'decades'",
        "Columns 'sex', 'title'",
    }


def test_sparse_columns_that_agree_by_chance_get_no_notice(rng):
    X = rng.random((200, 600)) < 0.005
    assert not prepare(X, np.arange(200) % 2).notices


def test_a_code_in_the_same_rows_does_not_make_columns_the_same(clinic):
    X = clinic[["age", "x"]].mask(clinic.index.to_series() % 10 == 0, -99_999, axis=0)
    assert not [notice for notice in prepare(X, clinic.y).notices if "same thing" in notice]


def test_a_code_is_found_in_its_columns_notation(user, clinic):
    x = german(clinic.x, 2)
    coded, blank = (clinic.assign(x=x.mask(clinic.index % 9 == 0, cell)) for cell in ("-7,7", ""))
    assert_same_fit(user.fit(coded, missing=["-7,7"]), user.fit(blank))


def test_a_category_keeps_hundreds_of_levels(rng, monkeypatch):
    X = pd.DataFrame({"village": [f"v{k}" for k in np.arange(316 * 24) % 316]})
    y = rng.integers(3, size=len(X))
    data = prepare(X, y)
    assert (data.X.shape[1], data.notices) == (317, ())
    monkeypatch.setattr("bayespac.data.encoder.learning.MAX_WEIGHTS", 600)
    assert prepare(X, y).X.shape[1] == 199


def test_an_ordered_columns_first_level_is_its_baseline(command, clinic):
    sizes = pd.Categorical(
        ["low"] * 4 + ["mid", "mid", "mid", "high"] * 49, ["none", "low", "mid", "high"], True
    )
    clinic.assign(size=sizes).to_parquet("table.parquet")
    command.call("fit", "table.parquet", "--target", "y", "--out", "model.nc")
    command.call("verify", "model.nc", "table.parquet")
    against = load("model.nc").summary()["against"]
    assert list(against[against != ""].items()) == [
        ("size[mid]", "size[low]"),
        ("size[high]", "size[low]"),
    ]


PRIVATE = {
    "emails with two blanks": [f"secret{k}@example.org" if k > 1 else "" for k in range(200)],
    "free text in a tenth": [f"secret remark {k}" if k % 10 == 0 else "" for k in range(200)],
    "names with repeats": [f"{'Secret' if k % 2 else 'SECRET'} Name{k // 2}" for k in range(200)],
    "one remark among levels": ["secret remark", *["red", "blue"] * 99, "secret too"],
}


@pytest.mark.parametrize("name", PRIVATE)
@pytest.mark.parametrize("declared", [[], ["note"]])
def test_text_that_few_rows_share_is_never_saved_or_reported(command, clinic, name, declared):
    clinic.assign(note=PRIVATE[name]).to_csv("table.csv", index=False)
    options = ["--out", "model.nc", "--report", "page.html"] + ["--categorical", "note"] * len(
        declared
    )
    printed = command.call("fit", "table.csv", "--target", "y", *options)
    written = [printed, command.notices, json.dumps(load("model.nc").certificate_.to_dict())]
    with open("model.nc", "rb") as model, open("page.html", encoding="utf-8") as page:
        written += [model.read().decode("latin-1"), page.read()]
    assert not [text for text in written if "secret" in text.lower()]


def test_an_assumed_encoding_is_named(command, clinic):
    table = clinic.assign(y=clinic.y.map({"yes": "да", "no": "нет"}))
    table.to_csv("table.csv", index=False, encoding="cp1251")
    printed = command.call("fit", "table.csv", "--target", "y", "--json")
    assert "assumed to be Windows-1252" in json.loads(printed)["notices"][0]
    assert "'нет'" in command.call("fit", "table.csv", "--target", "y", "--encoding", "cp1251")
    assert command.notices == ""


@pytest.mark.parametrize(
    "setting",
    [
        {"copies": "yes"},
        {"keep": [1.5]},
        {"missing": [[1]]},
        {"decimal": ";"},
        {"date_format": "dd/mm/yy"},
        {"date_format": "%Q/%Y"},
        {"unlabelled": True},
    ],
    ids=str,
)
def test_bad_options_are_named(fitted, table, setting):
    with pytest.raises(ValueError, match=f"Got {next(iter(setting))}="):
        type(fitted)(**setting).fit(*table)


@pytest.mark.parametrize("options", [{"keep": ["agee"]}, {"missing": {"agee": [0]}}], ids=str)
def test_an_option_for_no_column_is_refused(user, clinic, options):
    with pytest.raises(ValueError, match="no column 'agee'"):
        user.fit(clinic, **options)
