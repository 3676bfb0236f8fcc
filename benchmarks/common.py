"""What the benchmarks share: reading data, fingerprints, timing and tables."""

import platform
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from eukern.runtime.threads import usable_cores

Result = TypeVar("Result")
PACKAGES = ["eukern", "numba", "scikit-learn", "scikit-learn-intelex", "lightgbm", "MKLpy"]


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = []
    for package in PACKAGES:
        try:
            versions.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            continue
    processor = model[1] if model else platform.processor()
    return f"{processor}, {usable_cores()} cores; {', '.join(versions)}"


def read(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The features and the target of a set such as "categorical/car"."""
    path = data / f"{name}.csv.gz"
    if not path.exists():
        raise SystemExit(f"{path} is missing. docs/data.md says where each data set comes from.")
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
    return frame.drop(columns="target"), frame["target"].to_numpy()


def names_in(data: Path, group: str) -> list[str]:
    paths = sorted((data / group).glob("*.csv.gz"))
    if not paths:
        raise SystemExit(f"{data / group} has no data sets. docs/data.md says where to get them.")
    return [f"{group}/{path.name.removesuffix('.csv.gz')}" for path in paths]


def morgan(
    smiles: Iterable[str], bits: int, *, counts: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Radius-2 fingerprints of the molecules that parse, and a mask of those molecules."""
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=bits)
    fingerprint = (
        generator.GetCountFingerprintAsNumPy if counts else generator.GetFingerprintAsNumPy
    )
    rows, parsed = [], []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule = Chem.MolFromSmiles(text)
            parsed.append(molecule is not None)
            if molecule is not None:
                rows.append(fingerprint(molecule))
    return np.array(rows), np.array(parsed)


def timed(job: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The job's result, and the least of its times in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def print_header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def print_row(cells: Sequence[Any]) -> None:
    """One row of a Markdown table."""
    shown = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(shown)} |", flush=True)


def check_parts(parts: Iterable[str], known: Collection[str]) -> None:
    if unknown := sorted(set(parts) - set(known)):
        raise SystemExit(f"Unknown parts {unknown}. The parts are {', '.join(known)}.")


def run_parts(jobs: Mapping[str, Callable[[], None]], parts: Sequence[str]) -> None:
    """Run the named parts of a benchmark, or all of them."""
    check_parts(parts, jobs)
    for part in parts or jobs:
        jobs[part]()
