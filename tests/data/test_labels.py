import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import DataConversionWarning

from bayespac.data.columns.labels import encode_labels


@pytest.mark.parametrize(
    "pair", [("No", "Yes"), (-1, 1), (2, 10), (False, True), (1.0, 2.0), ("NA", "None")]
)
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("flip", [0, 1])
def test_classes_are_the_original_labels_sorted(base, fit, pair, wrap, flip):
    X, y = base
    data = fit(X, wrap([pair[label] for label in y ^ flip]))
    assert data.classes.tolist() == list(pair)
    assert type(data.classes.tolist()[0]) is type(pair[0])
    assert (data.y == y ^ flip).all()
    assert (encode_labels(wrap(list(pair)), data.classes, 2) == [0, 1]).all()


def test_a_column_of_labels_fits_alike_with_scikit_learns_warning(base, fit):
    X, y = base
    with pytest.warns(DataConversionWarning, match="column-vector y"):
        assert fit(X, y[:, None]).fingerprint == fit(X, y).fingerprint


def test_spellings_of_a_class_are_merged(base, fit):
    X, y = base
    labels = np.where(y, "Yes", "no ")
    labels[np.flatnonzero(y)[0]], labels[np.flatnonzero(1 - y)[0]] = "yes", "NO"
    data = fit(X, labels)
    assert data.classes.tolist() == ["Yes", "no"]
    assert (data.y == 1 - y).all()
    assert all(repr(text) in data.notices[0] for text in ("Yes", "yes", "no ", "NO"))
    assert encode_labels([" YES", "No"], data.classes, 2).tolist() == [0, 1]


def test_many_classes_and_a_class_of_one_row(base, fit):
    y = np.append(np.arange(199) % 30, 99)
    data = fit(base[0], y)
    assert (data.classes[data.y] == y).all()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((200, 2)), r"\(200, 2\) and y has shape \(200, 2\)"),
        (np.arange(199) % 2, r"\(200, 2\) and y has shape \(199,\)"),
        (None, "requires y to be passed"),
        (np.ones(200), "one class"),
        (["yes", "Yes"] * 100, "one class"),
        (np.linspace(0, 1, 200), "continuous"),
        (np.linspace(0, 1, 200).astype(str), "continuous"),
        (np.arange(200), "continuous or like an identifier"),
        ([0, 1, 0, np.inf] * 50, "row 3: 'inf' is infinite"),
        (["AA", "Aa", "aa", "aa"] * 50, "'AA', 'Aa', 'aa' in 'y' differ only in case"),
        (["no", "yes", "yes", "Yes."] * 50, "'yes', 'yes.' in 'y' differ only in"),
        (["no", "yes", "yes", "ｙｅｓ"] * 50, "differ only in case, width"),
    ],
)
def test_unusable_targets_are_refused(base, fit, labels, message):
    with pytest.raises(ValueError, match=message):
        fit(base[0], labels)


@pytest.mark.parametrize(
    ("pair", "gap"),
    [((0, 1), np.nan), ((0, 1), None), ("ab", np.nan), ("ab", " "), ("ab", pd.NA), ("01", "?")],
)
def test_missing_labels_are_named_and_counted(base, fit, pair, gap):
    labels = [pair[label] for label in base[1]]
    labels[17] = labels[40] = gap
    with pytest.raises(ValueError, match="missing in 2 rows, first at row 17"):
        fit(base[0], labels)


def test_new_labels_match_however_they_were_saved():
    assert encode_labels(["1.0", "0"], np.array([0, 1]), 2).tolist() == [1, 0]
    assert encode_labels(["TRUE", "FALSE"], np.array([False, True]), 2).tolist() == [1, 0]
    assert encode_labels([True, False], np.array([0, 1]), 2).tolist() == [1, 0]
    assert encode_labels([7, 10], np.array(["10", "7"]), 2).tolist() == [1, 0]


def test_an_unknown_new_label_is_refused():
    with pytest.raises(ValueError, match=r"row 1: 'maybe' is an unknown label.*'no', 'yes'"):
        encode_labels(["no", "maybe"], np.array(["no", "yes"]), 2)


def test_labels_in_another_order_than_the_rows_get_a_notice(base, fit):
    X, y = base
    assert "paired by position" in fit(X, pd.Series(y)[::-1]).notices[0]
