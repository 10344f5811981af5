"""The claims: their arithmetic, their shares of δ, and awkward data."""

import dataclasses
import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binom, multinomial

from bayespac import BayesPACClassifier, bounds
from bayespac.bounds import Bet, betting_bound
from bayespac.certificate.accountant import main_claims
from bayespac.certificate.claims import ALL
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.tally import Tally
from bayespac.data.dataset import prepare


@pytest.mark.parametrize(("risk", "delta"), list(product([0.02, 0.3, 0.7], [0.05, 0.5])))
def test_the_betting_bound_fails_no_more_often_than_delta(risk, delta):
    found = np.array([betting_bound([Bet([1], [k / 60], 1, 0)], 60, delta) for k in range(61)])
    assert (np.diff(found) >= 0).all()
    assert binom.pmf(np.arange(61), 60, risk)[found < risk].sum() <= delta


def test_the_betting_bound_lies_between_the_best_and_a_union_of_catonis():
    strengths = np.geomspace(2 / np.sqrt(1000), 5.5, 32)
    best = min(bounds.catoni(0.1, 5, 1000, 0.05, c) for c in strengths)
    union = min(bounds.catoni(0.1, 5, 1000, 0.05 / 32, c) for c in strengths)
    assert best < betting_bound([Bet([1], [0.1], 1, 5)], 1000, 0.05) < union


def test_the_whole_certificate_of_a_fixed_rule_fails_no_more_often_than_delta(fitted):
    """Sum exactly over all samples of 16 rows: wrong or right, hard or not."""
    scheme = dataclasses.replace(fitted.certificate_.scheme, delta=0.5)
    free = Complexity(single=0.0, paired=0.0, chains=1, attempt=1)
    counts = np.array([(*c, 16 - sum(c)) for c in product(range(17), repeat=3) if sum(c) <= 16])
    found = []
    for easy_wrong, hard_wrong, hard_right, _ in counts / 16:
        means = dict.fromkeys(("gibbs", "vote"), easy_wrong + hard_wrong)
        means |= {"guarded": 0.0, "hard": hard_wrong + hard_right, "gibbs_on_hard": hard_wrong}
        tally = Tally(population=ALL, grouping="rows", count=16, means=means)
        found.append([claim.bound for claim in main_claims(scheme, [tally], free).claims()])
    for rates in np.random.default_rng(0).dirichlet(np.ones(4), 200):
        hard = rates[1] + rates[2]
        # The vote's claim bounds the larger loss that is 1 on hard rows and 2 on other errors.
        risks = [min(hard + 2 * rates[0], 1), hard, rates[0] + rates[1]]
        assert multinomial.pmf(counts, 16, rates)[(np.array(found) < risks).any(1)].sum() <= 0.5


def test_shares_add_up_and_the_guarded_bound_is_clopper_pearson(fitted):
    cert, means = fitted.certificate_, fitted._fitted.certified.tallies[0].means
    assert sum(cert.shares.values()) == pytest.approx(cert.delta)
    assert [claim.delta for claim in cert.claims()] == [
        cert.shares[c.predictor] for c in cert.claims()
    ]
    hard = round(means["hard"] * 100)
    assert cert.guarded.bound == pytest.approx(beta.ppf(1 - 0.025, hard + 1, 100 - hard))
    assert means["ruled_out"] <= means["guarded"] <= means["hard"]


def test_bounds_cover_the_risk_on_fresh_rows(fitted):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(20_000, 2))
    risks = fitted.risks(X, (X @ [2, -1] + rng.logistic(size=len(X)) > 0).astype(int))
    for claim in fitted.certificate_.claims():
        assert getattr(risks, claim.predictor) < claim.bound < 0.7


def test_the_certificate_is_frozen_and_explains_itself(fitted):
    cert = fitted.certificate_
    with pytest.raises(dataclasses.FrozenInstanceError):
        cert.delta = 0.5
    text = " ".join(str(cert).split())
    for phrase in (
        "With 95% confidence",
        "independent draws",
        "commonest class",
        "KL(Q||P)",
        "R-hat",
    ):
        assert phrase in text
    assert f"{np.ceil(cert.vote.bound * 1000) / 10:.1f}%" in text
    data = json.loads(cert.to_json())
    assert data["gibbs"]["bound"] == cert.gibbs.bound
    assert data["kl_reference"] == {"value": cert.kl_reference.value, "se": cert.kl_reference.se}


