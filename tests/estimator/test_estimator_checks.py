import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayespac import BayesPACClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([BayesPACClassifier()])
def test_scikit_learn_conventions(estimator, check, no_spare_draws):
    check(estimator)
