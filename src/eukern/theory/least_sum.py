"""The least sum of |c_j| over c = M f, where each f_s may lie within eps of its target.

M spans a hundred orders of magnitude, and a float64 solver loses all its digits on it, so this is
the simplex method on the current `decimal` context.
"""

from decimal import Decimal

import numpy as np

from eukern.runtime.arrays import Array

_TOLERANCE = Decimal("1e-20")


def minimise_sum(matrix: Array, target: Array, eps: Decimal) -> tuple[Array, Array]:
    """The best f, and the slope of |c_j| for each j that proves it best."""
    size, eps = len(target), +eps  # rounded to the context, so that it equals -(-eps)
    # Unrelated offsets far below the tolerance break the ties on which the method could cycle.
    offsets = np.array([Decimal(j + 2).ln() / 10**25 for j in range(size)]) if eps else 0
    # Variables below `size` are the errors f - target, and the others are the c_j. A variable
    # outside the basis is an error, which stays where it is, or a c_j that is 0.
    outside, basis = np.arange(size), np.arange(size, 2 * size)
    tableau = matrix.copy()  # d basis / d outside
    values = np.concatenate([0 * target, matrix @ target + offsets])
    slopes = np.array([0] * size + [1 if c >= 0 else -1 for c in values[size:]], dtype=object)
    for _ in range(1000 + 20 * size**2 if eps else 0):
        costs = slopes[basis] @ tableau
        gains = np.where(outside < size, abs(costs), abs(costs) - 1)
        at_limit = (abs(values[outside]) == eps) & (values[outside] * costs < 0)
        gains[(outside < size) & at_limit] = 0
        if not len(useful := np.flatnonzero(gains > _TOLERANCE)):
            break
        column = useful[np.argmax(gains[useful] / (1 + abs(tableau[:, useful]).sum(axis=0)))]
        entering, sign = outside[column], -1 if costs[column] > 0 else 1
        rates = sign * tableau[:, column]
        room = eps - sign * values[entering] if entering < size else Decimal("Infinity")
        step, row = _longest_step(values, slopes, basis, rates, gains[column], eps, room)
        values[basis] += step * rates
        if row is None:
            values[entering] = sign * eps
            continue
        values[entering] += sign * step
        slopes[entering] = 0 if entering < size else sign
        leaving = basis[row]
        values[leaving] = eps.copy_sign(rates[row]) if leaving < size else Decimal(0)
        _exchange(tableau, row, column)
        outside[column], basis[row] = leaving, entering
    slopes[outside] = -(slopes[basis] @ tableau)
    return target + values[:size], slopes[size:]


def _longest_step(
    values: Array,
    slopes: Array,
    basis: Array,
    rates: Array,
    gain: Decimal,
    eps: Decimal,
    room: Decimal,
) -> tuple[Decimal, int | None]:
    """How far the sum falls, and the row that stops it. Flips the slopes of c_j that cross 0."""
    size, stops = len(basis), []
    for row, (variable, rate) in enumerate(zip(basis, rates, strict=True)):
        if variable < size and rate:
            stops.append(((eps.copy_sign(rate) - values[variable]) / rate, row))
        elif rate * slopes[variable] < 0:
            stops.append((-values[variable] / rate, row))
    for step, row in sorted(stops):
        if step >= room:
            break
        gain -= 2 * abs(rates[row])
        if basis[row] < size or gain <= _TOLERANCE:
            return max(step, Decimal(0)), row
        slopes[basis[row]] *= -1
    return room, None


def _exchange(tableau: Array, row: int, column: int) -> None:
    pivot = tableau[row, column]
    factors, pivot_row = tableau[:, column] / pivot, tableau[row].copy()
    tableau -= np.outer(factors, pivot_row)
    tableau[row], tableau[:, column] = -pivot_row / pivot, factors
    tableau[row, column] = 1 / pivot
