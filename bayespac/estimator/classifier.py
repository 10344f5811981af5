"""The scikit-learn estimator. It only wires the other modules together."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bayespac._runtime import DeviceChoice
from bayespac._runtime.progress import Progress
from bayespac._runtime.writing import write_atomically
from bayespac.certificate.certificates import Certificate, ClassCertificate
from bayespac.certificate.claims import Rule
from bayespac.certificate.losses import Risks, risks_over
from bayespac.data.columns.labels import UNLABELLED
from bayespac.data.columns.table import count_rows, row_blocks
from bayespac.data.encoder.encoder import NewRows
from bayespac.data.options import Copies, Unlabelled
from bayespac.estimator import fitting
from bayespac.estimator.fitted import Fitted
from bayespac.estimator.model_file import store
from bayespac.estimator.parameters import checked_settings
from bayespac.estimator.report import tables
from bayespac.estimator.settings import DEFAULTS, INTERVAL
from bayespac.estimator.verify import Verification, verify
from bayespac.model.coefficients import Coefficients
from bayespac.text.document import to_html

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

_NOT_BUILT_IN = "Only the built-in model has this. Use posterior_ or summary()."
notice_log = logging.getLogger("bayespac")


class BayesPACClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian classifier, sampled by NUTS, with a PAC-Bayes certificate on its error.

    Parameters
    ----------
    model : function, optional
        A NumPyro function `model(X, y=None)` that observes y at a Bernoulli, Categorical or
        OrderedLogistic site. The default is logistic regression, or softmax regression for more
        than two classes.
    prior_scale : float or "auto"
        The built-in model's prior sd of a weight on a standardised or 0/1 column. "auto"
        maximises the evidence.
    fit_intercept : bool
        Whether the built-in model has an intercept, whose prior sd is 5.
    prior_fraction : float
        The share of rows that builds the reference P and the encoder. The others give the bounds,
        and the posterior uses all. With 0, P is the model's prior and numbers are used as given.
    delta : float
        The probability that any of the certificate's bounds is wrong.
    group_column : str or int, optional
        The column that says which rows belong together, such as a patient's. It is no feature.
    copies : "auto", "independent" or "grouped"
        Whether equal rows are cases of their own, or copies that count as one. "auto" tests the
        table, and stops if it cannot tell. With `group_column` it plays no part.
    keep : list of str or int, optional
        Columns to use as they are: never left out as identifiers, with far values unchanged, and
        with every level of the prior rows, however rare.
    missing : list or dict, optional
        Further values that mean a gap: a list for all columns and the labels, or one by column.
    decimal : "." or ",", optional
        The decimal mark, for text such as 1,250 whose column does not show it.
    date_format : str or list of str, optional
        How dates are written, as for strptime, such as "%d/%m/%y".
    unlabelled : "error", "skip" or "class"
        What to do with a row whose label is missing, or is a word like NA or a code like -99.
        "class" takes such words and codes as classes.
    chains, draws : int or "auto"
        The number of chains, and of draws kept from each.
    random_state : int
        With a hash of the data, it seeds the split and the chains. It is fixed by default, so
        that running again does not shop for a luckier split.
    device : "auto", "cpu" or "gpu"
        "auto" takes the GPUs that JAX finds, unless the table is small.

    Attributes
    ----------
    certificate_ : Certificate
    classes_ : array
        The labels, sorted.
    notices_ : tuple of str
        What was noticed in the data and done about it. The logger "bayespac" gets them too.
    n_features_in_, feature_names_in_
        The input columns, as in scikit-learn.
    """

    def __init__(
        self,
        model: Callable[..., Any] | None = None,
        *,
        prior_scale: float | Literal["auto"] = DEFAULTS.prior_scale,
        fit_intercept: bool = DEFAULTS.fit_intercept,
        prior_fraction: float = DEFAULTS.prior_fraction,
        delta: float = DEFAULTS.delta,
        group_column: str | int | None = None,
        copies: Copies = DEFAULTS.copies,
        keep: Sequence[str | int] | None = None,
        missing: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        decimal: str | None = None,
        date_format: str | Sequence[str] | None = None,
        unlabelled: Unlabelled = DEFAULTS.unlabelled,
        chains: int | Literal["auto"] = DEFAULTS.chains,
        draws: int | Literal["auto"] = DEFAULTS.draws,
        random_state: int | None = DEFAULTS.random_state,
        device: DeviceChoice = "auto",
    ) -> None:
        self.model = model
        self.prior_scale = prior_scale
        self.fit_intercept = fit_intercept
        self.prior_fraction = prior_fraction
        self.delta = delta
        self.group_column = group_column
        self.copies = copies
        self.keep = keep
        self.missing = missing
        self.decimal = decimal
        self.date_format = date_format
        self.unlabelled = unlabelled
        self.chains = chains
        self.draws = draws
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior and certify it. X is an array, sparse or not, or a data frame."""
        settings = checked_settings(self.get_params(deep=False))
        with Progress() as progress:
            self._adopt(fitting.fit(X, y, self.model, settings, self.device, progress))
        for notice in self.notices_:
            notice_log.warning(notice)
        if not self.certificate_.sampler.is_good:
            warnings.warn(self._advice(), ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any, rule: Rule | None = None) -> np.ndarray:
        """Return a label for each row, by one of the three certified rules.

        "vote", the default, is the majority of the draws. "guarded" is the vote, except where over
        70% of the panel agrees on a class. "gibbs" asks one draw, picked afresh for each row and
        call.
        """
        chosen = self._choose(X, rule)
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posterior predictive probability of each class, shaped (rows, classes).

        On a near-tie where the vote prefers another class, the two probabilities are evened out, so
        that the largest is always the class that `predict` returns.
        """
        return np.concatenate(list(map(self._state.predictor.probabilities, self._blocks(X))))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`, which is always finite."""
        return np.log(self.predict_proba(X))

    def predict_interval(self, X: Any, prob: float = INTERVAL) -> np.ndarray:
        """Return the equal-tailed credible interval of each row's probability.

        With two classes it is for `classes_[1]` and shaped (rows, 2); with more, (rows, classes,
        2). It is a statement of the posterior, not part of the certificate.
        """
        draws, levels = self._state.predictor.draws, tables.tails(prob)
        limits = np.concatenate([draws.quantiles(rows, levels) for rows in self._blocks(X)])
        return limits[:, 0] if len(self.classes_) == 2 else limits

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`. Labels are read as in `fit`; new ones are misses."""
        chosen = self._choose(X)
        indices = self._fitted.read_labels(y, len(chosen), allow_unknown=True)
        weights = np.ones(len(chosen)) if sample_weight is None else np.asarray(sample_weight)
        check_consistent_length(chosen, weights)
        return float(np.average(chosen == indices, weights=weights * (indices != UNLABELLED)))

    def risks(self, X: Any, y: Any) -> Risks:
        """Return the mean loss of each rule on these rows."""
        predictor = self._state.predictor
        labels = self._fitted.read_labels(y, count_rows(X, self.n_features_in_))
        return risks_over(predictor, self._blocks(X), labels)

    def certify(self, per_class: bool = False) -> Certificate | ClassCertificate:
        """Return the certificate, or with `per_class` one that bounds each class's miss rate."""
        if not per_class:
            return self._state.certificate
        return self._state.class_certificate()

    def compare_bounds(self) -> pd.DataFrame:
        """Tabulate the inequalities that are valid for the draws, each at the full δ."""
        return tables.compare_bounds(self._state.certified)

    def summary(self, prob: float = INTERVAL) -> pd.DataFrame:
        """Tabulate each coefficient's mean, interval, odds ratio, R-hat and ESS."""
        return tables.summary(self._state, prob)

    def verify(self, X: Any, y: Any) -> Verification:
        """Check the certificate against the training data. The result is true if it matches."""
        return verify(self._state, X, y)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one netCDF file, atomically. `bayespac.load` reads it."""
        store.save(self._state, path)

    def plot_certificate(self) -> Figure:
        """Draw each rule's bound and error seen, against always answering the commonest class."""
        from bayespac.estimator.report.plot_certificate import plot_certificate

        return plot_certificate(self._state.certificate)

    def plot_coefficients(self, prob: float = INTERVAL, most: int = 30) -> Figure:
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

        settings = checked_settings(self.get_params(deep=False))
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

    @property
    def posterior_(self) -> xr.DataTree:
        """All draws and the sampler's statistics, as an ArviZ DataTree."""
        return self._state.posterior.to_datatree()

    @property
    def coef_(self) -> np.ndarray:
        """Posterior means in the user's units, shaped (1 or classes, `coef_names_`)."""
        # scikit-learn's selectors take coef_ to have one entry for each input column, and there is
        # no tag to say otherwise. Where it has not, they get feature_importances_ instead.
        caller = sys._getframe(1).f_globals.get("__name__", "")
        coefficients = self._coefficients()
        if caller.startswith("sklearn.feature_sel") and not coefficients.are_one_for_each_column:
            raise AttributeError("coef_ follows coef_names_. Use feature_importances_ instead.")
        return coefficients.means()

    @property
    def feature_importances_(self) -> np.ndarray:
        """How many sds from zero each input column's clearest coefficient is; 0 if unused."""
        return self._coefficients().column_importances()

    @property
    def intercept_(self) -> np.ndarray:
        """The logit where every number is zero and every category is at its baseline level."""
        return self._coefficients().intercepts()

    @property
    def coef_names_(self) -> np.ndarray:
        """The name of each column of `coef_`."""
        return np.array(self._coefficients().names, object)

    @property
    def prior_scale_(self) -> float:
        """The prior scale that was used, which `prior_scale="auto"` chooses."""
        if (scale := self._state.model.prior_scale) is None:
            raise AttributeError(_NOT_BUILT_IN)
        return scale

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        if not hasattr(self, "_fitted"):
            return super()._repr_mimebundle_()
        return {
            "text/plain": repr(self),
            "text/html": to_html(tables.overview(self._fitted, repr(self))),
        }

    @property
    def _state(self) -> Fitted:
        check_is_fitted(self, "_fitted")
        return self._fitted

    def _adopt(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self.classes_ = fitted.classes
        self.certificate_ = fitted.certificate
        self.notices_ = fitted.certificate.notices
        self.n_features_in_ = len(fitted.encoder.columns)
        self.__dict__.pop("feature_names_in_", None)
        if fitted.encoder.named:
            self.feature_names_in_ = np.array(fitted.encoder.columns, object)

    def _blocks(self, X: Any) -> Iterator[np.ndarray]:
        """Encode the rows a block at a time, so that memory stays flat."""
        new = NewRows()
        for block, first_row in row_blocks(X):
            rows, notices = self._fitted.encoder.transform(block, first_row, new)
            for notice in notices:
                notice_log.warning(notice)
            yield rows

    def _labelled(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the encoded rows that have a label, and each one's index in `classes_`."""
        rows = np.concatenate(list(self._blocks(X)))
        labels = self._state.read_labels(y, len(rows))
        return rows[labels >= 0], labels[labels >= 0]

    def _choose(self, X: Any, rule: Rule | None = None) -> np.ndarray:
        predictor = self._state.predictor
        return np.concatenate([predictor.predict(rows, rule) for rows in self._blocks(X)])

    def _coefficients(self) -> Coefficients:
        if (coefficients := self._state.coefficients) is None:
            raise AttributeError(_NOT_BUILT_IN)
        return coefficients

    def _advice(self) -> str:
        health = self.certificate_.sampler
        remedies = []
        if self.draws != "auto" and not health.divergences:
            remedies.append('Ask for more draws, or draws="auto".')
        if advice := self._fitted.model.about.sampling_advice:
            remedies.append(advice)
        remedy = " ".join(remedies) or "Try a smaller prior_scale, or logarithms of skewed columns."
        return (
            f"Sampler: {health}. The certificate is still valid, but the posterior's summaries may "
            f"not be. {remedy}"
        )


def load(
    path: str | os.PathLike[str],
    model: Callable[..., Any] | None = None,
    *,
    device: DeviceChoice = "auto",
) -> BayesPACClassifier:
    """Read a file written by `save`. A user's `model` must be given again, and is checked."""
    fitted = store.load(path, model, device)
    classifier = BayesPACClassifier(model, **asdict(fitted.settings), device=device)
    classifier._adopt(fitted)
    return classifier
