"""Time and peak memory of tall and wide fits, each in a fresh process, and the gradient's rate."""

import argparse
import logging
import multiprocessing
import resource
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from scipy.special import expit

SHAPES = ("100000x30", "1000000x30", "200x20000", "2000x768x10")


def simulate(shape: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows by columns, and for a third number that many clusters with a falling spectrum."""
    rows, columns, *classes = map(int, shape.split("x"))
    if not classes:
        return tables.load(shape, Path())
    rng = np.random.default_rng(0)
    y = rng.integers(classes[0], size=rows)
    latent = rng.normal(size=(rows, columns)) + 0.12 * rng.normal(size=(classes[0], columns))[y]
    rotation = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    return latent / np.sqrt(1 + np.arange(columns)) @ rotation, y


def float64_gaps(X: np.ndarray, y: np.ndarray, summary: pd.DataFrame) -> str:
    """Compare with Laplace's approximation in float64, which is all but exact on a tall table."""
    design, mode = np.column_stack([X, np.ones(len(X))]), summary["mean"].to_numpy()
    for _ in range(3):
        p = expit(design @ mode)
        covariance = np.linalg.inv(design.T * (p * (1 - p)) @ design)
        mode = mode + covariance @ (design.T @ (y - p))
    sds = np.sqrt(np.diag(covariance))
    means, widths = np.abs(summary["mean"] - mode) / sds, np.abs(summary["sd"] / sds - 1)
    return f"means {means.max():.2f} sd, sds {widths.max():.0%}"


def measure(shape: str) -> list[str]:
    from bayespac import BayesPACClassifier

    logging.disable(logging.WARNING)
    X, y = simulate(shape)
    is_tall = len(X) >= 1000 * X.shape[1]
    for _ in range(1 + is_tall):  # tall fits are short, so compiling is left out
        start = time.perf_counter()
        clf = BayesPACClassifier().fit(X, y)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    health = clf.certificate_.sampler
    figures = [f"{seconds:.1f}", f"{peak:.2f}", f"{health.r_hat:.3f}"]
    figures += [
        f"{min(health.ess_bulk, health.ess_tail):,.0f}",
        f"{clf.certificate_.gibbs.bound:.3f}",
    ]
    return [*figures, float64_gaps(X, y, clf.summary()) if is_tall else ""]


def gradient_rate(folder: Path) -> None:
    import jax

    from bayespac.data.dataset import prepare
    from bayespac.estimator.settings import DEFAULTS
    from bayespac.inference.approximate import approximate
    from bayespac.inference.density import whiten
    from bayespac.inference.sampling.chains import Chains
    from bayespac.inference.sampling.plan import Kernel
    from bayespac.model.kinds import recipe_for

    data = prepare(*tables.load("adult", folder))
    model, rng = recipe_for(None, DEFAULTS).build(data), np.random.default_rng(0)
    density = model.density(model.prepare(data.matrix, data.y))
    chains = Chains(whiten(density, approximate(density, rng)), rng, density.placement.batch, 1)
    seconds = min(timeit.repeat(lambda: chains.run(Kernel(2), 64), number=1, repeat=4))
    ours = 4 * len(data.y) * density.size * chains.count * 64 * 3 / seconds / 1e9
    square, product = jax.numpy.ones((2048, 2048)), jax.jit(jax.numpy.matmul)
    seconds = min(timeit.repeat(lambda: product(square, square).block_until_ready(), number=1))
    peak = 2 * 2048**3 / seconds / 1e9
    print(f"Gradient on adult, within NUTS: {ours:.0f} GFLOP/s; a square product: {peak:.0f}")


def interruption() -> None:
    with tempfile.TemporaryDirectory() as name:
        X, y = simulate("1000000x30")
        data, delays = Path(name) / "table.parquet", []
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(data)
        command = [sys.executable, "-m", "bayespac", "fit", data, "--target", "y"]
        for after in (2, 4, 7, 11):
            process = subprocess.Popen([*command, "--out", Path(name) / "model.nc"])
            time.sleep(after)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.wait()
            delays.append(time.perf_counter() - start)
        left = len(list(Path(name).iterdir())) - 1
        print(
            f"Ctrl-C stops a million-row fit in at most {max(delays):.2f} s, leaving {left} files"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, parents=[tables.parser(None)], add_help=False
    )
    parser.add_argument("--shapes", nargs="*", default=SHAPES)
    options = parser.parse_args()
    tables.print_header(
        "Table", "Fit, s", "Peak GiB", "R-hat", "ESS", "Gibbs bound", "Against float64"
    )
    for shape in options.shapes:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            tables.print_row(shape.replace("x", " × "), *pool.apply(measure, [shape]))
    if options.shapes == SHAPES or not options.shapes:
        gradient_rate(options.data)
        interruption()


if __name__ == "__main__":
    main()
