from dataclasses import replace

import pytest
from sklearn.exceptions import ConvergenceWarning

from bayespac import BayesPACClassifier
from bayespac.inference.sampling import sampler
from bayespac.inference.sampling.plan import Kernel


def spoil_plan(monkeypatch, **changes):
    make_plan = sampler.make_plan
    monkeypatch.setattr(sampler, "make_plan", lambda *args: replace(make_plan(*args), **changes))


def test_a_bad_first_attempt_is_repeated_quietly_on_its_own_share(monkeypatch, table, fitted):
    spoil_plan(monkeypatch, draws=32)
    cert = BayesPACClassifier().fit(*table).certificate_
    assert (cert.sampler.attempt, cert.sampler.is_good) == (2, True)
    assert cert.gibbs.delta == cert.shares["gibbs on a second attempt"]
    assert cert.vote.delta == pytest.approx(fitted.certificate_.vote.delta / 9)
    assert cert.guarded.bound == fitted.certificate_.guarded.bound


def test_the_second_attempt_stands_with_a_warning(monkeypatch, table):
    spoil_plan(monkeypatch, kernel=Kernel(12, extra_depth=-6), draws=64)
    with pytest.warns(ConvergenceWarning, match="NOT CONVERGED.*still valid"):
        assert BayesPACClassifier().fit(*table).certificate_.sampler.attempt == 2


@pytest.mark.parametrize(("chains", "draws"), [(1, 40), (3, 1)])
def test_a_fixed_length_is_kept(table, chains, draws):
    with pytest.warns(ConvergenceWarning, match="more draws"):
        clf = BayesPACClassifier(chains=chains, draws=draws).fit(*table)
    assert clf.posterior_.posterior["coef"].shape == (chains, draws, 2)
    assert clf.certificate_.sampler.attempt == 1
    assert clf.verify(*table)
    assert clf.compare_bounds().bound.between(0.1, 1).all()
    assert "NaN" not in clf.certificate_.to_json()
