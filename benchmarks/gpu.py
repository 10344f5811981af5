"""Run the GPU tests, then compare with NumPyro's own NUTS on the same card.

The measure is that of speed.py. docs/scaling.md has the method.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import peers
import speed
import tables


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", default="1000000x100")
    parser.add_argument("--samplers", nargs="*", default=list(peers.ON_GPU))
    parser.add_argument("--skip-tests", action="store_true")
    options = parser.parse_args()
    # Everything runs in a process of its own, since JAX takes most of a card's memory.
    find_card = "import jax; print(jax.devices('gpu')[0].device_kind, 'under jax', jax.__version__)"
    file = Path(__file__).parents[1] / "tests/_runtime/test_gpu.py"
    tests = ["-m", "pytest", "-q", "-n", "0", str(file)]
    for arguments in (["-c", find_card], tests)[: 2 - options.skip_tests]:
        if failed := subprocess.run([sys.executable, *arguments]).returncode:
            return failed

    tables.print_header("Sampler", "Seconds", "ESS", "R-hat", "ESS/s", "Whole process, s")
    results: dict[str, dict[str, Any]] = {}
    for name in (speed.OURS, *options.samplers):
        draws = peer.chains * peer.steps if (peer := peers.ON_GPU.get(name)) else 0
        best_rate = speed.best_peer(results)[1]
        found = results[name] = speed.in_own_process(name, options.shape, Path(), best_rate, draws)
        forms = {"seconds": ".1f", "ess": ",.0f", "r_hat": ".3f", "whole_process": ".0f"}
        *figures, whole = (
            format(found[k], form) if k in found else "" for k, form in forms.items()
        )
        tables.print_row(name, *figures, found.get("problem") or speed.cell(found), whole)
    name, rate = speed.best_peer(results)
    if rate:
        print(f"\n{results[speed.OURS]['rate'] / rate:.1f} times the best peer, {name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
