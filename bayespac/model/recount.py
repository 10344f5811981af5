"""An ensemble that counts in NumPy, sharing no code with the JAX that made a certificate."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Integer
from scipy.special import softmax

from bayespac._runtime.threads import blocks
from bayespac.model.ensemble import Ensemble, Predictive
from bayespac.model.interface import NumpyScores
from bayespac.model.shapes import Features, Labels, Votes

_ROWS_AT_ONCE = 256

type _Logits = Float[np.ndarray, "classes chains draws rows"]
type _Picks = Integer[np.ndarray, "chains draws rows"]


@dataclass(frozen=True)
class NumpyEnsemble(Ensemble):
    """Replaces the two methods that losses are counted with."""

    scores: NumpyScores = field(kw_only=True)

    def votes(self, X: Features) -> Votes:
        logits = (self._logits(X[rows]) for rows in blocks(len(X), _ROWS_AT_ONCE))
        return np.concatenate([_votes(_picks(each), len(each)) for each in logits])

    def predictive_and_errors(
        self, X: Features, y: Labels
    ) -> tuple[Predictive, Float[np.ndarray, " rows"]]:
        def count(rows: slice) -> tuple[np.ndarray, ...]:
            logits = self._logits(X[rows])
            picks = _picks(logits)
            squares = np.sum(np.sum(picks != y[rows], axis=1) ** 2, axis=0, dtype=float)
            return _votes(picks, len(logits)), softmax(logits, axis=0).mean((1, 2)).T, squares

        counts = zip(*map(count, blocks(len(X), _ROWS_AT_ONCE)), strict=True)
        votes, probabilities, squares = map(np.concatenate, counts)
        return Predictive(votes, probabilities), squares

    def _logits(self, X: Features) -> _Logits:
        scores = self.scores(self.weights, X)
        return np.concatenate([np.zeros_like(scores), scores]) if len(scores) == 1 else scores


def recounting(ensemble: Ensemble) -> Ensemble:
    """Return the same draws with NumPy's scores, if their model has any."""
    if (scores := ensemble.model.numpy_scores) is None:
        return ensemble
    return NumpyEnsemble(ensemble.model, ensemble.weights, scores=scores)


def _picks(logits: _Logits) -> _Picks:
    return (logits[1] > logits[0]).view(np.int8) if len(logits) == 2 else logits.argmax(0)


def _votes(picks: _Picks, n_classes: int) -> Votes:
    return np.column_stack([np.sum(picks == k, axis=(0, 1)) for k in range(n_classes)])
