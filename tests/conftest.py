import logging
import os
import sys
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bayespac import BayesPACClassifier, cli


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the command line's compilation cache out of the home folder."""
    os.environ["BAYESPAC_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def no_spare_draws(monkeypatch):
    """Chains stop once they have converged, for tests that are not about the draws."""
    monkeypatch.setattr("bayespac.inference.sampling.pilot._USUAL_DRAWS", 0)


@pytest.fixture(scope="session")
def table():
    """200 rows: a, b ~ N(0, 1) and y ~ Bernoulli(sigmoid(2a - b))."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    return X, (rng.random(200) < expit(2 * X.a - X.b)).to_numpy().astype(int)


@pytest.fixture(scope="session")
def fitted(table):
    return BayesPACClassifier().fit(*table)


@pytest.fixture(scope="session")
def mixed_table():
    """Three classes, from a number, a number with gaps and a category."""
    rng = np.random.default_rng(2)
    colour = rng.choice(["red", "blue", "green"], 250, p=[0.5, 0.3, 0.2])
    size, age = rng.normal(10, 3, 250), rng.normal(size=250)
    logits = np.column_stack([0 * size, size - 10, 2.0 * (colour == "blue") + age])
    y = np.array(["cat", "dog", "eel"])[np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)]
    age[rng.random(250) < 0.1] = np.nan
    return pd.DataFrame({"size": size, "age": age, "colour": colour}), pd.Series(y, name="animal")


@pytest.fixture(scope="session")
def mixed_fitted(mixed_table):
    return BayesPACClassifier().fit(*mixed_table)


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in this process, through the function that the installed one calls."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESPAC_CACHE", "")  # the cache is a global setting of JAX
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayespac", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("bayespac"), "handlers", [])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        out, err = capsys.readouterr()
        code = stopped.value.code
        return Done(1, out, err + code) if isinstance(code, str) else Done(code, out, err)

    return run
