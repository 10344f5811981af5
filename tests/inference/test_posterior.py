"""The posterior, the evidence and KL against answers found another way."""

import arviz as az
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC, NUTS
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import norm

from bayespac import BayesPACClassifier
from bayespac.inference import approximate


def quadrature(x, y, sds, half_width=9.0):
    """Return grid points (slope, intercept), their posterior masses, ln Z and KL to the prior."""
    axes = [np.linspace(-half_width, half_width, 361)] * len(sds)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(sds))
    design = np.column_stack([x, np.ones_like(x)])[:, : len(sds)]
    log_likelihood = log_expit((points @ design.T) * (2 * y - 1)).sum(1)
    log_joint = log_likelihood + norm.logpdf(points, 0, sds).sum(1)
    masses = np.exp(log_joint - logsumexp(log_joint))
    log_z = logsumexp(log_joint) + len(sds) * np.log(axes[0][1] - axes[0][0])
    errors = (points @ design.T > 0) != y
    return points, masses, log_z, masses @ log_likelihood - log_z, masses @ errors.mean(1)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_small_skewed_posteriors_match_quadrature(fit_intercept):
    x = np.array([-2.1, -1.3, -0.5, -0.2, 0.3, 0.6, 1.1, 1.5, 0.1, -0.9, 2.2, 0.4])
    y = np.array([0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 1, 1])
    clf = BayesPACClassifier(
        prior_scale=2.0, prior_fraction=0, fit_intercept=fit_intercept, draws=2000
    ).fit(x[:, None], y)
    points, masses, log_z, kl, gibbs = quadrature(x, y, [2.0, 5.0][: 1 + fit_intercept], 12)

    for axis, name in enumerate(["coef", "intercept"][: 1 + fit_intercept]):
        draws = clf.posterior_.posterior[name].to_numpy().reshape(16, -1)
        for power in (1, 2):
            error = abs(np.mean(draws**power) - masses @ points[:, axis] ** power)
            assert error < 4 * az.mcse(draws**power) < 0.3
    cert = clf.certificate_
    assert abs(cert.log_evidence.value - log_z) < 4 * cert.log_evidence.se < 0.1
    assert abs(cert.kl_prior.value - kl) < 4 * cert.kl_prior.se < 0.3
    assert cert.kl_reference.value == pytest.approx(cert.kl_prior.value, abs=1e-4)
    assert cert.complexity == pytest.approx(kl, abs=0.2)
    assert cert.gibbs.empirical == pytest.approx(gibbs, abs=0.01)


def test_the_default_prior_is_on_standardised_columns_whatever_the_split():
    rng = np.random.default_rng(0)
    x = 50 + 4 * rng.lognormal(size=30)
    y = (rng.random(30) < expit((x - 55) / 4)).astype(int)
    points, masses, log_z, *_ = quadrature((x - x.mean()) / x.std(), y, [2.5, 5.0], 12)
    slope, intercept = masses @ points
    for seed in (0, 1):
        clf = BayesPACClassifier(random_state=seed).fit(x[:, None], y)
        assert clf.coef_[0, 0] * x.std() == pytest.approx(slope, abs=0.08)
        assert clf.intercept_[0] + clf.coef_[0, 0] * x.mean() == pytest.approx(intercept, abs=0.06)
        assert clf.certificate_.log_evidence.value == pytest.approx(log_z, abs=0.06)


