"""The decision rule, on votes that are written out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from bayespac.certificate.losses import row_losses
from bayespac.certificate.rules import Predictor, decide, errors
from bayespac.certificate.scheme import make_scheme
from bayespac.model.ensemble import Predictive

SCHEME = make_scheme(0.05, has_prior_rows=True, n_prior_scales=1)


class Voters(NamedTuple):
    """Stands for an ensemble of one chain."""

    counts: np.ndarray
    probabilities: np.ndarray | None = None
    weights = (None,)

    @property
    def size(self):
        return self.counts[0].sum()

    def votes(self, X):
        return self.counts

    def predictive(self, X):
        shares = self.counts / self.size
        return Predictive(self.counts, shares if self.probabilities is None else self.probabilities)

    def predictive_and_errors(self, X, y):
        return self.predictive(X), (self.size - self.counts[np.arange(len(y)), y]) ** 2.0


def random_predictor(rng, n_classes, scheme=SCHEME):
    draws, panel = rng.multinomial(10, rng.dirichlet(np.ones(n_classes), (2, 500)))
    return Predictor(Voters(draws, rng.dirichlet(np.ones(n_classes), 500)), Voters(panel), scheme)


def test_ties_count_as_errors_and_the_guard_needs_over_its_share():
    draws = Voters(np.array([[5, 5], [9, 1], [9, 1], [4, 6]]))
    panel = Voters(np.array([[5, 5], [3, 7], [2, 8], [8, 2]]))
    predictor = Predictor(draws, panel, replace(SCHEME, guard=0.7))
    losses = row_losses(predictor, np.zeros((4, 1)), np.zeros(4, int))
    assert losses["vote"].tolist() == [1, 0, 0, 1]
    assert losses["guarded"].tolist() == [1, 0, 1, 0]
    assert losses["gibbs"].tolist() == [0.5, 0.1, 0.1, 0.6]
    assert losses["hard"].tolist() == [1, 1, 1, 0]
    assert losses["ruled_out"].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("guard", [0.5, 0.7, 0.9])
def test_every_wrong_prediction_is_counted_and_lies_within_the_guards_limits(n_classes, guard):
    rng = np.random.default_rng(0)
    predictor = random_predictor(rng, n_classes, replace(SCHEME, guard=guard))
    X, y = np.zeros((500, 1)), rng.integers(n_classes, size=500)
    losses = row_losses(predictor, X, y)
    ordered = np.sort(predictor.draws.counts)
    for rule in ("vote", "guarded"):
        excess = losses[rule] - (predictor.predict(X, rule) != y)
        assert (excess >= 0).all()
        assert not excess[ordered[:, -1] > ordered[:, -2]].any()
    assert (losses["ruled_out"] <= losses["guarded"]).all()
    assert (losses["guarded"] <= losses["hard"]).all()


def test_the_gibbs_rule_errs_as_often_as_it_is_counted_to():
    votes, y = np.tile([2, 0, 5, 3], (40_000, 1)), np.repeat(np.arange(4), 10_000)
    is_wrong = decide("gibbs", votes, None) != y
    counted = errors("gibbs", votes, votes >= 0, y)
    assert counted[::10_000].tolist() == [0.8, 1, 0.5, 0.7]
    assert np.allclose(is_wrong.reshape(4, -1).mean(1), counted[::10_000], atol=0.03)


def test_the_scheme_names_the_default_rule():
    scheme = replace(SCHEME, default_rule="guarded")
    predictor, X = random_predictor(np.random.default_rng(0), 3, scheme), np.zeros((500, 1))
    assert np.array_equal(predictor.predict(X), predictor.predict(X, "guarded"))
    assert not np.array_equal(predictor.predict(X), predictor.predict(X, "vote"))


def test_the_votes_class_has_the_highest_probability():
    predictor = random_predictor(np.random.default_rng(0), 4)
    probabilities = predictor.probabilities(np.zeros((500, 1)))
    assert np.array_equal(probabilities.argmax(1), predictor.draws.counts.argmax(1))
    assert np.allclose(probabilities.sum(1), 1, atol=1e-12)
