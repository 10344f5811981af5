"""Fits that the tests share. All tables have at most 256 rows, so they share compilations too."""

from types import SimpleNamespace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest

from bayespac import BayesPACClassifier

ROWS = 240


def fitted(X, y, **settings):
    return SimpleNamespace(clf=BayesPACClassifier(**settings).fit(X, y), X=X, y=y)


@pytest.fixture(scope="session")
def binary():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=ROWS),
            "age": rng.normal(50, 10, ROWS),
            "dose": rng.normal(0.02, 0.001, ROWS),
            "site": rng.choice(["arm", "leg"], ROWS, p=[0.7, 0.3]),
        }
    )
    logits = 0.2 * (X.age - 50) - 1500 * (X.dose - 0.02) + (X.site == "leg")
    y = pd.Series(np.where(logits > rng.logistic(size=ROWS), "sick", "fine"), name="outcome")
    return fitted(X, y)


@pytest.fixture(scope="session")
def hostile():
    """Three classes, and names that HTML or matplotlib would take for markup."""
    rng = np.random.default_rng(1)
    number, days = rng.normal(size=ROWS), rng.integers(0, 900, ROWS)
    X = pd.DataFrame(
        {
            r"<b>$\frac$ 漢": number,
            "<img src=x onerror=alert(1)>": pd.Timestamp("2020") + pd.to_timedelta(days, "D"),
            "W" * 300: rng.choice(["$x$", "</table>\x1b"], ROWS),
            "<i>empty</i>": np.nan,
        }
    )
    logits = np.column_stack([2 * number, (days - 450) / 125, np.zeros(ROWS)])
    labels = np.array([r"_$\bad$", "<script>alert(1)</script>", "猫\U0010fffd"])
    y = labels[np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)]
    return fitted(X, pd.Series(y, name="</title><u>y</u>"))


def bowl(X, y=None):
    with numpyro.plate("feature", X.shape[1]):
        curvature = numpyro.sample("curvature", dist.Normal(0, 2))
    depth = numpyro.sample("depth", dist.Normal(0, 3))
    numpyro.sample("y", dist.Bernoulli(logits=X**2 @ curvature - depth), obs=y)


@pytest.fixture(scope="session")
def custom():
    """A user's model, on an array."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(ROWS, 2))
    return fitted(X, (2 * (X**2).sum(1) - 3 > rng.logistic(size=ROWS)).astype(int), model=bowl)


@pytest.fixture(params=["binary", "hostile", "custom"])
def each(request):
    return request.getfixturevalue(request.param)
