import numpy as np
import pytest

from bayespac._runtime.spread import SpreadMatrix


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (700, 1500), (150_001, 7)])
@pytest.mark.parametrize("order", "CF")
def test_work_in_blocks_matches_numpy_on_the_whole(shape, order):
    rng = np.random.default_rng(0)
    X, is_kept = np.asarray(rng.normal(size=shape), order=order), rng.random(shape[0]) < 0.6
    assert np.array_equal(SpreadMatrix(X).take(is_kept).own, X[is_kept])
    low, high, sums = SpreadMatrix(X).statistics
    assert np.array_equal(low, X.min(0, initial=np.inf))
    assert np.array_equal(high, X.max(0, initial=-np.inf))
    assert np.allclose(sums, X.sum(0))
