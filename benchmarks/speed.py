"""Effective draws per second of a whole `fit`, side by side with other samplers.

Each sampler runs in its own process. docs/benchmarks.md has the method.
"""

import json
import logging
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import peers
import tables

TUNED = "breast-cancer german spambase mushroom adult pendigits 60x500 20000x10".split()  # noqa: SIM905
OTHERS = ["ionosphere", "kr-vs-kp", "banknote", "rare-sparse"]
MANY_CLASSES = ["pendigits", "splice"]
OURS = "bayespac"
MOST_SECONDS, REPEAT_BELOW_SECONDS = 240, 5


def diagnose(draws: np.ndarray) -> tuple[float, float]:
    """Return ArviZ's smallest bulk or tail ESS and its largest R-hat over (chain, draw, ...)."""
    import arviz_stats as az

    draws = draws.reshape(*draws.shape[:2], -1).astype(float)
    axes = {"chain_axis": 0, "draw_axis": 1}
    bulk, tail = az.ess(draws, **axes), az.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    return float(min(bulk.min(), tail.min())), float(az.rhat(draws, **axes).max())


def regression(X: Any, y: np.ndarray) -> tuple[peers.Regression, Any]:
    """Return bayespac's default posterior as a plain regression, and the map to its contrasts."""
    from bayespac.data.dataset import prepare
    from bayespac.data.limits import count_scores
    from bayespac.model.builtin.coefficient_map import CoefficientMap

    data = prepare(X, y)
    centre, sd = data.X.mean(0), data.X.std(0)
    unit = np.where(np.isin(data.X, (0, 1)).all(0) | (sd == 0), 1, sd)
    design = np.column_stack([(data.X - centre) / unit, np.ones(len(y))])

    def contrasts(weights: np.ndarray) -> np.ndarray:
        w = weights[..., :-1] / unit
        encoded = np.concatenate([w, (weights[..., -1] - w @ centre)[..., None]], axis=-1)
        return CoefficientMap.of(data, True)(encoded.reshape(*w.shape[:2], -1)).quantities()

    sds = np.append(np.full(len(sd), 2.5), 5.0)
    return peers.Regression(design, data.y, sds, count_scores(len(data.classes))), contrasts


