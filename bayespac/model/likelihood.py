"""Class scores and their log probabilities, written for cheap gradients.

Scores have the classes first: shape (1, rows) holds the log-odds of two classes, and
(classes, rows) the logits of more.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array, Float, Integer

type Scores = Float[Array, "scores rows"]

_TWO_CLASSES = (dist.BernoulliLogits, dist.BernoulliProbs)
_ANY_CLASSES = (dist.CategoricalLogits, dist.CategoricalProbs)


def unwrap(labels: dist.Distribution) -> dist.Distribution:
    """Return the distribution inside any plates and masks."""
    while isinstance(
        labels, dist.ExpandedDistribution | dist.Independent | dist.MaskedDistribution
    ):
        labels = labels.base_dist
    return labels


def count_classes(labels: dist.Distribution) -> int:
    """Return the number of classes, or 0 if this is no distribution over classes."""
    labels = unwrap(labels)
    if isinstance(labels, _ANY_CLASSES):
        return jnp.shape(labels.logits)[-1]
    return 2 if isinstance(labels, _TWO_CLASSES) else 0


def scores_of(labels: dist.Distribution, n_rows: int) -> Scores:
    """Return the class scores of a Bernoulli or Categorical distribution over `n_rows` labels."""
    labels = unwrap(labels)
    # In float64 NumPyro's own values will do, and saved signatures hold them.
    is_coarse = type(labels) is dist.OrderedLogistic and labels.probs.dtype == jnp.float32
    logits = _ordinal_logits(labels) if is_coarse else labels.logits
    if isinstance(labels, _TWO_CLASSES):
        return jnp.broadcast_to(logits, (1, n_rows))
    logits = jnp.broadcast_to(logits, (n_rows, logits.shape[-1])).T
    return logits[1:] - logits[:1] if len(logits) == 2 else logits


def reordered(scores: Scores, positions: np.ndarray) -> Scores:
    """Return scores whose class k is the class `positions[k]` of these."""
    if len(scores) == 1:
        return -scores if positions[0] else scores
    return scores[positions]


def log_likelihoods(labels: dist.Distribution, y: Integer[Array, " rows"]) -> Float[Array, " rows"]:
    """Return the log probability of each label, zero where it is masked."""
    if isinstance(labels, dist.MaskedDistribution):
        return jnp.where(labels._mask, log_likelihoods(labels.base_dist, y), 0.0)
    if isinstance(labels, dist.ExpandedDistribution | dist.Independent):
        return log_likelihoods(labels.base_dist, y)
    scores = scores_of(labels, len(y))
    if len(scores) == 1:
        return _log_sigmoid(jnp.where(y == 1, 1.0, -1.0) * scores[0])
    # A mask and a sum over the leading axis vectorise; a gather does not.
    is_label = jnp.arange(len(scores))[:, None] == y
    shifted = scores - jax.lax.stop_gradient(scores.max(0))
    return jnp.where(is_label, shifted, 0.0).sum(0) - jnp.log(jnp.exp(shifted).sum(0))


def _ordinal_logits(labels: dist.OrderedLogistic) -> Array:
    """NumPyro subtracts sigmoids, which in float32 leaves nothing from 17 logits out.

    Here sigmoid(b) - sigmoid(a) = sigmoid(b) sigmoid(-a) (1 - exp(a - b)).
    """
    margins, gaps = labels.cutpoints - labels.predictor[..., None], jnp.diff(labels.cutpoints)
    log_widths = jnp.where(gaps > 0, jnp.log(-jnp.expm1(-jnp.where(gaps > 0, gaps, 1.0))), -jnp.inf)
    below, above = _log_sigmoid(margins), _log_sigmoid(-margins)
    between = below[..., 1:] + above[..., :-1] + log_widths
    return jnp.concatenate([below[..., :1], between, above[..., -1:]], axis=-1)


@jax.custom_jvp
def _log_sigmoid(margin: Array) -> Array:
    return _log_sigmoid_and_slope(margin)[0]


@_log_sigmoid.defjvp
def _log_sigmoid_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value, slope = _log_sigmoid_and_slope(primals[0])
    return value, slope * tangents[0]


def _log_sigmoid_and_slope(margin: Array) -> tuple[Array, Array]:
    """Value and derivative share one exponential, and the derivative is right at zero."""
    small = jnp.exp(-jnp.abs(margin))
    value = jnp.minimum(margin, 0.0) - jnp.log1p(small)
    return value, jnp.where(margin > 0, small, 1.0) / (1.0 + small)
