import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from scipy.special import log_expit

from bayespac import BayesPACClassifier
from bayespac.estimator.report import pointwise


@pytest.fixture(autouse=True)
def _off_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def tree(binary):
    return binary.clf.to_arviz(binary.X, binary.y)


def words(plots):
    return " ".join(text.get_text() for text in plots.viz["figure"].item().findobj(Text))


def test_log_likelihood_belongs_to_the_draws_beside_it(binary, tree):
    X = binary.X.assign(**{"site[leg]": binary.X.site == "leg"})
    X = X[tree.posterior.feature.values].to_numpy(float)
    logits = tree.posterior.coef.values @ X.T + tree.posterior.intercept.values[..., None]
    expected = log_expit(np.where(binary.y == "sick", logits, -logits))
    np.testing.assert_allclose(tree.log_likelihood.y, expected, atol=1e-5)
    assert expected[..., 0].size == binary.clf.certificate_.n_draws
    assert "log_likelihood" not in binary.clf.posterior_.children


def test_new_groups_agree_with_the_estimator(each):
    clf, tree = each.clf, each.clf.to_arviz(each.X, each.y)
    labels, probabilities = tree.observed_data.y.values, clf.predict_proba(each.X)
    assert (clf.classes_[labels] == np.asarray(each.y)).all()
    right = np.exp(tree.log_likelihood.y).mean()
    assert 1 - float(right) == pytest.approx(clf.risks(each.X, each.y).stochastic, abs=1e-5)
    for k, expected in enumerate(probabilities.T):
        shares = (tree.posterior_predictive.y == k).mean(["chain", "draw"])
        np.testing.assert_allclose(shares, expected, atol=5 * 0.5 / 32)  # five standard errors


def test_blocks_of_rows_join_up(binary, tree, monkeypatch):
    monkeypatch.setattr(pointwise, "_VALUES_AT_ONCE", 1)
    again = np.tile(np.arange(len(binary.y)), 3)
    longer = binary.clf.to_arviz(binary.X.iloc[again], binary.y.iloc[again])
    np.testing.assert_allclose(longer.log_likelihood.y, tree.log_likelihood.y.values[..., again])


def test_too_many_rows_are_refused_unread(binary):
    X = np.broadcast_to("not even a number", (10**9, 4))
    with pytest.raises(ValueError, match=r"the limit is 48,828.*random sample"):
        binary.clf.to_arviz(X, None)


@pytest.mark.filterwarnings("ignore:Dataset.to_array is deprecated")  # inside az.plot_rank
@pytest.mark.parametrize("plot", [az.plot_trace, az.plot_rank, az.plot_pair])
def test_plots_of_the_posterior_name_the_features(binary, plot):
    chosen = {"var_names": ["coef"], "coords": {"feature": ["age", "site[leg]"]}}
    assert "site[leg]" in words(plot(binary.clf.posterior_, **chosen))


def test_a_users_plate_names_the_features(custom):
    assert "x1" in words(az.plot_trace(custom.clf.posterior_))


def test_energy_plot(binary):
    assert "BFMI" in words(az.plot_energy(binary.clf.posterior_))


def test_posterior_predictive_plots(tree, hostile):
    assert "predicted value" in words(az.plot_ppc_pava(tree)).lower()
    three_classes = hostile.clf.to_arviz(hostile.X, hostile.y)
    assert "CEP" in words(az.plot_ppc_pava(three_classes, data_type="categorical"))


def test_loo_and_compare_prefer_the_informed_model(binary, tree):
    loo = az.loo(tree)
    assert loo.p == pytest.approx(5, abs=1.5)  # four coefficients and an intercept
    noise = binary.X[["noise"]]
    blind = BayesPACClassifier().fit(noise, binary.y).to_arviz(noise, binary.y)
    assert list(az.compare({"blind": blind, "informed": tree}).index) == ["informed", "blind"]
