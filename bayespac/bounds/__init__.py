"""Risk bounds as pure functions, rounded the safe way and clipped to [0, 1]. They need no JAX."""

from bayespac.bounds.betting import Bet, Stakes, betting_bound
from bayespac.bounds.gaussian import gaussian_gibbs_risk, gaussian_kl
from bayespac.bounds.gibbs import (
    Stage,
    catoni,
    mcallester,
    pac_bayes_kl,
    pac_bayes_kl_lower,
    pac_bayes_lambda,
    recursive,
    sampled_risk,
    split_kl,
)
from bayespac.bounds.kl import binary_kl, kl_budget, kl_lower, kl_upper, log_xi
from bayespac.bounds.single import (
    clopper_pearson,
    clopper_pearson_lower,
    hoeffding_gap,
    log_sauer,
    occam,
    occam_kl,
    rademacher_bound,
    sauer,
    vc_bound,
    vc_complexity,
)
from bayespac.bounds.vote import c_bound, chebyshev_cantelli, first_order, tandem

__all__ = [
    "Bet",
    "Stage",
    "Stakes",
    "betting_bound",
    "binary_kl",
    "c_bound",
    "catoni",
    "chebyshev_cantelli",
    "clopper_pearson",
    "clopper_pearson_lower",
    "first_order",
    "gaussian_gibbs_risk",
    "gaussian_kl",
    "hoeffding_gap",
    "kl_budget",
    "kl_lower",
    "kl_upper",
    "log_sauer",
    "log_xi",
    "mcallester",
    "occam",
    "occam_kl",
    "pac_bayes_kl",
    "pac_bayes_kl_lower",
    "pac_bayes_lambda",
    "rademacher_bound",
    "recursive",
    "sampled_risk",
    "sauer",
    "split_kl",
    "tandem",
    "vc_bound",
    "vc_complexity",
]
