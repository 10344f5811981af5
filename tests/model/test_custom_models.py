"""Users' own NumPyro models."""

import pickle
from functools import partial

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy.special import log_expit, logsumexp
from scipy.stats import gamma
from sklearn.exceptions import ConvergenceWarning

from bayespac import BayesPACClassifier, load

SETTINGS = {"slope": 1.0}


def observe(logits, y):
    numpyro.sample("y", dist.Bernoulli(logits=logits), obs=y)


def weights(X, prior=None):
    return numpyro.sample("w", (prior or dist.Normal(0, 2)).expand([X.shape[1]]).to_event(1))


def positive(X, y=None, *, layout):
    slope = numpyro.sample("slope", dist.Gamma(2.0, 1.0))
    numpyro.deterministic("doubled", 2 * slope)
    numpyro.factor("shrinkage", -0.1 * slope**2)
    logits = numpyro.deterministic("logits", SETTINGS["slope"] * slope * layout.column(X, "a"))
    with numpyro.plate("rows", len(X)):
        observe(logits, y)


@pytest.fixture(scope="module")
def few_rows(table):
    return table[0][:30], table[1][:30]


@pytest.fixture(scope="module")
def fitted_positive(few_rows):
    return BayesPACClassifier(positive, prior_fraction=0).fit(*few_rows)


def test_a_constrained_model_with_a_factor_matches_quadrature(fitted_positive, few_rows):
    X, y = few_rows
    grid = np.linspace(0.001, 15, 3000)
    log_likelihood = log_expit(np.outer(grid, X.a * (2 * y - 1))).sum(1) - 0.1 * grid**2
    log_joint = log_likelihood + gamma.logpdf(grid, 2)
    masses = np.exp(log_joint - logsumexp(log_joint))
    log_z = logsumexp(log_joint) + np.log(grid[1] - grid[0])
    posterior, cert = fitted_positive.posterior_.posterior, fitted_positive.certificate_
    assert list(posterior.data_vars) == ["slope", "doubled"]
    assert np.allclose(posterior["doubled"], 2 * posterior["slope"])
    assert float(posterior["slope"].mean()) == pytest.approx(masses @ grid, abs=0.03)
    assert cert.log_evidence.value == pytest.approx(log_z, abs=0.03)
    assert cert.kl_prior.value == pytest.approx(masses @ log_likelihood - log_z, abs=0.06)
    assert cert.complexity == pytest.approx(cert.kl_prior.value, abs=0.1)
    assert not hasattr(fitted_positive, "coef_")


def test_the_file_needs_the_same_model_again(
    fitted_positive, few_rows, fitted, tmp_path, monkeypatch
):
    path = tmp_path / "model.nc"
    fitted_positive.save(path)
    expected = fitted_positive.predict_proba(few_rows[0])
    for copy in (load(path, model=positive), pickle.loads(pickle.dumps(fitted_positive))):
        assert np.array_equal(copy.predict_proba(few_rows[0]), expected)
        assert copy.verify(*few_rows)
    with pytest.raises(ValueError, match="'positive', and stores no code"):
        load(path)
    with pytest.raises(ValueError, match="not the model that was fitted"):
        load(path, model=lambda X, y=None: observe(X @ weights(X), y))
    monkeypatch.setitem(SETTINGS, "slope", 1.01)
    with pytest.raises(ValueError, match="not the model that was fitted"):
        load(path, model=positive)
    fitted.save(path)
    with pytest.raises(ValueError, match="built-in"):
        load(path, model=positive)


def edited(X, y=None, *, layout, edit=None):
    size = layout.column(X, "size")
    extra = {
        None: 0.0,
        "a band": (size > 2) & (size < 2.1),
        "far out": -1e3 * jnp.maximum(size - 100, 0),
        "a flag": layout.column(X, "age") == 1,
        "a level": (X[:, -2] == 1) & (X[:, -3] == 0) & (size < -3),
    }[edit]
    observe(X @ weights(X) + extra, y)


def test_an_edit_that_few_rows_reach_is_still_another_model(mixed_table, tmp_path):
    X, y = mixed_table
    BayesPACClassifier(edited).fit(X, y == "dog").save(tmp_path / "model.nc")
    assert load(tmp_path / "model.nc", edited).verify(X, y == "dog")
    for edit in ("a band", "far out", "a flag", "a level"):
        with pytest.raises(ValueError, match="not the model that was fitted"):
            load(tmp_path / "model.nc", partial(edited, edit=edit))


def test_a_changed_global_changes_new_fits_and_not_old_ones(fitted_positive, few_rows, monkeypatch):
    X, y = few_rows
    expected = fitted_positive.predict_proba(X)
    monkeypatch.setitem(SETTINGS, "slope", -1.0)
    assert np.allclose(fitted_positive.predict_proba(X[:1]), expected[:1])
    flipped = BayesPACClassifier(positive, prior_fraction=0).fit(X, y)
    assert np.array_equal(flipped.predict(X), 1 - expected.argmax(1))


