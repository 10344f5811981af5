"""What a vector of weights means: its prior, its likelihood and the scores that it gives."""

import warnings

# NumPyro imports tqdm, which warns in a notebook without ipywidgets.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")
    import numpyro  # noqa: F401
