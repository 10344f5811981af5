import io
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.contour import ContourSet
from matplotlib.text import Text
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError

from bayespac import BayesPACClassifier
from bayespac.estimator.report.plot_certificate import plot_certificate
from bayespac.estimator.report.plot_coefficients import plot_coefficients
from bayespac.estimator.report.style import new_plot
from bayespac.model.posterior import Posterior


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text)).replace("\n", " ")


def names(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_plots_render_and_leave_matplotlib_alone(each):
    clf, X, y = each.clf, each.X, each.y
    # A bad formula would raise when the figure is rendered.
    with mpl.rc_context({"text.parse_math": True, "font.size": 30}):
        before, held = dict(mpl.rcParams.copy()), plt.get_fignums()
        figures = [clf.plot_certificate(), clf.plot_coefficients()]
        figures += [clf.plot_calibration(X, y), clf.plot_boundary(X, y)]
        for figure in figures:
            assert isinstance(figure, mpl.figure.Figure)
            assert figure._repr_png_().startswith(b"\x89PNG")
            drawn = figure.get_tightbbox()
            assert drawn.x0 >= 0
            assert drawn.x1 <= figure.get_figwidth()
        assert dict(mpl.rcParams.copy()) == before
        assert plt.get_fignums() == held


def test_importing_the_estimator_does_not_import_matplotlib():
    code = "import sys, bayespac.estimator.classifier; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_an_unfitted_estimator_says_so():
    with pytest.raises(NotFittedError):
        BayesPACClassifier().plot_certificate()


def test_certificate_bars_are_the_claims(binary):
    cert = binary.clf.certificate_
    axes = binary.clf.plot_certificate().axes[0]
    expected = [value for claim in cert.claims() for value in (claim.bound, claim.empirical)]
    assert [bar.get_width() for bar in axes.patches] == expected
    assert axes.lines[0].get_xdata()[0] == cert.baseline


def test_bounds_round_up_and_confidence_down(binary):
    cert = binary.clf.certificate_
    vote, gibbs = replace(cert.vote, bound=0.15201), replace(cert.gibbs, bound=1.0)
    figure = plot_certificate(replace(cert, stated=(vote, gibbs, cert.guarded), delta=1 / 3))
    for phrase in ("at most 15.3%", "at most 100.0%", "66.666% confidence"):
        assert phrase in words(figure)
    assert max(figure.axes[0].get_xticks()) <= 1


def test_coefficients_are_for_one_sd(binary):
    figure, table = binary.clf.plot_coefficients(prob=0.8), binary.clf.summary(prob=0.8)
    intervals = dict(zip(names(figure), figure.axes[0].collections[0].get_segments(), strict=True))
    assert set(intervals) == {"noise", "age", "dose", "site[leg]"}
    for name, sd in {
        "dose": binary.X.dose.std(),
        "age": binary.X.age.std(),
        "site[leg]": 1,
    }.items():
        ends = table.loc[name, ["lower", "upper"]].to_numpy(float)
        assert intervals[name][:, 0] == pytest.approx(ends * sd, rel=0.15 if sd != 1 else 1e-9)


def test_hundreds_of_coefficients_are_cut_to_the_clearest(custom):
    draws = np.random.default_rng(0).normal(size=(4, 50, 600))
    draws[..., [7, 300, 599]] += [9, -8, 7]
    draws[..., 0] = 0  # a constant site has no sd to divide by
    posterior = Posterior(variables={"w": draws}, dims={"w": ["unit"]}, coords={})
    figure = plot_coefficients(replace(custom.clf._state, posterior=posterior), 0.9, most=3)
    assert names(figure) == ["w[7]", "w[599]", "w[300]"]
    assert "the 3 of 600" in words(figure)


def test_names_stay_text(hostile):
    figure = hostile.clf.plot_coefficients()
    assert any(name.startswith(r"_$\bad$: <b>$\frac$") for name in names(figure))
    assert max(map(len, names(figure))) < 60
    assert not any(label.get_parse_math() for label in figure.axes[0].get_yticklabels())
    key = words(hostile.clf.plot_boundary(hostile.X, hostile.y))
    assert r"_$\bad$" in key
    assert r"\U0010fffd" in key


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_names_in_other_scripts_are_drawn_quietly(binary, kind, caplog, recwarn):
    classes = np.array(["猫 고양이 🐈", "बिल्ली قطة"])
    figure = plot_coefficients(replace(binary.clf._state, classes=classes), 0.9, most=3)
    figure.savefig(io.BytesIO(), format=kind, bbox_inches="tight")
    assert all(name in words(figure) for name in classes)
    assert not caplog.records
    assert not recwarn.list


def test_the_users_font_draws_what_the_bundled_one_lacks():
    def picture(font):
        with mpl.rc_context({"font.sans-serif": [font]}):
            with new_plot("Title", "の", 1) as figure:
                pass
            return figure.png()

    assert picture("STIXGeneral") != picture("DejaVu Sans")  # bundled too, with this one kana


def test_calibration_agrees_with_scikit_learn(binary):
    seen, predicted = calibration_curve(
        binary.y == "sick", binary.clf.predict_proba(binary.X)[:, 1], n_bins=10, strategy="uniform"
    )
    points = binary.clf.plot_calibration(binary.X, binary.y).axes[0].collections[1].get_offsets()
    np.testing.assert_allclose(points, np.column_stack([predicted, seen]))


def test_calibration_of_more_classes_is_of_the_predicted_one(hostile):
    above, below = hostile.clf.plot_calibration(hostile.X, hostile.y).axes
    counts = [bar.get_height() for bar in below.patches]
    accuracy = np.average(above.collections[1].get_offsets()[:, 1], weights=counts)
    assert accuracy == pytest.approx(hostile.clf.score(hostile.X, hostile.y))


def test_the_boundary_is_where_predictions_change(binary):
    axes = binary.clf.plot_boundary(binary.X, binary.y, columns=["dose", 1]).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("dose", "age")
    *draws, vote = [c for c in axes.findobj(ContourSet) if not c.filled]
    assert len(draws) == 20
    dose, age = vote.get_paths()[0].vertices.T
    rows = binary.X.iloc[[0] * len(age)].assign(noise=binary.X.noise.mean(), dose=dose, site="arm")
    assert set(binary.clf.predict(rows.assign(age=age + 0.5))) == {"sick"}
    assert set(binary.clf.predict(rows.assign(age=age - 0.5))) == {"fine"}


def test_the_boundary_defaults_to_the_clearest_columns(binary):
    axes = binary.clf.plot_boundary(binary.X, binary.y).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("age", "dose")


def test_plots_take_a_single_row(binary):
    X, y = binary.X[:1], binary.y[:1]
    for figure in (binary.clf.plot_boundary(X, y), binary.clf.plot_calibration(X, y)):
        assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("age", "two different columns"),
        (["age"], "two different columns"),
        (["age", 1], "two different columns"),
        (["age", "site"], "not one of the model's numbers"),
        (["age", "height"], "no column 'height'"),
        (["age", 9], "no column '9'"),
    ],
)
def test_bad_columns_are_refused(binary, columns, message):
    with pytest.raises(ValueError, match=message):
        binary.clf.plot_boundary(binary.X, binary.y, columns=columns)


@pytest.mark.parametrize("option", [{"most": 0}, {"most": 2.5}, {"most": 10**6}, {"prob": 90}])
def test_bad_options_are_refused(binary, option):
    with pytest.raises(ValueError, match=f"Got {next(iter(option))}="):
        binary.clf.plot_coefficients(**option)
