import numpy as np
import pandas as pd
import pytest

from bayespac.data.dataset import prepare
from bayespac.data.options import TableOptions


@pytest.fixture
def base():
    """200 rows: a, b ~ N(0, 1) and y ~ Bernoulli(sigmoid(2a - b))."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    return X, (rng.logistic(size=200) < 2 * X.a - X.b).to_numpy(int, copy=True)


@pytest.fixture(scope="session")
def fit():
    def fit(X, y, **options):
        return prepare(X, y, TableOptions(**options))

    return fit
