"""One of the fits that share a kernel."""

from dataclasses import dataclass

from eukern.runtime.arrays import Array


@dataclass(frozen=True)
class Problem:
    """The targets and weights of some of the rows: all of them, or those of a pair of classes."""

    rows: Array
    y: Array
    weights: Array

    @property
    def is_small(self) -> bool:
        """Whether work on it is mostly Python, which gains nothing from threads."""
        return len(self.rows) < 160

    def subset(self, positions: Array) -> "Problem":
        return Problem(self.rows[positions], self.y[positions], self.weights[positions])
