"""How a model finds its columns and classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayespac.data.encoder.codings import Feature
from bayespac.data.encoder.encoder import Encoder
from bayespac.text.spelling import find_column

_ROUNDINGS = 4  # more than encoding and decoding a number can add up to


@dataclass(frozen=True)
class Layout:
    """Describes the matrix X. A model that has a parameter named `layout` is given one.

    Attributes
    ----------
    features : tuple
        One for each column of X, with its `name`, source `column`, `kind`, `centre` and `scale`.
    classes : tuple of str
        The labels, in the order of the integers in y: the target's declared order, or else sorted.
    """

    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    order: tuple[int, ...] = ()  # where each of `classes` lies among the sorted; empty if sorted

    @classmethod
    def of(cls, encoder: Encoder, classes: np.ndarray, order: Sequence[int] = ()) -> "Layout":
        ascending = tuple(range(len(classes)))
        declared = tuple(map(int, order)) or ascending
        if tuple(sorted(declared)) != ascending:
            raise ValueError(f"{declared} is not an order of {len(classes)} classes.")
        names = tuple(str(classes[k]) for k in declared)
        return cls(encoder.features, names, () if declared == ascending else declared)

    def column(self, X: Array, name: str) -> Array:
        """Return a column of numbers or dates, centred and scaled as in X."""
        return X[:, self._number(name)]

    def raw(self, X: Array, name: str) -> Array:
        """Return a column of numbers in its own units, or of dates in days since 1970."""
        position = self._number(name)
        feature, encoded = self.features[position], jnp.asarray(X[:, position])
        if (feature.centre, feature.scale) == (0, 1):
            return encoded
        # Measured from where zero is encoded, a value cannot change sign by rounding.
        zero, slack = _encoded_zero(feature)
        offset = encoded - zero
        value = jnp.where(jnp.abs(offset) <= slack, 0.0, offset * feature.scale)
        # Whole numbers come back whole, so that `age >= 65` holds at 65.
        whole = jnp.round(value)
        error = _ROUNDINGS * jnp.finfo(value.dtype).eps * (jnp.abs(value) + abs(feature.centre))
        return jnp.where((whole != 0) & (jnp.abs(value - whole) <= error), whole, value)

    def codes(self, X: Array, name: str) -> Array:
        """Return a categorical column as indices into `levels(name)`."""
        return jnp.argmax(self.indicators(X, name), axis=1)

    def indicators(self, X: Array, name: str) -> Array:
        """Return a categorical column as one 0/1 column for each of `levels(name)`."""
        positions = self._levels(name)
        return X[:, positions[0] : positions[-1] + 1]

    def levels(self, name: str) -> list[str]:
        """Return a categorical column's levels. The last, "(other)", pools rare and new ones."""
        features = [self.features[j] for j in self._levels(name)]
        return [f.name.rstrip("'")[len(f.column) + 1 : -1] for f in features]

    def without(self, X: Array, *names: str) -> Array:
        """Return X without the features of the named columns."""
        dropped = [self._find(name) for name in names]
        return X[:, np.flatnonzero([f.column not in dropped for f in self.features])]

    @property
    def categorical_columns(self) -> list[str]:
        """The names of the columns that have levels."""
        return [feature.column for feature in self.features if feature.kind == "pooled"]

    def _find(self, name: str) -> str:
        return find_column(dict.fromkeys(feature.column for feature in self.features), name)

    def _number(self, name: str) -> int:
        return int(self._positions(name, ("number",), "numbers", "codes")[0])

    def _levels(self, name: str) -> np.ndarray:
        return self._positions(name, ("level", "pooled"), "categories", "column")

    def _positions(self, name: str, kinds: tuple[str, ...], need: str, other: str) -> np.ndarray:
        name = self._find(name)
        positions = np.flatnonzero([f.column == name and f.kind in kinds for f in self.features])
        if not len(positions):
            raise ValueError(f"Column {name!r} does not hold {need}. Use layout.{other} for it.")
        return positions


def in_single_precision(X: np.ndarray, layout: Layout) -> np.ndarray:
    """Return X as float32, in which `Layout.raw` gives zero only for what was zero."""
    single = X.astype(np.float32, order="C")
    zeros, slacks = np.transpose([_encoded_zero(feature) for feature in layout.features])
    centred = np.where(zeros == 0, np.nan, zeros).astype(np.float32)
    rows, columns = np.nonzero(single == centred)
    offsets = X[rows, columns] - zeros[columns]
    direction = np.where(np.abs(offsets) > slacks[columns], np.sign(offsets), 0)
    single[rows, columns] += direction * np.abs(np.spacing(centred[columns]))
    return single


def _encoded_zero(feature: Feature) -> tuple[float, float]:
    """Return what a raw zero becomes in X, and how far float64 rounding may move that."""
    zero = -feature.centre / feature.scale
    return zero, _ROUNDINGS * math.ulp(zero)
