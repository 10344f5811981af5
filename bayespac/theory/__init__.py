"""PAC learning as working code, from conjunctions to PAC-Bayes. NumPy and SciPy only."""

from bayespac.bounds import sauer
from bayespac.theory.classes import FiniteClass, HypothesisClass
from bayespac.theory.comparison import BoundedRisk, srm_versus_pac_bayes
from bayespac.theory.conjunctions import (
    Conjunction,
    ConjunctionLearner,
    all_conjunctions,
    boolean_cube,
)
from bayespac.theory.convergence import RiskSplit, largest_gap, measure_gap, split_risk
from bayespac.theory.cuts import Intervals, IntervalUnion, Stump, Stumps, Thresholds
from bayespac.theory.distribution import Distribution
from bayespac.theory.experiment import Experiment, Outcome, simulate
from bayespac.theory.free_lunch import HardLabelling, no_free_lunch
from bayespac.theory.halfspaces import HalfSpace, HalfSpaces
from bayespac.theory.planning import PlanRow, plan_rows
from bayespac.theory.posterior import CertifiedPosterior, Mixture, certify_posterior, nested_prior
from bayespac.theory.rademacher import RademacherAverage, rademacher_average
from bayespac.theory.sample_sizes import (
    agnostic_sample_size,
    conjunction_sample_size,
    gap_bound,
    holdout_sample_size,
    pac_bayes_sample_size,
    realizable_sample_size,
    uniform_sample_size,
)
from bayespac.theory.shattering import growth_function, shatters, vc_dimension
from bayespac.theory.structural import SRMChoice, srm, srm_bound

__all__ = [
    "BoundedRisk",
    "CertifiedPosterior",
    "Conjunction",
    "ConjunctionLearner",
    "Distribution",
    "Experiment",
    "FiniteClass",
    "HalfSpace",
    "HalfSpaces",
    "HardLabelling",
    "HypothesisClass",
    "IntervalUnion",
    "Intervals",
    "Mixture",
    "Outcome",
    "PlanRow",
    "RademacherAverage",
    "RiskSplit",
    "SRMChoice",
    "Stump",
    "Stumps",
    "Thresholds",
    "agnostic_sample_size",
    "all_conjunctions",
    "boolean_cube",
    "certify_posterior",
    "conjunction_sample_size",
    "gap_bound",
    "growth_function",
    "holdout_sample_size",
    "largest_gap",
    "measure_gap",
    "nested_prior",
    "no_free_lunch",
    "pac_bayes_sample_size",
    "plan_rows",
    "rademacher_average",
    "realizable_sample_size",
    "sauer",
    "shatters",
    "simulate",
    "split_risk",
    "srm",
    "srm_bound",
    "srm_versus_pac_bayes",
    "uniform_sample_size",
    "vc_dimension",
]
