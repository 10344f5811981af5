"""The forms that a user's model may take: names, arguments, networks, units and ordered classes."""

import io
import pickle
import runpy
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from flax import linen
from numpyro.contrib.module import flax_module, random_flax_module, random_nnx_module
from scipy.special import expit
from typer.testing import CliRunner

from bayespac import load
from bayespac.cli import app
from bayespac.data.encoder.encoder import Feature
from bayespac.inference.approximate import approximate
from bayespac.model.custom.vetting import vet
from bayespac.model.ensemble import Ensemble
from bayespac.model.layout import Layout, in_single_precision
from tests.builders import density_of

RNG = np.random.default_rng(0)
ROWS, LABELS = RNG.normal(size=(40, 2)), RNG.integers(2, size=40)


def layout_of(classes=("no", "yes"), order=(), centre=0.0, scale=1.0):
    class Encoded:
        features = (Feature("a", "a", "number", centre, scale), Feature("b", "b", "number"))

    return Layout.of(Encoded, np.array(classes), order)


def vetted(model, layout=None, X=ROWS, y=LABELS):
    return vet(model, layout or layout_of(), X, y, needs_fixed_prior=True, is_spread=False)


def logistic(X, y, name="y"):
    w = numpyro.sample("w", dist.Normal(0, 2).expand([2]))
    numpyro.sample(name, dist.Bernoulli(logits=X @ w), obs=y)


def beside_a_site_named_y(X, y=None):
    numpyro.sample("y", dist.Bernoulli(0.5), obs=X[:, 0] > 0)
    logistic(X, None if y is None else y.astype(float), "outcome")


def beside_a_second_head(X, y=None):
    numpyro.sample("other", dist.Bernoulli(0.5), obs=y if y is not None else 0)
    logistic(X, y)


FORMS = {
    "obs": lambda X, y=None: logistic(X, y, "obs"),
    "Y": lambda X, scale=None, Y=None: logistic(X, Y, "Y"),
    "third": lambda X, temper=1.0, y=None: logistic(temper * X, y),
    "keyword": lambda X, *, y=None: logistic(X, y),
    "bound": partial(lambda X, temper=2.0, labels=None: logistic(temper * X, labels), temper=1.0),
    "after layout": lambda X, layout, y: logistic(X, y),
    "positional": lambda *arguments: logistic(*arguments),
    "another y": beside_a_site_named_y,
    "two heads": beside_a_second_head,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_labels_find_their_argument_and_site(form):
    w, flat = np.array([1.0, -2.0]), vetted(FORMS[form]).flat
    rows = jax.jit(lambda w: flat.log_parts(w, ROWS, LABELS, {}).rows)(w)
    assert np.allclose(np.exp(rows), expit((2 * LABELS - 1) * (ROWS @ w)), atol=1e-6)


MODEL_FILE = """
import jax.numpy as jnp, numpyro, numpyro.distributions as dist
from flax import linen
from numpyro.contrib.module import random_flax_module

class Line(linen.Module):
    @linen.compact
    def __call__(self, x):
        return linen.Dense(1)(x)[:, 0]

def model(X, temper=1.0, *, y=None, layout):
    net = random_flax_module("net", Line(), dist.Normal(0, 3), input_shape=(1, 1))
    logits = temper * net(jnp.log(layout.raw(X, "dose"))[:, None])
    numpyro.sample("obs", dist.Bernoulli(logits=logits), obs=y)
"""


def test_a_flax_model_of_log_dose_is_fitted_saved_and_verified(tmp_path, monkeypatch, caplog):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.lognormal(0, 1.5, 400)})
    y = pd.Series(rng.random(400) < expit(2 * np.log(X.dose) - 1), name="sick").astype(int)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESPAC_CACHE", "")
    X.join(y).to_csv("doses.csv", index=False)
    (tmp_path / "own.py").write_text(MODEL_FILE)
    for command in (
        "fit doses.csv --target sick --out model.nc",
        "verify model.nc doses.csv",
        "predict model.nc doses.csv",
    ):
        done = CliRunner().invoke(app, [*command.split(), "--model", "own.py:model"])
        assert done.exit_code == 0, repr(done.exception)

    clf = load("model.nc", runpy.run_path("own.py")["model"])
    means = clf.posterior_.posterior.mean()
    assert float(means["net.Dense_0.kernel"]) == pytest.approx(2, abs=0.5)
    assert float(means["net.Dense_0.bias"]) == pytest.approx(-1, abs=0.4)
    assert np.allclose(pd.read_csv(io.StringIO(done.stdout))["p_1"], clf.predict_proba(X)[:, 1])
    assert "no probabilities" not in caplog.text
    for predict in (clf.predict, clf._fitted.predictor.draws.predictive):
        caplog.clear()
        predict(np.array([[1.0], [-50.0]]))
        assert "no probabilities for 1 row" in caplog.text


def nnx_network():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)  # it needs particular JAX versions
    rngs = nnx.Rngs(0)
    return nnx.Sequential(
        nnx.Linear(2, 1, rngs=rngs), nnx.Dropout(0.5, deterministic=True, rngs=rngs)
    )


def with_network(make):
    def model(X, y=None):
        numpyro.sample("y", dist.Bernoulli(logits=make()(X)[:, 0]), obs=y)

    return model


@pytest.mark.parametrize("is_built_outside", [True, False])
def test_an_nnx_module_predicts_with_the_sampled_weights(is_built_outside):
    outside = nnx_network()
    model = vetted(
        with_network(
            lambda: random_nnx_module(
                "net", outside if is_built_outside else nnx_network(), dist.Normal()
            )
        )
    )
    assert [name for name, _ in model.latents] == ["net/layers.0.bias", "net/layers.0.kernel"]
    for each in (model, replace(model)):
        predictive = Ensemble(each, np.array([[[0.5, 1.0, -2.0]]])).predictive(ROWS)
        assert np.allclose(predictive.probabilities[:, 1], expit(0.5 + ROWS @ [1, -2]), atol=1e-6)
    assert np.array_equal(outside(ROWS), nnx_network()(ROWS))


