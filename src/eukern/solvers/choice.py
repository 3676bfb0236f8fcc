"""Which solver suits a loss, a size and the memory budget."""

from collections.abc import Callable
from dataclasses import dataclass

from eukern.runtime.memory import require_memory
from eukern.solvers.cholesky import solve_cholesky
from eukern.solvers.dual import solve_dual
from eukern.solvers.gram import Gram, StoredGram
from eukern.solvers.losses import Loss
from eukern.solvers.newton import solve_newton
from eukern.solvers.solution import Problem, Solution

_BOXED = ("hinge", "epsilon_insensitive", "absolute", "pinball", "huber")


@dataclass(frozen=True)
class Solver:
    run: Callable[[Gram, Problem], Solution]
    losses: tuple[str, ...]
    tol: float
    skips_rows: bool = False  # it leaves out rows of weight 0 without a copy of the matrix


SOLVERS = {
    "cholesky": Solver(solve_cholesky, ("squared",), 1e-8),
    "newton": Solver(solve_newton, ("logistic",), 1e-8),
    "dual": Solver(solve_dual, _BOXED, 1e-4, skips_rows=True),
}


def choose_solver(name: str, gram: Gram, loss: Loss, rows: int, targets: int) -> Solver:
    suited = [key for key, solver in SOLVERS.items() if loss.name in solver.losses]
    if name != "auto" and name not in suited:
        raise ValueError(
            f"solver={name!r} does not suit the {loss.name} loss. Use one of {suited}."
        )
    if not isinstance(gram, StoredGram):
        require_memory(8 * rows**2, "The Gram matrix")
    return SOLVERS[suited[0] if name == "auto" else name]
