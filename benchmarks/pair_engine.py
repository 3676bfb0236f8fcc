"""The compiled pair loops: against the peers, against this machine's limits, and their code."""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np
from scipy import sparse
from sklearn.svm import SVR

from benchmarks.common import morgan, print_header, print_row, read, run_parts, timed
from eukern import KernelRegressor
from eukern.data.conversion import as_table
from eukern.kernels import JohnsonFamily
from eukern.pairs import lanes, sweep
from eukern.pairs.bits import pack
from eukern.pairs.packed import Coding, Pairs
from eukern.runtime.arrays import Array
from eukern.runtime.threads import using_threads

PREDICTED = 20_000
# What each inner loop must contain, on x86 or on ARM.
INSTRUCTIONS = {
    "column sums": r"v?paddb\s.*%[xyz]mm\d+|add\s+v\d+\.16b.*|add\.16b\s.*",
    "popcount": r"(?:vpopcntq|v?psadbw)\s.*%[xyz]mm\d+|cnt\s+v\d+\.16b.*|cnt\.16b\s.*",
    "product": r"(?:vfmadd\d+pd|v?mulpd)\s.*%[xyz]mm\d+|fmla\s+v\d+\.2d.*|fmla\.2d\s.*",
}
FIRST_CALLS = """
import time, numpy as np
from eukern import kernels
from eukern.data.conversion import as_table
table = as_table(np.tri(40))
family = kernels.JohnsonFamily().fitted_to(table)
rows, weights, start = family.prepare(table), np.ones(len(family.labels)), time.perf_counter()
gram, pullback = family.on(rows)(weights)
family.at(weights).matmul(rows, rows, gram[0]), pullback(gram)
print(time.perf_counter() - start)
"""


def run(data: Path, *parts: str) -> None:
    every = {
        "predict": partial(predict, data),
        "limits": limits,
        "packing": packing,
        "code": generated_code,
        "compile": compile_time,
    }
    run_parts(every, parts)


def predict(data: Path) -> None:
    """20,000 fingerprints against CHEMBL234_Ki's training rows: its own, repeated, and hiv's."""
    frame, target = read(data, "moleculeace/CHEMBL234_Ki")
    X, train = morgan(frame["smiles"], 1024)[0], (frame["split"] == "train").to_numpy()
    others = morgan(read(data, "molecules/hiv")[0]["smiles"][: PREDICTED + 100], 1024)[0]
    queries = [np.resize(X, (PREDICTED, 1024)), others[:PREDICTED]]
    X, y = X[train], target[train]
    model = KernelRegressor(kernel=JohnsonFamily()).fit(X, y)
    family = JohnsonFamily().fitted_to(as_table(X))
    centres, coef = pack(X), y - y.mean()  # their values do not affect the time

    def from_nothing(rows: Array) -> Array:
        kernel = family.at(model.kernel_weights_)  # a new kernel has no table yet
        return kernel.matmul(kernel.prepare(as_table(rows)), centres, coef)

    # For each: the function, its repeats, and the share of the rows that it is timed on.
    jobs = {
        "JohnsonKernel, packing and table included": (from_nothing, 15, 1.0),
        "KernelRegressor(JohnsonFamily()).predict, table kept": (model.predict, 15, 1.0),
    }
    try:
        from sklearnex.svm import SVR as IntelSVR

        jobs["scikit-learn-intelex SVR"] = IntelSVR(C=10, gamma=0.01).fit(X, y).predict, 2, 1.0
    except ImportError:
        print("scikit-learn-intelex is not installed, and is left out.")
    slowest = SVR(C=10, gamma=0.01).fit(X, y).predict
    jobs["scikit-learn SVR, 500 rows times 40"] = slowest, 2, 500 / PREDICTED
    print_header("Predict 20,000 rows", "CHEMBL234, s", "Ratio", "hiv, s", "Ratio")
    ours: list[float] = []
    for name, (job, repeats, share) in jobs.items():
        samples = [rows[: round(share * PREDICTED)] for rows in queries]
        times = [timed(partial(job, rows), repeats)[1] / share for rows in samples]
        ours = ours or times
        cells = [
            (seconds, f"{seconds / own:.1f}") for seconds, own in zip(times, ours, strict=True)
        ]
        print_row([name, *cells[0], *cells[1]])


