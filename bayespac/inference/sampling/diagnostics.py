"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), as ArviZ defines them.

ArviZ takes milliseconds per weight, which is longer than a small fit's sampling, so `fit` uses
this version that handles many weights at once. The tests compare the two.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Float
from scipy.special import ndtri

from bayespac._runtime.threads import map_pieces

_VALUES_AT_ONCE = 250_000
_SHORTEST_HALF = 4
_TAILS = (0.05, 0.95)

type _Chains = Float[np.ndarray, "quantities chains draws"]
type _Pooled = Float[np.ndarray, "quantities values"]
type _PerQuantity = Float[np.ndarray, " quantities"]


class Mixing(NamedTuple):
    r_hat: _PerQuantity
    ess_bulk: _PerQuantity
    ess_tail: _PerQuantity


def mixing(draws: Float[np.ndarray, "chains draws quantities"]) -> Mixing:
    half = draws.shape[1] // 2
    if half < _SHORTEST_HALF:
        return Mixing(*np.full((3, draws.shape[2]), np.nan))
    halves = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1)
    pieces = map_pieces(_mixing, halves, _VALUES_AT_ONCE)
    return Mixing(*(np.concatenate(field) for field in zip(*pieces, strict=True)))


def _mixing(halves: _Chains) -> Mixing:
    values = halves.reshape(len(halves), -1)
    count = values.shape[1]
    scores, ordered = _normal_scores(values)
    median = ordered[:, (count - 1) // 2 : count // 2 + 1].mean(1, keepdims=True)
    folded, _ = _normal_scores(np.abs(values - median))
    cuts = (ordered[:, int(level * (count - 1)), None, None] for level in _TAILS)
    tails = [effective_size((halves <= cut).astype(np.float32)) for cut in cuts]
    scores, folded = scores.reshape(halves.shape), folded.reshape(halves.shape)
    return Mixing(
        np.maximum(_r_hat(scores), _r_hat(folded)), effective_size(scores), np.minimum(*tails)
    )


def _normal_scores(values: _Pooled) -> tuple[_Pooled, _Pooled]:
    """Return each value's normal quantile by rank within its row, and the sorted rows."""
    count = values.shape[1]
    quantiles = ndtri((np.arange(1, count + 1) - 0.375) / (count + 0.25)).astype(np.float32)
    order = np.argsort(values, axis=1) + count * np.arange(len(values))[:, None]
    scores, ordered = np.empty(values.shape, np.float32), values.ravel()[order]
    scores.ravel()[order] = quantiles
    # The order among a few ties is moot. Many mean a discrete quantity or a stuck chain.
    for row in np.flatnonzero(np.mean(ordered[:, 1:] == ordered[:, :-1], axis=1) > 0.5):
        ends = (np.searchsorted(ordered[row], values[row], side) for side in ("left", "right"))
        scores[row] = quantiles[(sum(ends) - 1) // 2]
    return scores, ordered


def _r_hat(chains: _Chains) -> _PerQuantity:
    length = chains.shape[-1]
    within = np.maximum(chains.var(-1, ddof=1).mean(-1), 1e-12)
    return np.sqrt(chains.mean(-1).var(-1, ddof=1) / within + (length - 1) / length)


def effective_size(chains: _Chains) -> _PerQuantity:
    _, n_chains, length = chains.shape
    means = chains.mean(-1, keepdims=True)
    size = scipy.fft.next_fast_len(2 * length, real=True)
    spectrum = scipy.fft.rfft(chains - means, size)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    covariance = scipy.fft.irfft(power, size)[:, :length].astype(float) / length
    within = covariance[:, :1] * length / (length - 1)
    total = np.maximum(covariance[:, :1] + means.var(1, ddof=1), 1e-30)
    correlation = 1 - (within - covariance) / total
    correlation[:, 0] = 1
    # Geyer's sequence: sums of adjacent lags while they are positive, made non-increasing.
    even, odd = correlation[:, : length - 2 : 2], correlation[:, 1 : length - 1 : 2]
    pairs = even + odd
    pairs[:, -1] = 0
    pairs = np.maximum(np.minimum.accumulate(pairs, axis=1), 0)
    next_lag = np.maximum(even[np.arange(len(even)), np.argmin(pairs, axis=1)], 0)
    count = n_chains * length
    time = np.maximum(2 * pairs.sum(1) - 1 + next_lag, 1 / np.log10(count))
    return count / np.where(total[:, 0] > 1e-12, time, 1.0)