@pytest.mark.parametrize(
    "make",
    [
        lambda: flax_module("net", linen.Dense(1), input_shape=(2,)),
        lambda: random_flax_module(
            "net", linen.Dense(1), {"kernel": dist.Normal()}, input_shape=(2,)
        ),
        lambda: random_nnx_module("net", nnx_network(), {"layers.0.kernel": dist.Normal()}),
    ],
)
def test_a_networks_weight_without_a_prior_is_refused(make):
    with pytest.raises(ValueError, match=r"bias' of site 'net\$params' is a `param`"):
        vetted(with_network(make))


@pytest.mark.parametrize("is_double", [False, True])
def test_raw_values_keep_their_sign_and_whole_numbers(is_double):
    values = np.array([0, 1e-9, -1e-9, 0.37, 1, 65, -3, 40_000])
    for centre, scale in np.random.default_rng(0).lognormal(2, 2, (12, 2)).tolist():
        layout = layout_of(centre=centre, scale=scale)
        X = np.column_stack([(values - centre) / scale, values])
        with jax.enable_x64(is_double):
            X = X if is_double else in_single_precision(X, layout)
            raw = np.asarray(jax.jit(partial(layout.raw, name="a"))(X))
        assert np.array_equal(np.sign(raw), np.sign(values))
        assert np.array_equal(raw[4:], values[4:])
        assert np.allclose(raw, values, atol=3e-7 * centre)


def log_of_a(X, y=None, *, layout, read="raw"):
    w = numpyro.sample("w", dist.Normal())
    chance = jax.nn.sigmoid(w * jnp.log(getattr(layout, read)(X, "a")))
    numpyro.sample("y", dist.Bernoulli(chance), obs=y)


def test_a_logarithm_of_a_centred_column_points_to_raw():
    with pytest.raises(ValueError, match=r"not finite.*layout\.raw"):
        vetted(partial(log_of_a, read="column"))


def test_one_row_with_a_logarithm_of_zero_is_named():
    X, y = np.ones((1000, 2)), np.arange(1000) % 2
    X[601, 0] = -3 / 7
    with pytest.raises(ValueError, match="not finite at row 601"):
        vetted(log_of_a, layout_of(centre=3.0, scale=7.0), X, y)


def test_blank_rows_and_probes_where_a_logarithm_is_undefined_do_no_harm():
    model = pickle.loads(pickle.dumps(vetted(log_of_a, X=np.exp(ROWS))))
    draws = model.draw_prior(np.random.default_rng(0), 8)[None]
    assert np.allclose(model.log_prior(draws), dist.Normal().log_prob(draws[..., 0]))
    predictive = Ensemble(model, draws).predictive(np.exp(ROWS[:3]))
    assert np.allclose(predictive.probabilities[:, 1], expit(draws[0] * ROWS[:3, 0]).mean(0))


def ordinal(X, y=None, *, layout):
    slope = numpyro.sample("slope", dist.Normal(0, 3))
    steps = dist.Normal(0, 3).expand([len(layout.classes) - 1])
    cuts = numpyro.sample(
        "cuts", dist.TransformedDistribution(steps, dist.transforms.OrderedTransform())
    )
    numpyro.sample("y", dist.OrderedLogistic(slope * X[:, 0], cuts), obs=y)


@pytest.mark.parametrize("declared", [("low", "mid", "high"), ("low", "high")])
def test_the_model_sees_the_declared_order_and_its_callers_the_sorted_one(declared):
    classes, rng = sorted(declared), np.random.default_rng(0)
    order = [classes.index(name) for name in declared]
    cuts, X = np.array([-1.0, 1.5])[: len(classes) - 1], rng.normal(size=(1000, 2))
    y = np.array(order)[np.searchsorted(cuts, 2 * X[:, 0] + rng.logistic(size=1000))]
    layout = layout_of(classes, order)
    assert layout.classes == declared

    model = vetted(ordinal, layout, X, y)
    mean = approximate(density_of(model, X, y), rng).mean
    assert mean[0] == pytest.approx(2, abs=0.3)
    truth = np.diff(expit(cuts - 2 * X[:, :1]), prepend=0, append=1)[:, np.argsort(order)]
    predictive = Ensemble(replace(model), mean[None, None]).predictive(X)  # as after loading
    assert np.allclose(predictive.probabilities, truth, atol=0.07)
    assert np.array_equal(predictive.votes.argmax(1), predictive.probabilities.argmax(1))
    with pytest.raises(ValueError, match="not the model that was fitted"):
        _ = replace(model, layout=layout_of(classes)).flat


def test_an_order_must_name_each_class_once():
    assert layout_of(order=[0, 1]) == layout_of()
    with pytest.raises(ValueError, match="not an order"):
        layout_of(order=[1, 1])


def test_an_ordinal_likelihood_is_exact_far_from_the_cutpoints():
    X, y = np.repeat([[-25.0, 0], [0.3, 0], [25, 0]], 3, axis=0), np.tile([0, 1, 2], 3)
    flat = vetted(ordinal, layout_of(["a", "b", "c"]), X, y).flat
    rows = jax.jit(lambda w: flat.log_parts(w, np.float32(X), y, {}).rows)(np.float32([1, -1, 0]))
    chances = np.diff(expit([-1, 0] - X[:, :1]), prepend=0, append=1)
    assert np.allclose(rows, np.log(chances[np.arange(9), y]), atol=1e-3)
