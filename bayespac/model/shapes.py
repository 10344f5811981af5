"""The arrays that the numerical core passes around. Tests check these shapes.

A draw has four forms:

- `Weights` predict, and are saved.
- `Sampled` has only the directions that the rows inform.
- `Whitened`, called z, is `Sampled` in coordinates where its Gaussian fit is standard normal.
- `Padded` is any of those, spread over the longer vector that compiled code takes.
"""

import numpy as np
from jaxtyping import Float, Integer

type Features = Float[np.ndarray, "rows features"]  # encoded rows
type Labels = Integer[np.ndarray, " rows"]  # positions among the sorted classes
type Votes = Integer[np.ndarray, "rows classes"]  # how many draws find each class the likeliest
type Probabilities = Float[np.ndarray, "rows classes"]

# "*draws" is any leading axes, usually chains and then draws.
type Weights = Float[np.ndarray, "*draws weights"]
type Sampled = Float[np.ndarray, "*draws sampled"]
type Whitened = Float[np.ndarray, "*draws sampled"]
type Padded = Float[np.ndarray, "*draws padded"]
type PerDraw = Float[np.ndarray, "*draws"]
type StackedDensities = Float[np.ndarray, " densities *draws"]
