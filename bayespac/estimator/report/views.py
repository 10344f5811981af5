"""The estimator's methods that draw and report. Each imports its module on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from bayespac._runtime.writing import write_atomically
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.settings import Settings

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


class Views:
    """Plots, ArviZ and the report, for an estimator that provides the members declared here."""

    get_params: Callable[..., dict[str, Any]]
    _blocks: Callable[[Any], Iterator[np.ndarray]]

    @property
    def _state(self) -> Fitted:
        raise NotImplementedError

    def _labelled(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the encoded rows that have a label, and each one's index in `classes_`."""
        rows = np.concatenate(list(self._blocks(X)))
        labels = self._state.read_labels(y, len(rows))
        return rows[labels >= 0], labels[labels >= 0]

    def plot_certificate(self) -> Figure:
        """Draw each rule's bound and error seen, against always answering the commonest class."""
        from bayespac.estimator.report.plot_certificate import plot_certificate

        return plot_certificate(self._state.certificate)

    def plot_coefficients(self, prob: float = 0.9, most: int = 30) -> Figure:
        """Draw means and `prob` intervals of the `most` coefficients that are clearest from zero.

        The built-in model's are for one sd of each number, so that they can be compared;
        `summary` has them in your units. A user's model's sites are drawn as they are.
        """
        from bayespac.estimator.report.plot_coefficients import plot_coefficients

        return plot_coefficients(self._state, prob, most)

    def plot_calibration(self, X: Any, y: Any) -> Figure:
        """Draw predicted probabilities against how often they came true. Pass held-out rows.

        With two classes the probability is that of `classes_[1]`; with more, that of the
        predicted class.
        """
        from bayespac.estimator.report.plot_calibration import plot_calibration

        return plot_calibration(self._state, *self._labelled(X, y))

    def plot_boundary(self, X: Any, y: Any, columns: Sequence[str | int] | None = None) -> Figure:
        """Draw the vote's boundary in two columns, some draws' boundaries, and where they differ.

        `columns` has two names or positions of numbers or dates. The default is the two with the
        clearest coefficients, or for a user's model the first two. Other columns are held at
        their mean or commonest level in X.
        """
        from bayespac.estimator.report.plot_boundary import plot_boundary

        return plot_boundary(self._state, *self._labelled(X, y), columns)

    def plot_learning_curve(
        self, X: Any, y: Any, sizes: int | Sequence[int] = 5, test_fraction: float = 0.25
    ) -> Figure:
        """Fit copies of the estimator to more and more rows, and draw bounds and test errors.

        `sizes` is a number of fits or a list of sizes, and `test_fraction` of the rows is held
        out from all of them. With groups, both count whole groups. A size that misses a class is
        skipped. The estimator need not be fitted, and is not changed.

        Each fit's bounds hold with probability 1 - δ. Those of different fits do not hold
        together, so picking a size by its bound voids the guarantee.
        """
        from bayespac.estimator.report.learning_curve import learning_curve
        from bayespac.estimator.report.plot_learning_curve import plot_learning_curve

        def fit(X: Any, y: Any) -> Fitted:
            return clone(self).fit(X, y)._state

        settings = Settings.checked(self.get_params(deep=False))
        return plot_learning_curve(learning_curve(fit, settings, X, y, sizes, test_fraction))

    def to_arviz(self, X: Any, y: Any) -> xr.DataTree:
        """Return `posterior_` with `log_likelihood`, `posterior_predictive` and `observed_data`.

        The tree is thinned to the draws that predict, about 1,000, so judge mixing on
        `posterior_` itself. The new groups have the variable "y" along "row", and labels are
        positions in `classes_`. For `az.loo`, pass the training rows. The limit is 50 million
        rows × draws, or about 48,000 rows.
        """
        from bayespac.estimator.report.pointwise import check_size, to_arviz

        check_size(self._state, X)
        return to_arviz(self._state, *self._labelled(X, y))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page for a reviewer, atomically.

        It has the promise, assumptions, notices, per-class bounds, coefficients, diagnostics,
        versions and how to verify it. It needs no data, so it works on a loaded model.
        """
        from bayespac.estimator.report.page import page

        write_atomically(path, page(self._state).encode())