def test_softmax_contrasts_match_numpyros_own_nuts(mixed_table):
    X, y = mixed_table[0][["size", "colour"]], mixed_table[1]
    clf = BayesPACClassifier().fit(X, y)
    size = X["size"].to_numpy()
    levels = [(X.colour == colour).to_numpy() for colour in ("red", "blue", "green")]
    design = np.column_stack([(size - size.mean()) / size.std(), *levels])

    def model():
        w = numpyro.sample("w", dist.Normal(0, 2.5).expand([4, 3]))
        b = numpyro.sample("b", dist.Normal(0, 5).expand([3]))
        logits = (design - design.mean(0)) @ w + b
        numpyro.sample(
            "y", dist.Categorical(logits=logits), obs=np.unique(y, return_inverse=True)[1]
        )

    mcmc = MCMC(NUTS(model, dense_mass=True), num_warmup=800, num_samples=4000, progress_bar=False)
    mcmc.run(jax.random.key(0))
    w = np.asarray(mcmc.get_samples()["w"])
    w = w[..., 1:] - w[..., :1]
    theirs = {
        "size": w[:, 0] / size.std(),
        "colour[blue]": w[:, 2] - w[:, 1],
        "colour[green]": w[:, 3] - w[:, 1],
    }
    assert list(clf.coef_names_) == list(theirs)
    assert (clf.coef_[0] == 0).all()
    for name, expected in theirs.items():
        ours = clf.posterior_.posterior["coef"].sel(feature=name).to_numpy().reshape(-1, 2)
        assert np.allclose(ours.mean(0), expected.mean(0), atol=0.12 * expected.std(0))
        assert np.allclose(ours.std(0), expected.std(0), rtol=0.08)


def test_automatic_prior_scale_maximises_the_evidence():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(250, 12))
    y = X @ rng.normal(0, 0.3, 12) + rng.logistic(size=250) > 0
    best = BayesPACClassifier(prior_scale="auto").fit(X, y)
    assert 0.15 < best.prior_scale_ < 0.6
    for factor in (0.6, 1.6):
        other = BayesPACClassifier(prior_scale=best.prior_scale_ * factor).fit(X, y)
        assert other.certificate_.log_evidence.value < best.certificate_.log_evidence.value

    on_grid = BayesPACClassifier(prior_scale="auto", prior_fraction=0).fit(X, y)
    assert on_grid.prior_scale_ in (0.25, 0.5)
    cert = on_grid.certificate_
    assert sum(claim.delta for claim in cert.claims()) <= 0.05 / 16
    assert sum(cert.shares.values()) == pytest.approx(0.05)


def test_the_low_rank_gaussian_gives_the_posterior_of_the_dense_one(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 14)) @ rng.normal(size=(14, 14))
    y = X[:, 0] + 3 * rng.logistic(size=240) > 0
    dense = BayesPACClassifier().fit(X, y)
    monkeypatch.setattr(approximate, "MOST_DENSE", 4)
    monkeypatch.setattr("bayespac.inference.gaussian.low_rank.RANK", 5)
    low_rank = BayesPACClassifier().fit(X, y)
    assert np.allclose(
        low_rank.coef_, dense.coef_, atol=0.1 * dense.summary()["sd"][:-1].to_numpy()
    )
    ours, theirs = low_rank.certificate_, dense.certificate_
    assert ours.log_evidence.value == pytest.approx(theirs.log_evidence.value, abs=0.15)
    assert ours.complexity == pytest.approx(theirs.complexity, abs=1)


def test_many_rows_agree_with_float64_maximum_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70_000, 3))
    y = X @ [1.0, -2.0, 0.0] + rng.logistic(size=len(X)) > 0.5
    clf = BayesPACClassifier().fit(X, y)
    design, mode = np.column_stack([X, np.ones(len(X))]), np.zeros(4)
    for _ in range(10):
        p = expit(design @ mode)
        covariance = np.linalg.inv(design.T * (p * (1 - p)) @ design)
        mode += covariance @ design.T @ (y - p)
    sds = np.sqrt(np.diag(covariance))
    summary = clf.summary()
    assert np.allclose(summary["mean"], mode, atol=0.08 * sds)
    assert np.allclose(summary["sd"], sds, rtol=0.05)


def test_arviz_reads_the_posterior_and_agrees_on_its_health(fitted):
    summary = az.summary(fitted.posterior_, round_to="none")
    assert list(summary.index) == ["coef[a]", "coef[b]", "intercept"]
    assert np.allclose(summary["mean"], np.append(fitted.coef_, fitted.intercept_))
    health = fitted.certificate_.sampler
    assert summary["r_hat"].max() == pytest.approx(health.r_hat, abs=1e-3)
    assert summary["ess_bulk"].min() == pytest.approx(health.ess_bulk, rel=0.03)
    assert not fitted.posterior_.sample_stats["diverging"].any()
