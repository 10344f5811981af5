import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text

from bayespac import BayesPACClassifier
from bayespac.estimator.parameters import checked_settings
from bayespac.estimator.report.learning_curve import learning_curve


def recorded_curve(X, y, sizes, **settings):
    """Return the curve, and each of its fits with the rows that it was given."""
    fits = []

    def fit(X, y):
        fits.append((BayesPACClassifier(**settings).fit(X, y), X))
        return fits[-1][0]._state

    checked = checked_settings(BayesPACClassifier(**settings).get_params())
    return learning_curve(fit, checked, X, y, sizes, 0.25), fits


def test_groups_stay_whole_and_count_once_in_the_test_error(binary):
    patients = np.random.default_rng(0).permutation(np.repeat(np.arange(80), [1, 5] * 40))
    X = binary.X.assign(patient=patients)
    curve, fits = recorded_curve(X, binary.y, [30, 60], group_column="patient")
    (_, fewer), (clf, more) = fits
    assert curve.unit == "groups"
    assert [rows.patient.nunique() for rows in (fewer, more)] == [30, 60]
    assert set(fewer.patient) < set(more.patient)
    is_held_out = ~X.patient.isin(more.patient)
    assert len(more) + is_held_out.sum() == len(X)
    errors = (clf.predict(X) != binary.y)[is_held_out].groupby(X.patient).mean()
    assert curve.n_test == 20
    assert curve.points[1].test_losses["vote"] == pytest.approx(errors.mean())
    assert curve.points[1].certificate is clf.certificate_


def test_a_row_counter_stays_out_of_subsets(binary):
    order = np.argsort(binary.y.to_numpy(), kind="stable")
    X = binary.X.iloc[order].assign(id=np.arange(len(order)))
    _, [(clf, _)] = recorded_curve(X, binary.y.iloc[order], [100])
    assert "id" not in clf.coef_names_


def test_sizes_that_miss_a_class_are_skipped(hostile):
    curve, _ = recorded_curve(hostile.X, hostile.y, [2, 150])
    assert [point.size for point in curve.points] == [150]
    with pytest.raises(ValueError, match="every class"):
        recorded_curve(hostile.X, hostile.y, [2])


@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame.to_numpy])
def test_the_plot_warns_against_picking_and_changes_nothing(binary, convert, caplog):
    clf, X = BayesPACClassifier(), convert(binary.X.assign(empty=np.nan))
    with caplog.at_level(logging.WARNING, "bayespac"):
        figure = clf.plot_learning_curve(X, binary.y.tolist(), sizes=2)
    assert not caplog.records
    assert not logging.getLogger("bayespac").filters
    assert not hasattr(clf, "certificate_")
    assert figure._repr_png_().startswith(b"\x89PNG")
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    sizes, bounds = lines["gibbs bound"].get_data()
    assert list(sizes) == [20, 180]
    assert bounds[0] > bounds[1] > lines["gibbs test error"].get_ydata()[1]
    caption = " ".join(text.get_text() for text in figure.findobj(Text)).replace("\n", " ")
    assert "do not hold together" in caption


@pytest.mark.parametrize(
    "option",
    [{"sizes": 0}, {"sizes": []}, {"sizes": [50, 181]}, {"sizes": [0.5]}, {"test_fraction": 0}],
)
def test_bad_options_are_refused(binary, option):
    with pytest.raises(ValueError, match=f"Got {next(iter(option))}="):
        binary.clf.plot_learning_curve(binary.X, binary.y, **option)
