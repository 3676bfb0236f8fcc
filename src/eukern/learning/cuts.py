"""The level method's model of the margin objective, as a function of the kernel's weights.

Any allowed coefficients alpha give a cut: a linear function h - <beta, s> / 2 that lies below the
objective everywhere. So does any mixture of cuts, however it was found. The lower bound therefore
never relies on the accuracy of the small programmes here.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from eukern.learning.weight_set import WeightSet
from eukern.runtime.arrays import Array

_LEVEL = 0.5  # the share of the gap that a step aims to close
_RESERVE = 1e-4  # the weight spread over all kernels before a step, so that any can come back
_LARGEST_PUSH = 1e6
_ROWS_A_ROUND = 8
_PATIENCE = 25  # steps for which an unused cut is kept


@dataclass
class Cut:
    """h, the scores s_j = alpha' K_j alpha, and the coefficients from which they came."""

    height: float
    scores: Array
    coef: Array
    idle: int = 0


class Cuts:
    """The cuts so far, and the best lower bound on the optimum that they have proved."""

    def __init__(self, allowed: WeightSet) -> None:
        self.allowed = allowed
        self.cuts: list[Cut] = []
        self.lower = 0.0  # no loss is negative
        self._contenders = np.zeros(len(allowed.groups), dtype=bool)

    def add(self, cut: Cut) -> None:
        self.cuts.append(cut)
        self.lower = max(self.lower, cut.height - self.allowed.support(cut.scores) / 2)

    def tighten(self, upper: float) -> Array | None:
        """Raise the bound by the best mixture of cuts. Gives its coefficients, if it mixes any."""
        if len(self.cuts) < 2:
            return None
        heights, slopes = self._scaled(upper)
        find = self._best_on_simplex if self.allowed.norm == 1 else self._best_on_ball
        shares = self._use(find(heights, slopes))
        if np.count_nonzero(shares) < 2:
            return None
        return shares @ np.array([cut.coef for cut in self.cuts])

    def step(self, best: Array, upper: float) -> Array:
        """The weights nearest to `best` at which no cut exceeds a level inside the gap."""
        allowed, centre = self.allowed, self.allowed.inside(best, _RESERVE)
        heights, slopes = self._scaled(upper)
        # The objective's curvature in a group is about that group's share of the norm.
        stiffness = 2 * allowed.sums(centre * slopes[-1])
        stiffness += 1e-6 * stiffness.max() + 1e-12
        for _ in range(8):
            depth = _LEVEL * (1 - self.lower / upper)
            weights, pushes = self._project(centre, stiffness, heights - (1 - depth), slopes, depth)
            self._use(pushes)
            # If no weights reach the level, the pushes have just proved it, and it is raised.
            if self.lower / upper < 1 - depth:
                break
        for cut in self.cuts:
            cut.idle += 1
        self.cuts = [cut for cut in self.cuts if cut.idle <= _PATIENCE]
        return weights

    def _scaled(self, upper: float) -> tuple[Array, Array]:
        heights = np.array([cut.height for cut in self.cuts])
        return heights / upper, np.array([cut.scores for cut in self.cuts]) / (2 * upper)

    def _use(self, shares: Array) -> Array:
        """Take the bound that a mixture proves, and mark its cuts as used."""
        shares = np.where(shares > 0, shares, 0.0)
        if shares.any():
            shares /= shares.sum()
            heights, slopes = self._scaled(1.0)
            self.lower = max(self.lower, shares @ heights - self.allowed.support(shares @ slopes))
            for position in np.flatnonzero(shares):
                self.cuts[position].idle = 0
        return shares

    def _project(
        self, centre: Array, stiffness: Array, excess: Array, slopes: Array, depth: float
    ) -> tuple[Array, Array]:
        """The projection on {excess <= slopes @ beta}, by its dual: one push for each cut."""
        each = stiffness[self.allowed.groups]

        def dual(pushes: Array) -> tuple[float, Array]:
            weights, gains = self.allowed.tilted(centre, pushes @ slopes / each)
            return (stiffness @ gains - pushes @ excess) / depth, (
                slopes @ weights - excess
            ) / depth

        pushes = optimize.minimize(
            dual,
            np.zeros(len(excess)),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(0.0, _LARGEST_PUSH),
            options={"ftol": 0.0, "gtol": 0.02, "maxiter": 200, "maxcor": 30},
        ).x
        return self.allowed.tilted(centre, pushes @ slopes / each)[0], pushes

    def _best_on_simplex(self, heights: Array, slopes: Array) -> Array:
        groups, count, group_count = self.allowed.groups, len(heights), len(self.allowed.sizes)
        # Most kernels are never near the top of their group: only those that are get a row.
        rows, shares = self._contenders, np.eye(count)[-1]
        for attempt in range(2):
            mixed = shares @ slopes
            greatest = self.allowed.maxima(mixed)[groups]
            missed = mixed > self.allowed.maxima(np.where(rows, mixed, -1.0))[groups] + 1e-14
            if attempt and not missed.any():
                break
            near = np.flatnonzero(missed & (mixed >= 0.8 * greatest))
            near = near[np.lexsort((-mixed[near], groups[near]))]
            place = np.arange(len(near)) - np.searchsorted(groups[near], groups[near])
            rows[near[place < _ROWS_A_ROUND]] = True
            members = sparse.eye_array(group_count, format="csr")[groups[rows]]
            found = optimize.linprog(
                np.concatenate([-heights, np.ones(group_count)]),
                sparse.hstack([sparse.csr_array(slopes.T[rows]), -members]),
                np.zeros(members.shape[0]),
                [[1.0] * count + [0.0] * group_count],
                [1.0],
                options={"presolve": False, "primal_feasibility_tolerance": 1e-9},
            )
            if found.x is None:
                break
            shares = found.x[:count]
        mixed = shares @ slopes
        rows &= mixed >= 0.9 * self.allowed.maxima(mixed)[groups]
        return shares

    def _best_on_ball(self, heights: Array, slopes: Array) -> Array:
        def negated(shares: Array) -> tuple[float, Array]:
            mixed = shares @ slopes
            gradient = slopes @ self.allowed.best_response(mixed) - heights
            return self.allowed.support(mixed) - shares @ heights, gradient

        return optimize.minimize(
            negated,
            np.eye(len(heights))[-1],
            jac=True,
            method="SLSQP",
            bounds=[(0.0, None)] * len(heights),
            constraints={"type": "eq", "fun": lambda x: x.sum() - 1, "jac": np.ones_like},
            options={"ftol": 1e-12},
        ).x
