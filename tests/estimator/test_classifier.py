"""The estimator as users call it."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bayespac import BayesPACClassifier
from bayespac.data.columns import table as table_module
from bayespac.inference.sampling import nuts
from bayespac.model.builtin.subspace import split_weights


def draw_probabilities(clf, X):
    """Each predicting draw's class probabilities, in plain NumPy: (draw, row, class)."""
    draws = clf._fitted.predictor.draws
    weights, n_features = draws.weights.reshape(draws.size, -1), len(clf._fitted.encoder.features)
    w, b = split_weights(weights, draws.model.scorer.n_scores, n_features)
    logits = np.einsum("dkf,nf->dnk", w, clf._fitted.encoder.transform(X)[0]) + b[:, None]
    return softmax(np.dstack([0 * logits, logits]) if logits.shape[2] == 1 else logits, axis=2)


@pytest.fixture(params=["two classes", "three classes"])
def case(request):
    prefix = "" if request.param == "two classes" else "mixed_"
    return request.getfixturevalue(f"{prefix}fitted"), *request.getfixturevalue(f"{prefix}table")


def test_predictions_and_risks_follow_their_definitions(case):
    clf, X, y = case
    probabilities = draw_probabilities(clf, X)
    labels, picks = np.searchsorted(clf.classes_, y), probabilities.argmax(2)
    shares = np.stack([np.mean(picks == k, axis=0) for k in range(len(clf.classes_))], axis=1)
    assert np.array_equal(clf.predict(X), clf.classes_[shares.argmax(1)])
    assert np.array_equal(clf.predict(X), clf.classes_[clf.predict_proba(X).argmax(1)])
    agree = shares.argmax(1) == probabilities.mean(0).argmax(1)
    assert np.allclose(clf.predict_proba(X)[agree], probabilities.mean(0)[agree], atol=1e-6)
    limits = np.moveaxis(np.quantile(probabilities, [0.1, 0.9], axis=0), 0, -1)
    assert np.allclose(
        clf.predict_interval(X, 0.8), limits[:, 1] if len(shares.T) == 2 else limits, atol=1e-6
    )

    risks, wrong = clf.risks(X, y), picks != labels
    assert risks.gibbs == pytest.approx(wrong.mean())
    assert risks.vote == pytest.approx(1 - clf.score(X, y), abs=0.005)
    assert risks.guarded == pytest.approx(np.mean(clf.predict(X, "guarded") != y), abs=0.005)
    assert risks.stochastic == pytest.approx(1 - probabilities[:, np.arange(len(y)), labels].mean())
    assert risks.tandem == pytest.approx(np.mean(wrong.mean(0) ** 2))
    assert risks.disagreement == pytest.approx(np.mean([np.mean(picks != one) for one in picks]))


def test_the_gibbs_rule_picks_a_fresh_draw_for_each_row_and_call(case):
    clf, X, _ = case
    picks = draw_probabilities(clf, X).argmax(2)
    row = np.argmin(np.abs(np.mean(picks == 1, axis=0) - 0.4))
    rows = X.iloc[[row] * 4000]
    first, second = clf.predict(rows, "gibbs"), clf.predict(rows, "gibbs")
    assert (first != second).any()
    assert np.mean(first == clf.classes_[1]) == pytest.approx(np.mean(picks[:, row] == 1), abs=0.05)


def test_a_row_is_predicted_the_same_alone_in_blocks_and_reordered(case, monkeypatch):
    clf, X, y = case
    whole = clf.predict_proba(X)
    assert np.allclose(clf.predict_proba(X[7:8]), whole[7], atol=1e-9)
    assert np.array_equal(clf.predict_proba(X[X.columns[::-1]].assign(extra="x")), whole)
    monkeypatch.setattr(table_module, "_BLOCK_CELLS", 1)
    tripled = pd.concat([X] * 3, ignore_index=True)
    assert np.allclose(clf.predict_proba(tripled), np.tile(whole, (3, 1)), atol=1e-9)
    assert clf.risks(tripled, np.tile(y, 3)).gibbs == pytest.approx(clf.risks(X, y).gibbs)
    tripled.iloc[555, 0] = np.inf
    with pytest.raises(ValueError, match="row 555"):
        clf.predict(tripled)


