"""Which solver suits a loss, a size and the memory budget."""

from collections.abc import Callable
from typing import NamedTuple

from eukern.runtime.memory import memory_budget, require_memory
from eukern.solvers.cg import solve_cg
from eukern.solvers.cholesky import solve_cholesky
from eukern.solvers.decomposition import solve_decomposition
from eukern.solvers.dual import solve_dual
from eukern.solvers.gram import CHEAP, Gram, StoredGram
from eukern.solvers.losses import Loss
from eukern.solvers.newton import solve_newton
from eukern.solvers.nystrom import solve_nystrom
from eukern.solvers.online import solve_pegasos, solve_sgd
from eukern.solvers.solution import Problem, Solution

_SMOOTH = ("squared", "logistic")
_BOXED = ("hinge", "epsilon_insensitive", "absolute", "pinball", "huber")
_NEGLIGIBLE_BYTES = 1 << 16


class Solver(NamedTuple):
    run: Callable[[Gram, Problem], Solution]
    losses: tuple[str, ...]
    tol: float
    vectors: int  # of one float64 a row: the least memory in which it runs
    stores: bool = False


SOLVERS = {
    "cholesky": Solver(solve_cholesky, ("squared",), 1e-8, 30, stores=True),
    "newton": Solver(solve_newton, ("logistic",), 1e-8, 40, stores=True),
    "dual": Solver(solve_dual, _BOXED, 1e-4, 20, stores=True),
    "cg": Solver(solve_cg, _SMOOTH, 1e-4, 200),
    "decomposition": Solver(solve_decomposition, _BOXED, 1e-4, 80),
    "nystrom": Solver(solve_nystrom, _SMOOTH + _BOXED, 1e-3, 40),
    "sgd": Solver(solve_sgd, _SMOOTH + _BOXED, 1e-2, 30),
    "pegasos": Solver(solve_pegasos, _SMOOTH + _BOXED, 1e-2, 30),
}

# For each stored solver: its on-demand counterpart, the number of rows from which that is faster,
# and the rows for which one run of the stored solver costs as much as one more product with K.
_COUNTERPARTS = {
    "cholesky": ("cg", 6000, 100),
    "newton": ("cg", 1500, 20),
    "dual": ("decomposition", 3000, None),
}
# An exact solver gives way when one product with K would take more nanoseconds than this.
_LONGEST_PRODUCT = {"cg": 2e10, "decomposition": 2e11}


class Plan(NamedTuple):
    """Whether to store the matrix, and the solvers to try in turn, each with its step limit."""

    stores: bool
    attempts: list[tuple[str, int | None]]


def plan_solvers(
    name: str, gram: Gram, loss: Loss, rows: int, targets: int, max_iter: int | None
) -> Plan:
    """The plan for the `rows` of positive weight. What cannot fit in memory is refused here."""
    suited = [key for key, solver in SOLVERS.items() if loss.name in solver.losses]
    max_iter = None if max_iter is None else int(max_iter)
    if name == "auto":
        plan = _automatic_plan(suited[0], gram, rows, targets, max_iter)
        advice = "Raise max_memory, or fit on fewer rows."
    elif name in suited:
        plan = Plan(SOLVERS[name].stores, [(name, max_iter)])
        advice = 'Raise max_memory, or use solver="auto".'
    else:
        known = isinstance(name, str) and name in SOLVERS
        fault = f"does not suit the {loss.name} loss" if known else "is unknown"
        raise ValueError(f"solver={name!r} {fault}. Use one of {['auto', *suited]}.")
    first = plan.attempts[0][0]
    if (size := _memory(first, gram, rows, targets)) > _NEGLIGIBLE_BYTES:
        require_memory(size, f'The "{first}" solver on {rows:,} rows', advice)
    return plan


def _automatic_plan(direct: str, gram: Gram, rows: int, targets: int, limit: int | None) -> Plan:
    iterative, faster_from, rows_per_product = _COUNTERPARTS[direct]
    fits, is_stored = _fits(direct, gram, rows, targets), isinstance(gram, StoredGram)
    costly = gram.cost > CHEAP
    large = rows > faster_from * max(targets / 4, 1) and _fits(iterative, gram, rows, targets)
    if fits and not (large and (rows_per_product or not (is_stored or costly))):
        return Plan(True, [(direct, limit)])
    if fits and rows_per_product and limit is None:
        # Bad conditioning slows conjugate gradients, but not a factorisation.
        return Plan(costly, [(iterative, rows // rows_per_product), (direct, None)])
    quick = fits or rows**2 * gram.cost <= _LONGEST_PRODUCT[iterative]
    if quick and _fits(iterative, gram, rows, targets):
        return Plan(fits and costly, [(iterative, limit)])
    return Plan(False, [("nystrom", limit)])


def _fits(name: str, gram: Gram, rows: int, targets: int) -> bool:
    if SOLVERS[name].stores and gram.is_remote:
        return False
    size = _memory(name, gram, rows, targets)
    return size <= _NEGLIGIBLE_BYTES or size <= memory_budget()


def _memory(name: str, gram: Gram, rows: int, targets: int) -> int:
    """The bytes that a solver needs, besides a matrix that the caller already holds."""
    solver, whole = SOLVERS[name], rows == len(gram)
    if not isinstance(gram, StoredGram):
        matrices = solver.stores
    elif name == "dual":
        return 0
    else:
        matrices = not whole or (solver.stores and not gram.overwrite)
    return 8 * rows * (matrices * rows + solver.vectors + 30 * (targets - 1))