@numba.njit
def _only_look_up(table: Array, codes: Array, coef: Array, repeats: int) -> float:
    sums = lanes.zeros(table, 16)
    for _ in range(repeats):
        for j in range(0, len(codes), 16):
            found = lanes.gather(table, codes, j, 16)
            sums = lanes.multiply_add(found, lanes.load(coef, j, 16), sums)
    return lanes.total(sums)


@numba.njit
def _only_count(words: Array, out: Array, repeats: int) -> None:
    counts = lanes.zeros(words, 16)
    for mask in range(repeats):
        for j in range(0, len(words), 16):
            counts = lanes.add(
                counts, lanes.popcount(lanes.bit_and(lanes.load(words, j, 16), mask))
            )
    lanes.store(out, 0, counts)


def limits() -> None:
    """Pairs a second on one core, beside bare loops over data in the first-level cache."""
    rng = np.random.default_rng(0)
    codes, words = rng.integers(0, 256, 256, dtype=np.uint32), np.arange(1024 + 8, dtype=np.uint64)
    words = words[-words.ctypes.data % 64 // 8 :][:1024]
    bare = [
        partial(_only_look_up, np.ones(256), codes, np.ones(256), 2**22 // 256),
        partial(_only_count, words, np.empty(16, dtype=np.uint64), 2**22 // 1024),
    ]
    titles = "Popcount", "Its limit", "Column sums", "Lookup alone", "Chosen"
    print_header("Billion pairs a second: bits, ones", *titles)
    for width, ones in (126, 42), (1024, 50), (1024, 200), (1024, 512), (2048, 50), (10_000, 3000):
        a, b = (pack(rng.random((2048, width)) < ones / width) for _ in range(2))
        keys = np.zeros(2048, dtype=np.intp)
        coding = Coding(keys, keys, np.zeros(1, dtype=np.uint32), np.ones(width + 1))
        with using_threads(1):
            counting, summing = Pairs(a, b, coding), Pairs(a, b, coding)
            chosen = "column sums" if counting.by_columns else "popcount"
            counting.by_columns, summing.by_columns = False, True
            methods = [counting, summing] if a.layers[-1] < 256 else [counting]
            jobs = bare + [partial(pairs.product, np.ones((2048, 1))) for pairs in methods]
            # In turns, so that all see the same load on the machine. Each job is 2**22 items.
            times = np.min([[timed(job)[1] for job in jobs] for _ in range(12)], axis=0)
        look_up, count, popcount, *columns = times * 1e9 / 2**22
        costs = popcount, look_up + count * a.store.shape[1], *(columns or [None]), look_up
        rates = ["" if cost is None else f"{1 / cost:.2f}" for cost in costs]
        print_row([f"{width:,}, {ones:,}", *rates, chosen])


def packing() -> None:
    X = np.random.default_rng(0).random((PREDICTED, 1024)) < 0.05
    print_header("Check and pack 20,000 x 1,024, ms", "C order", "F order", "CSR")
    for dtype in "bool", "uint8", "float32", "float64":
        forms = X.astype(dtype), X.astype(dtype, order="F"), sparse.csr_array(X, dtype=dtype)
        print_row([dtype, *(f"{1e3 * timed(partial(pack, form), 5)[1]:.1f}" for form in forms)])


def generated_code() -> None:
    """Show a vector instruction of each inner loop, and fail if one has none."""
    bits = pack(np.eye(2))
    Pairs(bits, bits, Coding(bits.ranks, bits.ranks, np.zeros(1))).codes(threaded=False)
    signature = sweep.sweep.signatures[0]
    fresh = numba.njit(signature, error_model="numpy")(sweep.sweep.py_func)  # a cached one is mute
    assembly = fresh.inspect_asm(signature)
    print_header("Inner loop", "Vector instructions", "For example")
    for loop, pattern in INSTRUCTIONS.items():
        found = re.findall(pattern, assembly)
        if not found:
            raise SystemExit(f"The loop for {loop} is not vectorised on this CPU.")
        print_row([loop, len(found), f"`{' '.join(found[0].split())}`"])


def compile_time() -> None:
    print_header("First calls of a JohnsonFamily and its member", "Seconds")
    with tempfile.TemporaryDirectory() as cache:
        for state in "empty cache", "cached":
            command, environment = [sys.executable, "-c", FIRST_CALLS], {"NUMBA_CACHE_DIR": cache}
            seconds = subprocess.check_output(command, env=os.environ | environment)
            print_row([state, f"{float(seconds):.1f}"])
