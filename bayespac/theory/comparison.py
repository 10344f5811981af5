"""SRM and PAC-Bayes, side by side on one sample."""

from collections.abc import Iterable
from typing import NamedTuple

from bayespac.bounds import pac_bayes_kl
from bayespac.theory.classes import FiniteClass
from bayespac.theory.distribution import Distribution
from bayespac.theory.posterior import Mixture, certify_posterior, nested_prior
from bayespac.theory.structural import srm


class BoundedRisk(NamedTuple):
    """A predictor's 0-1 risk on the sample, its true risk, and the bound from the sample alone."""

    empirical: float
    risk: float
    bound: float

    def __str__(self) -> str:
        return f"empirical {self.empirical:.3f}, risk {self.risk:.3f}, bound {self.bound:.3f}"


def srm_versus_pac_bayes(
    classes: Iterable[FiniteClass],
    distribution: Distribution,
    m: int,
    delta: float = 0.05,
    *,
    seed: int = 0,
) -> dict[str, BoundedRisk]:
    """Bound four predictors on one sample of m rows, with `nested_prior(classes)` as the prior.

    "srm" is SRM's hypothesis and bound, true with probability 1 - δ. The other three are true
    together with probability 1 - δ: "point" is PAC-Bayes-kl with all weight on that same
    hypothesis, and "gibbs" and "vote" come from `certify_posterior`.
    """
    classes, (X, y) = tuple(classes), distribution.sample(m, seed)
    prior, sample = nested_prior(classes), Distribution.empirical(X, y)
    choice, best = srm(classes, X, y, delta), certify_posterior(prior, X, y, delta)
    point = Mixture(prior.hypotheses, [h == choice.hypothesis for h in prior.hypotheses.members])
    point_bound = pac_bayes_kl(choice.empirical, point.kl(prior), m, delta)
    risk, q = distribution.risk(choice), best.posterior
    return {
        "srm": BoundedRisk(choice.empirical, risk, choice.bound),
        "point": BoundedRisk(choice.empirical, risk, point_bound),
        "gibbs": BoundedRisk(best.empirical, q.gibbs_risk(distribution), best.gibbs_bound),
        "vote": BoundedRisk(q.vote_risk(sample), q.vote_risk(distribution), best.vote_bound),
    }
