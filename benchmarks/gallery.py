"""Each gallery model on a real table, beside a long run of NumPyro's own NUTS."""

import logging
import subprocess
import sys
import time
import warnings
from pathlib import Path

import jax
import numpy as np
import peers
import speed
import tables

from bayespac import BayesPACClassifier
from bayespac.cli.shared import import_model
from bayespac.data.files.reading import read_table

GALLERY = Path(__file__).parents[1] / "models"
TABLES = {
    "stochastic_hypothesis": "german",
    "unnormalised": "german",
    "tempered": "german",
    "probit": "german",
    "label_noise": "german",
    "horseshoe": "german",
    "varying_intercepts": "german",
    "network": "haberman",
}
COMPARED = ("intercept", "w", "effect", "spread", "flip_rate")  # others have heavy tails


def stacked(sites: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
    return np.dstack([sites[name].reshape(*sites[name].shape[:2], -1) for name in names])


def main() -> None:
    jax.config.update("jax_num_cpu_devices", peers.CHAINS)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    parser = tables.parser(__doc__)
    parser.add_argument("--models", nargs="+", default=list(TABLES))
    parser.add_argument("--table", help="in place of each model's own")
    options = parser.parse_args()
    header = "Fit, s", "R-hat", "ESS/s", "NumPyro's", "Ratio", "Largest gaps", "Command, s"
    tables.print_header("Model", *header)
    for name in options.models:
        table = options.table or TABLES[name]
        reference, path = f"{GALLERY / name}.py:{name}", options.data / f"{table}.csv"
        model, (X, y) = import_model(reference), tables.load(path.stem, options.data)
        start = time.perf_counter()
        command = ["fit", path, "--target", read_table(path).columns[-1], "--model", reference]
        subprocess.run(
            [sys.executable, "-m", "bayespac", *command], check=True, capture_output=True
        )
        whole_process = f"{time.perf_counter() - start:.1f}"

        runs = []
        for seed in range(1 if name == "network" else 4):  # the first compiles
            start = time.perf_counter()
            fitted = BayesPACClassifier(model, random_state=seed).fit(X, y)._fitted
            seconds = time.perf_counter() - start
            ess, r_hat = speed.diagnose(fitted.posterior.quantities())
            runs.append((ess / seconds, seconds, r_hat))
        rate, seconds, r_hat = sorted(runs[-3:])[len(runs[-3:]) // 2]
        cells = [f"{seconds:.1f}", f"{r_hat:.3f}", f"{rate:,.0f}"]
        if name == "network":
            tables.print_row(name, *cells, "", "", "", whole_process)
            continue

        ours = fitted.posterior.variables
        function = fitted.model.scorer.flat.function
        rows = np.float32(fitted.encoder.transform(X)[0]), np.int32(y == fitted.classes[1])
        rates = []
        for dense in (False, True):
            run = peers.compile_nuts(function, rows, peers.CHAINS, dense_mass=dense)
            start = time.perf_counter()
            theirs = run(0)
            seconds = time.perf_counter() - start
            rates.append(speed.diagnose(stacked(theirs, list(ours)))[0] / seconds)
        long = {"draws": 6000, "dense_mass": bool(np.argmax(rates)), "target_accept_prob": 0.9}
        theirs = peers.compile_nuts(function, rows, peers.CHAINS, **long)(1)
        names = [site for site in COMPARED if site in ours]
        gaps = tables.differences(stacked(ours, names), stacked(theirs, names))
        tables.print_row(
            name, *cells, f"{max(rates):,.0f}", f"{rate / max(rates):.1f}", gaps, whole_process
        )


if __name__ == "__main__":
    main()