def measure(sampler: str, table: str, folder: Path, parent: Connection) -> None:
    """Send None once compiled, the seconds when a run ends, and at last the median run."""
    os.setsid()
    logging.disable(logging.WARNING)
    X, y = tables.load(table, folder)
    if sampler == OURS:
        from bayespac import BayesPACClassifier

        def run(seed: int) -> np.ndarray:
            return BayesPACClassifier(random_state=seed).fit(X, y)._fitted.posterior.quantities()

        run(0)
        parent.send(None)
        views = [np.asarray]
    else:
        problem, contrasts = regression(X, y)
        try:
            run = (peers.PEERS | peers.ON_GPU)[sampler](problem)
        except (ImportError, ValueError) as error:
            parent.send(f"not installed ({error})")
            return
        parent.send(None)
        views = [np.asarray, contrasts]  # a peer is credited with the better of the two
    runs: list[dict[str, float]] = []
    while len(runs) < (5 if sampler == OURS else 3):
        start = time.perf_counter()
        draws = run(len(runs))
        seconds = time.perf_counter() - start
        parent.send(seconds)
        ess, r_hat = max(diagnose(view(draws)) for view in views)
        runs.append({"rate": ess / seconds, "ess": ess, "r_hat": r_hat, "seconds": seconds})
        if seconds > REPEAT_BELOW_SECONDS and sampler != OURS:
            break
    parent.send(sorted(runs, key=lambda run: run["rate"])[len(runs) // 2])


def in_own_process(
    sampler: str,
    table: str,
    folder: Path,
    best_rate: float,
    most_ess: int = peers.CHAINS * peers.DRAWS,
) -> dict[str, Any]:
    """Measure a sampler, stopping it once even independent draws could not beat `best_rate`."""
    patience = min(max(most_ess / max(best_rate, 1e-9), 20), MOST_SECONDS)
    settings = {"JAX_NUM_CPU_DEVICES": str(peers.CHAINS)} if "NumPyro" in sampler else {}
    if "NumPyro" in sampler and table in MANY_CLASSES:
        # XLA's fused products keep their buffers until a run ends, which would exhaust memory.
        settings["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="
    if "nutpie" in sampler:  # each chain has a core already
        settings = {"OPENBLAS_NUM_THREADS": "1"}
    environment = dict(os.environ)
    os.environ.update(settings)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=measure, args=(sampler, table, folder, theirs))
    start = time.perf_counter()
    process.start()
    theirs.close()
    os.environ.clear()
    os.environ.update(environment)
    try:
        if problem := ours.recv():
            return {"problem": problem}
        whole_process = time.perf_counter() - start
        if sampler != OURS:
            if not ours.poll(patience):
                return {"below": most_ess / patience, "seconds": patience}
            whole_process += ours.recv()
        while not isinstance(result := ours.recv(), dict):
            pass
        return result | {"whole_process": whole_process}
    except EOFError:
        return {"problem": "its process died"}
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


def best_peer(results: dict[str, dict[str, Any]]) -> tuple[str, float]:
    """A peer that was stopped counts at the most that it could have reached."""
    rates = {name: r.get("rate", r.get("below", 0)) for name, r in results.items() if name != OURS}
    return max(rates.items(), key=lambda item: item[1], default=("", 0.0))


def cell(result: dict[str, Any]) -> str:
    if "rate" not in result:
        return f"< {result['below']:,.0f}" if "below" in result else "-"
    return f"{result['rate']:,.0f}" + "*" * (result["r_hat"] > 1.01 or result["ess"] < 1000)


def report(results: dict[str, dict[str, dict[str, Any]]], picture: Path | None) -> None:
    samplers = [OURS, *peers.PEERS]
    ratios = {table: found[OURS]["rate"] / best_peer(found)[1] for table, found in results.items()}
    tables.print_header("Table", *samplers, "Ratio", "Fit, s", "Process, s: ours / best peer")
    for table, found in results.items():
        whole = [found[name].get("whole_process", np.nan) for name in (OURS, best_peer(found)[0])]
        times = f"{found[OURS]['seconds']:.2f}", f"{whole[0]:.1f} / {whole[1]:.1f}"
        cells = (cell(found.get(name, {})) for name in samplers)
        tables.print_row(table, *cells, f"{ratios[table]:.1f}", *times)
    for label, names in (("main", TUNED), ("other", OTHERS)):
        if logs := [np.log(ratios[name]) for name in names if name in ratios]:
            print(
                f"Geometric mean ratio on {len(logs)} {label} tables: {np.exp(np.mean(logs)):.1f}"
            )
    if picture:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.5, 4.6), layout="constrained")
        axes = figure.subplots()
        for name, marker in zip(samplers, "os^vDP", strict=True):
            rates = [found.get(name, {}).get("rate", np.nan) for found in results.values()]
            axes.plot(rates, list(results), marker, label=name, markersize=9 if name == OURS else 5)
        axes.set(
            xscale="log", xlabel="Effective draws per second (peers that were stopped are left out)"
        )
        axes.invert_yaxis()
        axes.grid(alpha=0.3)
        figure.legend(loc="outside upper center", ncols=3, frameon=False)
        figure.savefig(picture, dpi=130)


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--tables", nargs="+", default=TUNED + OTHERS)
    parser.add_argument("--samplers", nargs="+", default=[OURS, *peers.PEERS])
    parser.add_argument("--results", type=Path, help="a JSON file to add to, to run in parts")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    has_results = options.results and options.results.exists()
    results = json.loads(options.results.read_text()) if has_results else {}
    for table in options.tables:
        found = results.setdefault(table, {})
        for sampler in options.samplers:
            best_rate = max(
                [r.get("rate", 0) for n, r in found.items() if n not in (OURS, sampler)], default=0
            )
            found[sampler] = in_own_process(sampler, table, options.data, best_rate)
            print(table, sampler, found[sampler], flush=True)
            if options.results:
                options.results.write_text(json.dumps(results))
    complete = {t: found for t, found in results.items() if OURS in found and len(found) > 1}
    report(complete, options.picture)


if __name__ == "__main__":
    main()
