"""Awkward inputs, each through the estimator and through the command line."""

import io

import numpy as np
import pandas as pd
import pytest

from bayespac import BayesPACClassifier, load


class Estimator:
    def __init__(self, caplog):
        self.caplog = caplog

    def fit(self, table, categorical=(), **options):
        X = table.drop(columns="y").astype(dict.fromkeys(categorical, "category"))
        clf = BayesPACClassifier(**options).fit(X, table.y)
        assert clf.verify(X, table.y)
        return clf

    def predict(self, clf, rows):
        """Return the probabilities, and leave the notices in `self.notices`."""
        self.caplog.clear()
        probabilities = clf.predict_proba(rows)
        self.notices = self.caplog.text
        return probabilities


class Command:
    def __init__(self, run):
        self.run = run

    def call(self, *arguments):
        done = self.run(*arguments)
        if done.status:
            assert done.out == ""
            raise ValueError(done.err)
        self.notices = done.err
        return done.out

    def fit(self, table, **options):
        table.to_csv("table.csv", index=False)
        arguments = ["fit", "table.csv", "--target", "y", "--out", "model.nc"]
        for name, given in options.items():
            if isinstance(given, dict):
                given = [f"{column}={v}" for column, values in given.items() for v in values]
            for value in given if isinstance(given, list) else [given]:
                arguments += [f"--{name.replace('_', '-')}", value]
        self.call(*arguments)
        self.call("verify", "model.nc", "table.csv")
        return load("model.nc")

    def predict(self, clf, rows):
        clf.save("model.nc")
        rows.to_csv("rows.csv", index=False)
        found = pd.read_csv(io.StringIO(self.call("predict", "model.nc", "rows.csv")))
        return found.filter(regex="^p_").to_numpy()


@pytest.fixture
def command(run, no_spare_draws):
    return Command(run)


@pytest.fixture(params=["estimator", "command"])
def user(request, command, caplog):
    return command if request.param == "command" else Estimator(caplog)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def clinic(rng):
    """200 rows, where age has a log-odds of 0.15 a year and x is noise."""
    age, x = rng.integers(20, 80, 200), rng.normal(size=200).round(2)
    sick = 0.15 * (age - 50) > rng.logistic(size=200)
    return pd.DataFrame({"age": age, "x": x, "y": np.where(sick, "yes", "no")})


@pytest.fixture
def said():
    return lambda shown: " ".join(str(shown).split())