def test_extreme_rows_have_finite_probabilities(case):
    clf, X, _ = case
    extreme = X[:2].assign(**{X.columns[0]: [1e6, -1e90]})
    assert np.allclose(clf.predict_proba(extreme).sum(1), 1)
    assert np.isfinite(clf.predict_log_proba(extreme)).all()


def test_an_unseen_level_is_pooled_with_a_notice(mixed_fitted, mixed_table, caplog):
    rows = mixed_table[0].dropna()[:1]
    new, known = (mixed_fitted.predict_interval(rows.assign(colour=c)) for c in ("pink", "red"))
    assert "'pink'" in caplog.text
    assert np.ptp(new, axis=2).sum() > np.ptp(known, axis=2).sum()


@pytest.mark.parametrize(("shift", "factor"), [(1.8e9, 10), (0, 1e12), (0, 1e-12)])
def test_units_change_the_coefficients_and_nothing_else(table, fitted, shift, factor):
    X, y = table
    rescaled = X.assign(a=shift + factor * X.a)
    clf = BayesPACClassifier().fit(rescaled, y)
    assert np.allclose(clf.predict_proba(rescaled), fitted.predict_proba(X), atol=1e-3)
    assert np.allclose(clf.coef_ * [factor, 1], fitted.coef_, rtol=1e-3)
    assert clf.certificate_.vote.bound == pytest.approx(fitted.certificate_.vote.bound, abs=1e-3)


@pytest.mark.parametrize(
    "convert", [np.asarray, pl.from_pandas, sparse.csr_array, lambda X: jnp.asarray(X.to_numpy())]
)
def test_any_container_gives_the_same_fit(table, fitted, convert):
    X, y = convert(table[0]), table[1]
    assert np.allclose(
        BayesPACClassifier().fit(X, y).predict_proba(X), fitted.predict_proba(table[0]), atol=1e-3
    )


@pytest.mark.parametrize("labels", [("No", "Yes"), (-1, 1), (False, True), ("b", "a")])
def test_labels_come_back_as_given_and_the_favoured_class_is_named(table, fitted, labels):
    X, y = table
    clf = BayesPACClassifier().fit(X, np.array(labels)[y])
    assert clf.classes_.tolist() == sorted(labels)
    assert np.mean(clf.predict(X) == np.array(labels)[fitted.predict(X)]) > 0.98
    assert f"Log-odds of '{max(labels)}' against '{min(labels)}'" in str(clf.summary())
    assert (clf.coef_[0, 0] > 0) == (labels[1] > labels[0])


def test_the_summary_gives_contrasts_in_the_users_names(mixed_fitted):
    summary = mixed_fitted.summary()
    assert list(summary.index.levels[0]) == ["dog", "eel"]
    assert list(summary.loc["eel"].index) == [*mixed_fitted.coef_names_, "(intercept)"]
    blue = summary.loc["eel", "colour[blue]"]
    assert blue["against"] == "colour[red]"
    assert blue["lower"] < 2 < blue["upper"]
    assert blue["odds_ratio"] == pytest.approx(np.exp(blue["mean"]))
    assert np.allclose(summary.loc["dog", "mean"][:-1], mixed_fitted.coef_[1])


def test_coefficients_reproduce_the_logits_of_raw_rows(mixed_fitted):
    row = pd.DataFrame({"size": [12.0], "age": [0.5], "colour": ["green"]})
    log_probabilities = np.log(draw_probabilities(mixed_fitted, row)[:, 0]).mean(0)
    raw = [{"size": 12, "age": 0.5, "colour[green]": 1}.get(n, 0) for n in mixed_fitted.coef_names_]
    logits = mixed_fitted.coef_ @ raw + mixed_fitted.intercept_
    assert np.allclose(logits, log_probabilities - log_probabilities[0], atol=0.06)


