"""NumPyro models, seen as a log density over one flat vector and as class scores."""

import warnings

# NumPyro imports tqdm, which warns in a notebook without ipywidgets.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")
    import numpyro  # noqa: F401
