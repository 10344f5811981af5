"""Each model in models/ against an answer found another way."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_expit, log_ndtr, logsumexp
from sklearn.datasets import load_breast_cancer, make_circles

from bayespac import BayesPACClassifier, load
from models.horseshoe import horseshoe
from models.label_noise import label_noise
from models.network import network
from models.probit import probit
from models.stochastic_hypothesis import stochastic_hypothesis
from models.tempered import tempered
from models.unnormalised import unnormalised
from models.varying_intercepts import varying_intercepts

GALLERY = Path(__file__).parents[2] / "models"


@pytest.fixture(scope="module")
def tumours():
    X, y = load_breast_cancer(return_X_y=True)
    return stats.zscore(X[::5, :2]), y[::5]


def test_the_stochastic_hypothesis_is_the_built_in_model_with_w_doubled(tumours):
    textbook = BayesPACClassifier(stochastic_hypothesis, prior_fraction=0).fit(*tumours)
    built_in = BayesPACClassifier(prior_scale=2.0, fit_intercept=False, prior_fraction=0).fit(
        *tumours
    )
    columns = ["mean", "sd", "lower", "upper"]
    assert np.allclose(2 * textbook.summary()[columns], built_in.summary()[columns], atol=0.06)
    assert textbook.certificate_.log_evidence.value == pytest.approx(
        built_in.certificate_.log_evidence.value, abs=0.05
    )


def test_dropping_z_gives_the_exact_gaussian_in_100_dimensions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 100))
    y = X[:, 0] + rng.normal(size=150) > 0
    sigma, total = 0.05, (2 * y - 1) @ X
    clf = BayesPACClassifier(partial(unnormalised, sigma=sigma), prior_fraction=0).fit(X, y)
    summary, cert, kl = clf.summary(), clf.certificate_, sigma**2 * total @ total / 2
    assert np.allclose(summary["mean"], sigma**2 * total, atol=0.06 * sigma)
    assert np.allclose(summary["sd"], sigma, rtol=0.04)
    assert abs(cert.kl_prior.value - kl) < 4 * cert.kl_prior.se < 1.5
    assert cert.log_evidence.value == pytest.approx(kl, abs=1e-3)
    assert cert.complexity == pytest.approx(cert.kl_prior.value, abs=1e-3)


def noisy_log_likelihood(margins):
    """Integrate the share of random labels out, on a grid of its prior's quantiles."""
    shares = stats.beta.ppf((np.arange(40) + 0.5) / 40, 2, 18)
    by_share = [np.log(s / 2 + (1 - s) * expit(margins)).sum(1) for s in shares]
    return logsumexp(by_share, axis=0) - np.log(40)


@pytest.mark.parametrize(
    ("model", "sds", "log_likelihood"),
    [
        (tempered, (5, 2.5), lambda margins: 0.5 * log_expit(margins).sum(1)),
        (probit, (3, 1.5), lambda margins: log_ndtr(margins).sum(1)),
        (label_noise, (5, 2.5), noisy_log_likelihood),
    ],
    ids=["tempered", "probit", "label noise"],
)
def test_other_likelihoods_match_quadrature(tumours, model, sds, log_likelihood):
    x, y = tumours[0][:, :1], tumours[1]
    clf = BayesPACClassifier(model, prior_fraction=0).fit(x, y)
    axes = np.linspace(-3, 4, 71), np.linspace(-14, 1, 151)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    log_joint = log_likelihood((points[:, :1] + points[:, 1:] * x.T) * (2 * y - 1))
    log_joint += stats.norm.logpdf(points, 0, sds).sum(1)
    masses = np.exp(log_joint - logsumexp(log_joint))
    mean = masses @ points
    sd, summary = np.sqrt(masses @ (points - mean) ** 2), clf.summary()[:2]
    assert np.allclose(summary["mean"], mean, atol=0.07 * sd)
    assert np.allclose(summary["sd"], sd, rtol=0.06)
    assert clf.certificate_.log_evidence.value == pytest.approx(
        logsumexp(log_joint) + np.log(0.01), abs=0.06
    )


def test_the_horseshoe_beats_the_built_in_bound_on_sparse_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 40))
    y = X[:, :3] @ [2, -2, 1.5] + rng.logistic(size=400) > 0
    sparse, built_in = (BayesPACClassifier(model).fit(X, y) for model in (horseshoe, None))
    for ours, theirs in zip(
        sparse.certificate_.claims(), built_in.certificate_.claims(), strict=True
    ):
        assert ours.bound < theirs.bound
    means = sparse.posterior_.posterior["w"].mean(("chain", "draw")).to_numpy()
    assert np.allclose(means, np.append([2, -2, 1.5], np.zeros(37)), atol=0.6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_beats_the_built_in_bound_where_no_line_separates():
    X, y = make_circles(400, noise=0.1, factor=0.5, random_state=0)
    curved, built_in = (
        BayesPACClassifier(network, chains=4, draws=64).fit(X, y),
        BayesPACClassifier().fit(X, y),
    )
    fresh = curved.risks(*make_circles(5000, noise=0.1, factor=0.5, random_state=1))
    for ours, theirs in zip(
        curved.certificate_.claims(), built_in.certificate_.claims(), strict=True
    ):
        assert getattr(fresh, ours.predictor) < ours.bound < theirs.bound


def test_varying_intercepts_shrink_and_run_from_the_command_line(run, tmp_path):
    rng = np.random.default_rng(0)
    clinic, effects = rng.integers(20, size=500), rng.normal(0, 1, 20)
    table = pd.DataFrame({"a": rng.normal(size=500), "clinic": [f"clinic {c}" for c in clinic]})
    table["y"] = table.a + effects[clinic] + rng.logistic(size=500) > 0
    table.to_csv(tmp_path / "data.csv", index=False)

    def command(*arguments):
        model = ["--model", f"{GALLERY}/varying_intercepts.py:varying_intercepts"]
        done = run(*arguments, *model)
        assert done.status == 0, done.err
        return done.out

    certificate = json.loads(command("fit", "data.csv", "--target", "y", "--out", "m.nc", "--json"))
    assert certificate["sampler"]["r_hat"] <= 1.01
    assert len(command("predict", "m.nc", "data.csv").splitlines()) == 501
    posterior = load(tmp_path / "m.nc", varying_intercepts).posterior_.posterior
    found = (
        posterior["effect"].mean(("chain", "draw")).sel(clinic=[f"clinic {c}" for c in range(20)])
    )
    assert np.corrcoef(found, effects)[0, 1] > 0.8
    assert posterior["spread"].quantile(0.01) < effects.std() < posterior["spread"].quantile(0.99)
