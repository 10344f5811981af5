"""The default bounds beside a hold-out bound, published PAC-Bayes bounds and test errors."""

import logging
from typing import Any

import numpy as np
import tables
from sklearn.model_selection import train_test_split

from bayespac import BayesPACClassifier, bounds
from bayespac.certificate.comparison import pairs_bound

# The best from the code of Mhammedi, Grünwald and Guedj (2019) and of Wu and Seldin (2022).
PUBLISHED = {
    "haberman": 0.411,
    "breast-cancer-wisconsin": 0.157,
    "tic-tac-toe": 0.144,
    "banknote": 0.113,
    "kr-vs-kp": 0.101,
    "spambase": 0.282,
    "mushroom": 0.015,
    "adult": 0.192,
}
OTHERS = ("german", "ionosphere", "breast-cancer", "pendigits", "20000x10")


def shuffle(X: Any, y: np.ndarray, seed: int) -> list[float]:
    """Return bound and test error for Gibbs, vote, guarded and hold-out, then two plain bounds."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    clf = BayesPACClassifier().fit(X, y)
    cert, risks, certified = clf.certificate_, clf.risks(X_test, y_test), clf._fitted.certified
    figures = []
    for rule in ("gibbs", "vote", "guarded"):
        figures += [getattr(cert, rule).bound, getattr(risks, rule)]
    X, X_held, y, y_held = train_test_split(X, y, test_size=0.2, random_state=seed)
    blind = BayesPACClassifier().fit(X, y)
    errors = int(np.sum(blind.predict(X_held) != y_held))
    figures += [bounds.clopper_pearson(errors, len(y_held), 0.05), 1 - blind.score(X_test, y_test)]
    # PAC-Bayes-kl and its pair form, with the Gaussian alone as reference and the same shares.
    tally, paid = certified.tallies[0], certified.complexity
    gibbs = bounds.pac_bayes_kl(tally.means["gibbs"], paid.paired, tally.count, cert.gibbs.delta)
    return [*figures, gibbs, pairs_bound(tally, paid, cert.vote.delta)]


def main() -> None:
    logging.disable(logging.WARNING)
    folder = tables.parser(__doc__).parse_args().data
    tables.print_header("Table", "Gibbs", "Vote", "Guarded", "Hold-out", "Published")
    means = {}
    for name in (*PUBLISHED, *OTHERS):
        X, y = tables.load(name, folder)
        seeds = range(100, 103 if len(y) > 10_000 else 110)
        means[name] = mean = np.mean([shuffle(X, y, seed) for seed in seeds], axis=0)
        digits = 4 if mean[0] < 0.01 else 3
        cells = [f"{b:.{digits}f} ({e:.{digits}f})" for b, e in mean[:8].reshape(4, 2)]
        tables.print_row(name, *cells, PUBLISHED.get(name, ""))
    for label, names in (("first eight", list(PUBLISHED)), ("others", OTHERS)):
        gibbs, _, vote, _, guarded, _, held, _, plain_gibbs, plain_vote = np.array(
            [means[n] for n in names]
        ).T
        ratios = {"vote / hold-out": vote / held, "guarded / hold-out": guarded / held}
        ratios |= {"Gibbs / plain kl": gibbs / plain_gibbs, "vote / plain pairs": vote / plain_vote}
        if label != "others":
            ratios["Gibbs / published"] = gibbs / list(PUBLISHED.values())
        print(
            label, {name: round(float(np.exp(np.log(r).mean())), 3) for name, r in ratios.items()}
        )


if __name__ == "__main__":
    main()