def test_levels_and_classes_are_found_by_name(mixed_table):
    def by_colour(X, y=None, *, layout):
        with (
            numpyro.plate("colour", len(layout.levels("colour")), dim=-2),
            numpyro.plate("class", 3),
        ):
            logits = numpyro.sample("logits", dist.Normal(0, 3))
        numpyro.sample("y", dist.Categorical(logits=logits[layout.codes(X, "colour")]), obs=y)

    X, y = mixed_table
    clf = BayesPACClassifier(by_colour).fit(X, y)
    assert np.allclose(
        clf.predict_proba(X), pd.crosstab(X.colour, y, normalize="index").loc[X.colour], atol=0.03
    )
    assert "logits[blue, eel]" in clf.summary().index


def test_a_funnel_says_how_to_reparameterise(table):
    def centred(X, y=None):
        scale = numpyro.sample("scale", dist.LogNormal(0, 2))
        effects = numpyro.sample("effects", dist.Normal(0, scale).expand([8]))
        observe(X @ weights(X) + 0.01 * effects.sum(), y)

    with pytest.warns(ConvergenceWarning, match="non-centred"):
        BayesPACClassifier(centred, draws=200).fit(*table)


def test_an_improper_prior_has_a_certificate_but_no_evidence(table):
    flat = dist.ImproperUniform(dist.constraints.real, (), ())
    cert = (
        BayesPACClassifier(lambda X, y=None: observe(X @ weights(X, flat), y))
        .fit(*table)
        .certificate_
    )
    assert cert.gibbs.bound < 0.5
    assert np.isnan(cert.log_evidence.value)
    assert "undefined" in str(cert)


def latent(name, prior):
    return numpyro.sample(name, prior)


REFUSED = {
    "depends on other rows": lambda X, y=None: observe((X - X.mean(0)) @ weights(X), y),
    "other rows": lambda X, y=None: observe(X @ weights(X) / len(X), y),
    "depends on the labels": lambda X, y=None: observe(X @ weights(X) + (0 if y is None else y), y),
    "y=None": lambda X, y=None: observe(X @ weights(X) + y.mean(), y),
    "'noise' has one latent per row": lambda X, y=None: observe(
        latent("noise", dist.Normal().expand([len(X)])), y
    ),
    "'switch' is a discrete": lambda X, y=None: observe(
        latent("switch", dist.Bernoulli(0.5)) * X[:, 0], y
    ),
    "'b' is a `param`": lambda X, y=None: observe(X @ weights(X) + numpyro.param("b", 0.0), y),
    "No site of the model observes": lambda X, y=None: numpyro.factor("f", X @ weights(X)),
    "if it is the label, pass obs=y": lambda X, y=None: observe(X @ weights(X), None),
    "'one' and 'two' both observe": lambda X, y=None: [
        numpyro.sample(name, dist.Bernoulli(logits=X[:, 0]), obs=y) for name in ("one", "two")
    ],
    "must be Bernoulli or": lambda X, y=None: numpyro.sample(
        "y", dist.Normal(X @ weights(X)), obs=y
    ),
    "extra axis": lambda X, y=None: observe((X @ weights(X))[:, None], y),
    "has 3 classes": lambda X, y=None: numpyro.sample(
        "y", dist.Categorical(logits=jnp.outer(X @ weights(X), jnp.arange(3))), obs=y
    ),
    "no latent site": lambda X, y=None: observe(X[:, 0], y),
    "jax.numpy": lambda X, y=None: observe(np.tanh(X) @ weights(X), y),
    "not finite": lambda X, y=None: (numpyro.factor("broken", jnp.nan), observe(X @ weights(X), y)),
    "no column 'c'": lambda X, y=None, layout=None: observe(layout.column(X, "c"), y),
    r"model\(X, y=None\)": lambda X: observe(X @ weights(X), None),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_void_the_certificate_or_cannot_be_sampled_is_refused(table, cause):
    with pytest.raises(ValueError, match=cause):
        BayesPACClassifier(REFUSED[cause]).fit(*table)


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        (lambda X: dist.ImproperUniform(dist.constraints.real, (), ()), "'w' is improper"),
        (lambda X: dist.Normal().mask(False), "'w' is improper"),
        (lambda X: dist.Normal(0, 1 / X.std()), "'w' depends on the data"),
    ],
)
def test_without_prior_rows_the_prior_must_be_fixed_and_proper(table, prior, cause):
    def model(X, y=None, *, prior):
        observe(X @ weights(X, prior(X)), y)

    with pytest.raises(ValueError, match=cause):
        BayesPACClassifier(partial(model, prior=prior), prior_fraction=0).fit(*table)
