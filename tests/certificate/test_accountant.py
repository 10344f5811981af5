"""The accountant: which inequality it picks, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta, binom

from bayespac import BayesPACClassifier, bounds, load
from bayespac.certificate.accountant import account, shares_of_delta
from bayespac.certificate.claims import ALL, Population
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.loss_kinds import LOSS_KINDS, FixedLoss
from bayespac.certificate.scheme import make_scheme
from bayespac.certificate.tally import Tally
from bayespac.estimator import fitting

SCHEME = make_scheme(0.05, has_prior_rows=True, n_prior_scales=1)
GUARDED, VOTE, GIBBS = SCHEME.claims
PAID = Complexity(single=2.0, paired=2.0, chains=4, attempt=1)
MEANS = {"vote": 0.1, "guarded": 0.1, "gibbs": 0.12, "gibbs_on_hard": 0.11}


def tally(count=200, grouping="rows", **means):
    means = MEANS | {"hard": 0.15, "ruled_out": 0.05} | means
    return Tally(population=ALL, grouping=grouping, count=count, means=means)


def claiming(*claims):
    return replace(SCHEME, claims=claims)


@pytest.mark.parametrize(
    ("scheme", "cause"),
    [
        (claiming(*SCHEME.claims, replace(GUARDED, name="more", share=0.01)), "1.01 times δ"),
        (claiming(replace(GUARDED, share=1.5), replace(VOTE, share=-0.5)), "must be positive"),
        (claiming(GUARDED, replace(VOTE, share=np.nan)), "must be positive"),
        (replace(SCHEME, attempt_shares=(0.9, 0.2)), "1.1 times δ"),
        (replace(SCHEME, delta=1.0), r"lie in \(0, 1\)"),
        (claiming(), "no claim"),
        (claiming(replace(GUARDED, loss="hinge")), "No bound is proved for the hinge loss"),
        (claiming(GUARDED, replace(VOTE, side="lower")), "Only an upper bound"),
        (claiming(VOTE), "need a bound on hard rows"),
        (claiming(replace(GUARDED, side="lower"), GIBBS), "need a bound on hard rows"),
        (claiming(GUARDED, replace(VOTE, discounts=(1.5,))), r"lie in \[0, 1\]"),
        (claiming(GUARDED, GUARDED), "the same name"),
        (claiming(replace(GUARDED, population=Population("class", 0))), "no tally"),
    ],
)
def test_a_scheme_with_no_proof_is_refused(scheme, cause):
    with pytest.raises(ValueError, match=cause):
        account(scheme, [tally()], PAID)


@pytest.mark.parametrize("attempt", [0, 3])
def test_an_attempt_with_no_share_is_refused(attempt):
    with pytest.raises(ValueError, match="no share of δ for attempt"):
        account(SCHEME, [tally()], replace(PAID, attempt=attempt))


def test_a_weighted_mean_is_not_taken_for_a_count():
    with pytest.raises(ValueError, match="whole count"):
        account(SCHEME, [tally(hard=0.1537)], PAID)


@pytest.mark.parametrize(("has_prior_rows", "n_scales"), [(True, 1), (False, 1), (False, 16)])
def test_every_share_is_listed_and_they_sum_to_delta(has_prior_rows, n_scales):
    shares = shares_of_delta(make_scheme(0.1, has_prior_rows, n_scales))
    assert sum(shares.values()) == pytest.approx(0.1, abs=1e-15)


def test_only_a_count_of_rows_gets_the_binomial_bound(monkeypatch):
    monkeypatch.setitem(
        LOSS_KINDS, ("guarded", "cost"), FixedLoss("guarded", "ruled_out", "hard", is_binary=False)
    )
    (rows,) = account(claiming(GUARDED), [tally()], PAID)
    assert (rows.method, rows.delta) == ("Clopper-Pearson", 0.025)
    assert rows.bound == pytest.approx(beta.ppf(0.975, 31, 170))
    for (claim,) in (
        account(claiming(GUARDED), [tally(grouping="groups")], PAID),
        account(claiming(replace(GUARDED, loss="cost")), [tally()], PAID),
    ):
        assert claim.method == "kl inverse"
        assert bounds.binary_kl(0.15, claim.bound) == pytest.approx(np.log(40) / 200)


@pytest.mark.parametrize("grouping", ["rows", "groups"])
def test_a_lower_bound_fails_no_more_often_than_its_share(grouping):
    scheme = replace(claiming(replace(GUARDED, side="lower")), delta=0.4)
    tallies = (tally(40, grouping, ruled_out=k / 40) for k in range(41))
    found = np.array([account(scheme, [each], PAID)[0].bound for each in tallies])
    rates = np.linspace(0.01, 0.99, 99)
    failures = [binom.pmf(np.arange(41), 40, rate)[found > rate].sum() for rate in rates]
    assert 0.02 < max(failures) <= 0.2


def test_the_weakest_of_rival_readings_stands():
    scheme = claiming(replace(GUARDED, name="least", side="lower", share=0.2), GUARDED, VOTE)
    readings = [tally(20, "copies"), tally(2000, hard=0.5, ruled_out=0.0)]
    alone = np.array([[claim.bound for claim in account(scheme, [t], PAID)] for t in readings])
    together = [claim.bound for claim in account(scheme, readings, PAID)]
    assert together == [alone[:, 0].min(), *alone[:, 1:].max(0)]


def test_a_claim_added_to_the_scheme_is_bounded_saved_and_verified(table, monkeypatch, tmp_path):
    least = replace(GUARDED, name="least error", side="lower", share=0.1)
    scheme = claiming(replace(GUARDED, share=0.4), VOTE, GIBBS, least)
    monkeypatch.setattr(fitting, "make_scheme", lambda *_: scheme)
    BayesPACClassifier().fit(*table).save(tmp_path / "model.nc")
    monkeypatch.undo()
    clf = load(tmp_path / "model.nc")
    cert = clf.certificate_
    claim = cert.claim("least error")
    assert 0 < claim.bound < cert.guarded.empirical
    assert cert.to_dict()["least error"]["side"] == "lower"
    assert cert.shares["least error"] == claim.delta == pytest.approx(0.005)
    assert clf.certify(per_class=True)[1].claim("least error").population.index == 1
    verified = clf.verify(*table)
    assert verified
    assert "least error claim" in str(verified)
