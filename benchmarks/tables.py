"""The tables that the benchmarks share: UCI files from a folder, and seeded simulations."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="folder of UCI tables, as NAME.csv, label last")
    return arguments


def load(name: str, folder: Path) -> tuple[Any, np.ndarray]:
    """Return X and y. A name such as 60x500 is simulated from a logistic model."""
    rng = np.random.default_rng(0)
    if name == "breast-cancer":
        return load_breast_cancer(return_X_y=True)
    if name == "rare-sparse":  # a rare class, and 80 skewed columns that are mostly zero
        X = rng.lognormal(size=(5000, 80)) * (rng.random((5000, 80)) < rng.uniform(0.002, 0.1, 80))
        return X, X[:, :10] @ rng.normal(size=10) + rng.logistic(size=len(X)) > 4.5
    if name[0].isdigit():
        X = rng.normal(size=[int(size) for size in name.split("x")])
        return X, X @ rng.normal(size=X.shape[1]) + rng.logistic(size=len(X)) > 0
    table = pd.read_csv(folder / f"{name}.csv", na_values=["?"], keep_default_na=False)
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def differences(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Give the largest gaps in mean and sd between draws shaped (chain, draw, quantity)."""
    sds = theirs.std((0, 1))
    means = np.max(np.abs(ours.mean((0, 1)) - theirs.mean((0, 1))) / sds)
    return f"means {means:.2f} sd, sds {np.max(np.abs(ours.std((0, 1)) / sds - 1)):.0%}"
