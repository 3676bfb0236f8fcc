"""The family of all non-negative mixtures of some kernels."""

from dataclasses import dataclass

import numpy as np

from eukern.data.table import Table
from eukern.kernels.algebra import Scaled, Sum
from eukern.kernels.arguments import store
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.collapse import formula_of, formula_values
from eukern.kernels.custom import as_kernels
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.pairs.bits import Bits, try_pack
from eukern.pairs.codes import CodeMatrix, code_count, distance_codes, set_codes
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory


@dataclass(frozen=True)
class Mixture(Family):
    """K = sum_j w_j kernels_j. Giving an estimator a list of kernels makes this family.

    Parameters
    ----------
    kernels
        Kernels, or functions f(X, Y) that return a matrix. They are used at their own scales.
    """

    kernels: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        store(self, "kernels", as_kernels(self.kernels, "A mixture"))

    @property
    def labels(self) -> tuple[str, ...]:
        names = [repr(kernel) for kernel in self.kernels]
        return tuple(
            name if names.count(name) == 1 else f"{name} #{names[: at + 1].count(name)}"
            for at, name in enumerate(names)
        )

    def prepare(self, table: Table) -> Parts:
        packable = not table.texts and any(map(formula_of, self.kernels))
        bits = try_pack(table.numbers) if packable else None
        return Parts(
            tuple(
                bits if bits is not None and formula_of(kernel) else kernel.prepare(table)
                for kernel in self.kernels
            )
        )

    def on(self, rows: Parts) -> Evaluator:
        # Kernels with a formula share one matrix of pair codes. Each other one needs its matrix.
        formulas = {
            at: formula
            for at, (kernel, part) in enumerate(zip(self.kernels, rows.parts, strict=True))
            if isinstance(part, Bits) and (formula := formula_of(kernel))
        }
        coded, stored = (
            list(formulas),
            [at for at in range(len(self.kernels)) if at not in formulas],
        )
        size, bits = len(rows), rows.parts[coded[0]] if coded else None
        table_entries = (len(coded) + 3) * code_count(bits) if bits else 0
        require_memory(
            8 * ((len(stored) + 2) * size**2 + table_entries),
            f"Mixing {len(self.kernels):,} kernels on {size:,} rows",
            "Use fewer kernels or rows, or raise max_memory.",
        )
        codes, tables = _tabulated(list(formulas.values()), bits) if bits else (None, np.empty(0))
        grams = np.empty((len(stored), size * size))
        for gram, at in zip(grams, stored, strict=True):
            gram[:] = self.kernels[at].matrix(rows.parts[at]).ravel()

        def pullback(W: Array) -> Array:
            gradient = np.zeros(len(self.kernels))
            if stored:
                gradient[stored] = grams @ (W.T if W.flags.f_contiguous else W).ravel()
            if codes:
                gradient[coded] = tables @ codes.histogram(W)
            return gradient

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            if not codes:
                return (weights[stored] @ grams).reshape(size, size), pullback
            gram = codes.lookup(weights[coded] @ tables)
            if stored:
                gram += (weights[stored] @ grams).reshape(size, size)
            return gram, pullback

        return evaluate

    def at(self, weights: Array) -> Kernel:
        terms = [Scaled(k, w) for k, w in zip(self.kernels, weights, strict=True)]
        used = [term for term in terms if term.factor > 0] or terms[:1]
        return used[0] if len(used) == 1 else Sum(tuple(used))


def _tabulated(formulas: list[EuclideanKernel], bits: Bits) -> tuple[CodeMatrix, Array]:
    """The pair codes of the rows, and each formula's value at each code."""
    if all(formula.by_distance for formula in formulas):
        codes, q = distance_codes(bits)
        p = t = np.zeros_like(q)
    else:
        codes, p, q, t = set_codes(bits)
    p, q, t = (part.astype(float) for part in (p, q, t))
    return codes, np.array([formula_values(formula, bits.width, p, q, t) for formula in formulas])
