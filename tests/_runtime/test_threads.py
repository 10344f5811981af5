import numpy as np
import pytest

from bayespac._runtime.threads import column_statistics, take_rows


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (700, 1500), (150_001, 7)])
@pytest.mark.parametrize("order", "CF")
def test_work_in_blocks_matches_numpy_on_the_whole(shape, order):
    rng = np.random.default_rng(0)
    X, is_kept = np.asarray(rng.normal(size=shape), order=order), rng.random(shape[0]) < 0.6
    assert np.array_equal(take_rows(X, is_kept), X[is_kept])
    low, high, sums = column_statistics(X)
    assert np.array_equal(low, X.min(0, initial=np.inf))
    assert np.array_equal(high, X.max(0, initial=-np.inf))
    assert np.allclose(sums, X.sum(0))
