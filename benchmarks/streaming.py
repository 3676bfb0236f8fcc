"""The peak memory and time of `eukern predict` as the input grows. It needs no data sets."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_header, print_row

TRAINING_ROWS = 300
SIZES = (100_000, 1_000_000)


def write_rows(path: Path, rows: int, seed: int) -> None:
    """An id, three numbers, a category and a target."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "c"])
    frame.insert(0, "id", np.char.zfill(np.arange(rows).astype(str), 8))
    frame["site"] = rng.choice(["north", "south", "east"], rows)
    noise = rng.normal(0, 0.1, rows)
    frame["y"] = (np.sin(frame.a) * frame.b + (frame.site == "east") + noise).round(4)
    if path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=100_000)
    else:
        frame.to_csv(path, index=False)


def measure(*arguments: str | Path) -> tuple[float, float]:
    """The peak resident megabytes and the seconds of one command in a process of its own."""
    # A child's peak counts its parent's size, so a small process starts the command.
    starter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", starter, sys.executable, "-m", "eukern"]
    start = time.perf_counter()
    peak = int(subprocess.check_output([*command, *map(os.fspath, arguments)]))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6, time.perf_counter() - start


def run(data: Path, *parts: str) -> None:
    """`parts` are formats: csv, by default, and parquet."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        training, model, output = folder / "train.csv", folder / "m.eukern", folder / "out.csv"
        write_rows(training, TRAINING_ROWS, seed=0)
        measure("fit", training, "--target", "y", "--no-estimate", "-o", model)
        measure("predict", model, training, "-o", output)  # compiles
        print_header("Input", "Rows", "Peak memory (MB)", "Seconds")
        for ending in parts or ("csv",):
            for rows in SIZES:
                path = folder / f"new.{ending}"
                write_rows(path, rows, seed=1)
                peak, seconds = measure("predict", model, path, "-o", output)
                with output.open() as written:
                    if sum(1 for _ in written) != rows + 1:
                        raise SystemExit("The output does not have one row for each input row.")
                print_row([ending, f"{rows:,}", f"{peak:.0f}", f"{seconds:.1f}"])
