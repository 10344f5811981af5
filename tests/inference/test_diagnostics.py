import arviz as az
import numpy as np
import pytest
from scipy.signal import lfilter

from bayespac.inference.sampling.diagnostics import mixing


@pytest.mark.parametrize("correlation", [-0.4, 0.0, 0.6, 0.95])
@pytest.mark.parametrize("shape", [(16, 320), (3, 500)])
def test_diagnostics_match_arviz(correlation, shape):
    rng = np.random.default_rng(0)
    draws = lfilter([1], [1, -correlation], rng.normal(size=(*shape, 4)), axis=1)
    draws[..., 1] = np.exp(draws[..., 1])
    draws[0, :, 2] += 1
    draws[1, :, 3] *= 3
    ours = mixing(draws)
    for k in range(4):
        assert ours.r_hat[k] == pytest.approx(az.rhat(draws[..., k]), abs=2e-4)
        assert ours.ess_bulk[k] == pytest.approx(az.ess(draws[..., k], method="bulk"), rel=0.02)
        tail = az.ess(draws[..., k], method="tail", prob=(0.05, 0.95))
        assert ours.ess_tail[k] == pytest.approx(tail, rel=0.03)


def test_constant_and_discrete_quantities_do_not_look_unmixed():
    draws = np.dstack([np.ones((8, 400)), np.random.default_rng(0).random((8, 400)) < 0.3])
    ours = mixing(draws)
    assert (ours.r_hat < 1.01).all()
    assert (ours.ess_bulk > 2000).all()


def test_stuck_chains_look_unmixed():
    assert mixing(np.repeat(np.arange(8.0), 100).reshape(8, 100, 1)).r_hat > 2
