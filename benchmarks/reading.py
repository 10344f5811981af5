"""Time reading and encoding a large mixed table against `pandas.read_csv` alone.

Run `python benchmarks/reading.py [ROWS]`. It exits non-zero above the target ratio.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayespac.data.dataset import prepare
from bayespac.data.files.reading import read_table

TARGET_RATIO = 3
REPEATS = 3


def write_table(path: Path, n_rows: int) -> None:
    """Write 30 columns (12 reals, 3 with gaps, 6 counts, 8 categories, a date) and labels."""
    rng = np.random.default_rng(0)
    columns = {f"real{i}": pa.array(rng.normal(size=n_rows).round(6)) for i in range(12)}
    for i in range(3):
        values = rng.lognormal(size=n_rows).round(3)
        columns[f"gappy{i}"] = pa.array(values, mask=rng.random(n_rows) < 0.05)
    for i in range(6):
        columns[f"count{i}"] = pa.array(rng.poisson(3**i, n_rows))
    for i, n_levels in enumerate((2, 2, 3, 4, 5, 8, 12, 20)):
        levels = pa.array([f"level_{level}" for level in range(n_levels)])
        columns[f"category{i}"] = levels.take(rng.integers(n_levels, size=n_rows))
    columns["date"] = pa.array(rng.integers(16_000, 20_000, n_rows).astype("datetime64[D]"))
    columns["y"] = pa.array(["no", "yes"]).take(rng.integers(2, size=n_rows))
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def read_and_prepare(path: Path) -> None:
    frame = read_table(path, expected=["y"])
    prepare(frame.drop(columns="y"), frame["y"])


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main(n_rows: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        write_table(path, n_rows)
        # Taking turns spreads any other load on the machine over both.
        runs = [
            (seconds(pd.read_csv, path), seconds(read_and_prepare, path)) for _ in range(REPEATS)
        ]
    baseline, ours = np.min(runs, axis=0)
    print(f"{n_rows:,} rows by 30 columns, best of {REPEATS}")
    print(f"pandas.read_csv          {baseline:6.2f} s")
    print(f"read_table and prepare   {ours:6.2f} s")
    print(f"ratio                    {ours / baseline:6.2f} (target: at most {TARGET_RATIO})")
    return int(ours > TARGET_RATIO * baseline)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000))
