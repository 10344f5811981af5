"""Other inequalities that are valid for the draws, each at the full δ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayespac import bounds
from bayespac.certificate.accountant import account, spent_on
from bayespac.certificate.claims import ALL
from bayespac.certificate.complexity import Complexity
from bayespac.certificate.loss_kinds import pair_bet
from bayespac.certificate.scheme import Scheme
from bayespac.certificate.tally import Tally


class Compared(NamedTuple):
    risk: str
    inequality: str
    empirical: float
    bound: float


def compare(scheme: Scheme, tallies: Sequence[Tally], complexity: Complexity) -> list[Compared]:
    readings = [tally for tally in tallies if tally.population == ALL]
    found = [_bounds(scheme, tally, complexity) for tally in readings]
    return [
        Compared(risk, name, readings[0].means[risk], max(each[risk, name] for each in found))
        for risk, name in found[0]
    ]


def pairs_bound(tally: Tally, complexity: Complexity, delta: float) -> float:
    """Bound the vote's error by PAC-Bayes-kl on the loss of two draws from different chains."""
    pair = pair_bet(tally.means, complexity)
    scaled = float(np.clip(np.dot(pair.values, pair.rates) / pair.ceiling, 0, 1))
    return min(pair.ceiling * bounds.pac_bayes_kl(scaled, pair.complexity, tally.count, delta), 1.0)


def _bounds(scheme: Scheme, tally: Tally, complexity: Complexity) -> dict[tuple[str, str], float]:
    specs = {spec.name: spec for spec in scheme.claims}
    means, chains = tally.means, complexity.chains

    def alone(*names: str) -> float:
        """Return the bound of the last of these claims, if they share all of δ."""
        claims = tuple(replace(specs[name], share=1 / len(names)) for name in names)
        return account(replace(scheme, claims=claims), [tally], complexity)[-1].bound

    delta = spent_on(replace(specs["gibbs"], share=1.0), scheme, complexity.attempt)
    gibbs, single = means["gibbs"], (complexity.single, tally.count, delta)
    found = {
        ("gibbs", "mixture of bets"): alone("guarded", "gibbs"),
        ("gibbs", "PAC-Bayes-kl"): bounds.pac_bayes_kl(gibbs, *single),
        ("gibbs", "PAC-Bayes-λ"): bounds.pac_bayes_lambda(gibbs, *single),
        ("gibbs", "McAllester"): bounds.mcallester(gibbs, *single),
        ("gibbs", "Catoni, C = 1"): bounds.catoni(gibbs, *single, c=1.0),
    }
    if tally.grouping == "rows":
        worse, better = (max(rate - means["gibbs_on_hard"], 0) for rate in (gibbs, means["hard"]))
        hard_rows = round(means["hard"] * tally.count)
        found["gibbs", "split-kl"] = bounds.split_kl(worse, better, hard_rows, *single)
    found["vote", "mixture of bets"] = alone("guarded", "vote")
    found["vote", "first order"] = bounds.first_order(gibbs, *single)
    if chains > 1:
        # Only draws from different chains are independent. These pair losses allow for that.
        tandem = ((chains - 1) * means["cross_tandem"] + gibbs) / chains
        found["vote", "tandem"] = bounds.tandem(tandem, complexity.paired, tally.count, delta)
        found["vote", "pairs"] = pairs_bound(tally, complexity, delta)
    found["guarded", "test set"] = alone("guarded")
    found["stochastic", "PAC-Bayes-kl"] = bounds.pac_bayes_kl(means["stochastic"], *single)
    return found