def test_no_intercept_means_none_in_the_users_units(table):
    clf = BayesPACClassifier(fit_intercept=False).fit(table[0] + 3, table[1])
    assert clf.intercept_.tolist() == [0]
    assert np.allclose(clf.predict_proba(np.zeros((1, 2))), 0.5)
    assert clf.verify(table[0] + 3, table[1])


def test_degenerate_columns_converge(table):
    X, y = table
    clf = BayesPACClassifier().fit(X.assign(constant=5.5, c=X.a + X.b), y)
    assert clf.certificate_.sampler.is_good
    assert not clf.notices_
    wide = BayesPACClassifier().fit(np.random.default_rng(0).normal(size=(15, 60)), y[:15])
    assert wide.certificate_.sampler.is_good
    assert BayesPACClassifier().fit(np.ones((20, 1)), y[:20]).certificate_.sampler.is_good


def test_separated_classes_get_a_notice(table):
    clf = BayesPACClassifier().fit(table[0], table[0].a > 0)
    assert clf.certificate_.sampler.is_good
    assert "the prior sets the size" in clf.notices_[0]


@pytest.mark.parametrize(
    "setting",
    [
        *({"delta": delta} for delta in (0, 1, np.nan, "0.05")),
        *({"prior_scale": scale} for scale in (0, -1, np.inf, "best")),
        *({"prior_fraction": fraction} for fraction in (1, -0.1, np.nan)),
        {"chains": 0},
        {"draws": 2.5},
        {"random_state": -1},
        {"fit_intercept": "no"},
        {"device": "tpu"},
        {"model": "logistic"},
    ],
    ids=str,
)
def test_bad_settings_are_named(table, setting):
    with pytest.raises(ValueError, match=f"Got {next(iter(setting))}="):
        BayesPACClassifier(**setting).fit(*table)


def test_bad_arguments_to_predict_are_named(fitted, table):
    with pytest.raises(ValueError, match="Got rule='mean'"):
        fitted.predict(table[0], rule="mean")
    with pytest.raises(ValueError, match="Got prob=90"):
        fitted.predict_interval(table[0], prob=90)
    with pytest.raises(ValueError, match="'b'"):
        fitted.predict(table[0][["a"]])


@pytest.mark.parametrize("float64", [False, True])
def test_the_same_seed_gives_the_same_draws_and_jax_settings_stay(table, fitted, float64):
    with jax.enable_x64(float64):
        before = dict(jax.config.values)
        again = BayesPACClassifier().fit(*table)
        assert dict(jax.config.values) == before
        assert np.array_equal(again.predict_proba(table[0]), fitted.predict_proba(table[0]))
    assert again.posterior_.equals(fitted.posterior_)
    assert not BayesPACClassifier(random_state=1).fit(*table).posterior_.equals(fitted.posterior_)


def test_fits_of_about_the_same_shape_compile_nothing_new(fitted, caplog):
    rng, compiled = np.random.default_rng(0), nuts.advance._cache_size()
    with jax.log_compiles():
        for n_rows in range(190, 240, 5):
            X = rng.normal(size=(n_rows, rng.integers(2, 9)))
            BayesPACClassifier().fit(X, X[:, 0] + rng.logistic(size=n_rows) > 0)
    assert nuts.advance._cache_size() == compiled
    assert "Compiling" not in caplog.text


def test_scikit_learn_tools_accept_it(table, fitted):
    X, y = table
    assert pickle.loads(pickle.dumps(fitted)).certificate_ == fitted.certificate_
    assert not hasattr(clone(fitted), "certificate_")
    pipeline = make_pipeline(FunctionTransformer(np.tanh), BayesPACClassifier())
    search = GridSearchCV(pipeline, {"bayespacclassifier__prior_scale": [1e-3, 2.5]}, cv=2).fit(
        X, y
    )
    assert search.best_params_ == {"bayespacclassifier__prior_scale": 2.5}
    scores = [cross_val_score(BayesPACClassifier(), X, y, cv=2, n_jobs=jobs) for jobs in (1, 2)]
    assert np.array_equal(*scores)