def test_compared_bounds_follow_their_formulas_and_warn_against_picking(fitted):
    table, cert = fitted.compare_bounds(), fitted.certificate_
    found = table.set_index(["risk", "inequality"]).bound
    budget = (cert.complexity + np.log(13.20996 / (0.05 * 0.9))) / 100
    assert bounds.binary_kl(cert.gibbs.empirical, found["gibbs", "PAC-Bayes-kl"]) == pytest.approx(
        budget, rel=1e-5
    )
    assert found["gibbs", "PAC-Bayes-kl"] <= found["gibbs", "PAC-Bayes-λ"]
    assert (table.bound >= table.empirical).all()
    assert set(table.risk) == {"gibbs", "vote", "guarded", "stochastic"}
    assert "not itself a guarantee" in " ".join(str(table).split())


def test_a_rare_class_is_bounded_on_its_own():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 2)), rng.random(2000) < 0.01
    clf = BayesPACClassifier().fit(X, y)
    by_class = clf.certify(per_class=True)
    assert clf.certify() is clf.certificate_
    assert clf.certificate_.vote.bound < 0.05
    assert [claim.bound for claim in by_class[True].claims()] == [1, 1, 1]
    assert by_class[False].vote.bound < 0.03
    assert by_class[True].n_bound + by_class[False].n_bound == 1000
    assert sum(c.delta for claims in by_class.classes.values() for c in claims.claims()) <= 0.05
    assert json.loads(by_class.to_json())["classes"]["True"]["vote"]["empirical"] == 1


def test_a_class_with_no_bound_row_gets_one(monkeypatch, table):
    monkeypatch.setattr("bayespac.data.dataset.split", lambda *_: (np.arange(200) < 100, None, 0))
    clf = BayesPACClassifier().fit(table[0], np.isin(np.arange(200), [3, 50]))
    assert clf.certify(per_class=True)[True].gibbs.bound == 1
    assert np.isfinite(clf.coef_).all()
    assert "does not beat" in " ".join(str(clf.certificate_).split())


def test_coin_flips_certify_nothing():
    failures = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        cert = (
            BayesPACClassifier().fit(rng.normal(size=(200, 8)), rng.random(200) < 0.5).certificate_
        )
        failures += min(claim.bound for claim in cert.claims()) < 0.5
    assert failures <= 3


def test_oversampled_coin_flips_certify_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(24, 14)), np.arange(24) % 2
    cert = BayesPACClassifier().fit(np.tile(X, (10, 1)), np.tile(y, 10)).certificate_
    assert cert.n_bound == 12
    assert min(claim.bound for claim in cert.claims()) > 0.5
    assert "new distinct rows" in " ".join(str(cert).split())


def test_a_row_counter_in_sorted_coin_flips_certifies_nothing(table):
    clf = BayesPACClassifier().fit(table[0].assign(n=np.arange(200)), np.arange(200) >= 100)
    assert min(claim.bound for claim in clf.certificate_.claims()) > 0.5


def test_groups_count_once_each_whatever_their_size():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), rng.integers(1, 11, 40))
    X = pd.DataFrame(rng.normal(size=(40, 3))[patient] + rng.normal(0, 0.1, (len(patient), 3)))
    X, y = X.add_prefix("x").assign(patient=patient), (X[0] + rng.normal(size=40)[patient] > 0)
    clf = BayesPACClassifier(group_column="patient").fit(X, y)
    cert = clf.certificate_
    assert (cert.n_bound, cert.unit, cert.guarded.method) == (20, "groups", "kl inverse")
    is_bound = ~prepare(X, y, clf._fitted.settings).is_prior
    wrong = pd.Series(clf.predict(X) != y)[is_bound]
    assert cert.vote.empirical == pytest.approx(wrong.groupby(patient[is_bound]).mean().mean())
    assert clf.verify(X, y)


def test_five_rows_are_shown_as_uninformative(table):
    cert = BayesPACClassifier().fit(table[0][:5], [0, 1, 0, 1, 1]).certificate_
    assert all(0.5 < claim.bound <= 1 for claim in cert.claims())
    assert "uninformative" in str(cert)
