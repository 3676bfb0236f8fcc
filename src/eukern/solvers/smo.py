"""The compiled loops of sequential minimal optimisation. They minimise over a = coef

    a'Ka / 2 + sum_i (ridge_i a_i^2 / 2 + epsilon |a_i| - y_i a_i),    lower <= a <= upper,

with sum(a) = 0 if `balanced`. The rows of `box` are lower, upper and ridge, and `error` is y - Ka.
Each coefficient has a *rise*, the gain for each unit that it is raised, and a *fall*, the loss for
each unit that it is lowered. At the optimum every rise is at most the intercept, and every fall at
least that. A step moves weight from a low fall to the highest rise (Fan, Chen and Lin's
second-order rule). Without an intercept, a free slack variable with no kernel row may be the other
end of a step.
"""

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled

RUNNING, CONVERGED, STALLED, INDEFINITE = range(4)
_CACHE_VALUES = 1 << 19


@compiled
def _offsets(box: Array, i: int, a: float, epsilon: float) -> tuple[float, float]:
    """What to add to the error to get the rise and the fall. Infinite at a bound."""
    pull = box[2, i] * a
    rise = -pull - (epsilon if a >= 0 else -epsilon) if a < box[1, i] else -np.inf
    fall = -pull - (epsilon if a > 0 else -epsilon) if a > box[0, i] else np.inf
    return rise, fall


@compiled
def rates(error: Array, coef: Array, box: Array, epsilon: float) -> tuple[Array, Array]:
    """The rise and the fall of every coefficient."""
    rise, fall = np.empty(len(coef)), np.empty(len(coef))
    for i in range(len(coef)):
        up, down = _offsets(box, i, coef[i], epsilon)
        rise[i], fall[i] = error[i] + up, error[i] + down
    return rise, fall


@compiled
def assess(
    error: Array, coef: Array, y: Array, box: Array, epsilon: float, balanced: bool
) -> tuple[float, float, float, float]:
    """The intercept, the relative duality gap, the highest rise and the lowest fall."""
    top, bottom = (-np.inf, np.inf) if balanced else (0.0, 0.0)
    total, free = 0.0, 0
    for i in range(len(coef)):
        up, down = _offsets(box, i, coef[i], epsilon)
        top, bottom = max(top, error[i] + up), min(bottom, error[i] + down)
        if up == down:
            total, free = total + error[i] + up, free + 1
    if not balanced:
        intercept = 0.0
    elif free:
        intercept = total / free
    elif top == -np.inf or bottom == np.inf:
        intercept = bottom if top == -np.inf else top
    else:
        intercept = (top + bottom) / 2
    primal, gap = 0.0, 0.0
    for i in range(len(coef)):
        a, e, ridge = coef[i], error[i] - intercept, box[2, i]
        excess = e - min(max(e, -epsilon), epsilon)
        best = min(max(excess / ridge, box[0, i]), box[1, i]) if excess != 0 else 0.0
        loss = best * e - epsilon * abs(best) - ridge * best * best / 2
        primal += loss + a * (y[i] - error[i]) / 2
        gap += loss - (a * e - epsilon * abs(a) - ridge * a * a / 2)
    return intercept, max(gap, 0.0) / max(primal, gap, 1e-300), top, bottom


@compiled
def repair(coef: Array, box: Array, balanced: bool) -> None:
    """Make a start feasible, while leaving as many coefficients as possible at their bounds."""
    surplus = 0.0
    for i in range(len(coef)):
        coef[i] = min(max(coef[i], box[0, i]), box[1, i])
        surplus += coef[i]
    for sweep in range(2 if balanced else 0):
        for i in range(len(coef)):
            if coef[i] * surplus > 0 and (sweep == 1 or box[0, i] < coef[i] < box[1, i]):
                taken = coef[i] if abs(coef[i]) < abs(surplus) else surplus
                coef[i] -= taken
                surplus -= taken


# LLVM does not vectorise a floating-point argmax. It does vectorise an integer maximum, so the two
# searches put the position in the low bits of an integer that is ordered like the value.
@compiled
def _update_and_find_rise(
    error: Array, up: Array, raised: Array, lowered: Array, step: float, level: float, mask: int
) -> int:
    best = np.int64(-(2**63))
    for k in range(len(error)):
        value = error[k] - step * (raised[k] - lowered[k])
        error[k] = value
        bits = np.float64(value + up[k] - level).view(np.int64)
        best = max(best, ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~mask) | k)
    return int(best & mask)


@compiled
def _find_partner(
    error: Array, down: Array, diagonal: Array, row: Array, own: float, top: float, mask: int
) -> int:
    best = np.int64(0)
    for k in range(len(error)):
        slope = top - (error[k] + down[k])  # exactly 0 for the raised row itself
        scale = own + diagonal[k]
        gain = slope * abs(slope) / max(scale - 2 * row[k], 1e-14 * scale + 1e-100)
        best = max(best, (np.float64(gain).view(np.int64) & ~mask) | k)
    return int(best & mask)


@compiled
def _fetch(matrix: Array, active: Array, i: int, cache: Array, slots: Array, spare: int) -> int:
    """The line of `cache` that holds row i on the active columns. Line `spare` is kept."""
    size, lines = len(active), len(cache) - 1
    if slots[i] < 0:
        line = (slots[-1] + 1) % lines
        line = (line + 1) % lines if line == spare else line
        if slots[size + line] >= 0:
            slots[slots[size + line]] = -1
        slots[i], slots[size + line], slots[-1] = line, i, line
        source, target = matrix[active[i]], cache[line]
        for k in range(size):
            target[k] = source[np.uintp(active[k])]
    return slots[i]


@compiled
def descend(
    matrix: Array,
    active: Array,
    errors: Array,
    coef: Array,
    box: Array,
    epsilon: float,
    balanced: bool,
    threshold: float,
    max_steps: int,
) -> int:
    """Move the active coefficients until no rise exceeds a fall by about `threshold`.

    Returns the number of steps, or -1 on meeting a direction of negative curvature.
    """
    size = len(active)
    whole, slack, mask = size == len(matrix), size, 1
    while mask < size:
        mask = 2 * mask + 1
    error, up, down, diagonal = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for k in range(size):
        at = active[k]
        error[k], diagonal[k] = errors[at], matrix[at, at] + box[2, at]
        up[k], down[k] = _offsets(box, at, coef[at], epsilon)
    lines = 0 if whole else max(min(size, _CACHE_VALUES // size), 2)
    cache, slots = np.empty((lines + 1, size)), np.full(size + lines + 1, -1)
    zeros = cache[lines]
    zeros[:] = 0.0

    raised, lowered, step = zeros, zeros, 0.0
    first = _update_and_find_rise(error, up, zeros, zeros, step, 0.0, mask)
    top = error[first] + up[first]  # values near this level lose nothing to the position's bits
    for steps in range(max_steps):
        i = _update_and_find_rise(error, up, raised, lowered, step, top, mask)
        top, own, line = error[i] + up[i], diagonal[i], -1
        if not balanced and top < 0:
            i, top, own, raised = slack, 0.0, 0.0, zeros
        elif top == -np.inf:
            return steps
        elif whole:
            raised = matrix[i]
        else:
            line = _fetch(matrix, active, i, cache, slots, -1)
            raised = cache[line]

        j = _find_partner(error, down, diagonal, raised, own, top, mask)
        slope, scale = top - (error[j] + down[j]), own + diagonal[j]
        curvature = scale - 2 * raised[j]
        if not balanced and i != slack and (slope <= 0 or top**2 * curvature >= slope**2 * own):
            j, slope, scale, curvature = slack, top, own, own
        if i == j or not slope > 0:
            return steps
        if not curvature >= -1e-6 * abs(scale):
            return -1
        # The chosen pair is not the most violating one, so a small slope proves nothing yet.
        if slope <= threshold and steps % 8 == 7:
            bottom = np.inf if balanced else 0.0
            for k in range(size):
                bottom = min(bottom, error[k] + down[k])
            if top - bottom <= threshold:
                return steps

        step = slope / max(curvature, 1e-14 * scale + 1e-100)
        ceiling, floor = np.inf, -np.inf
        if i != slack:  # a step also stops at the kink of epsilon |a|
            ceiling = 0.0 if epsilon > 0 and coef[active[i]] < 0 else box[1, active[i]]
            step = min(step, ceiling - coef[active[i]])
        lowered = zeros
        if j != slack:
            at = active[j]
            floor = 0.0 if epsilon > 0 and coef[at] > 0 else box[0, at]
            step = min(step, coef[at] - floor)
            coef[at] = floor if step == coef[at] - floor else max(coef[at] - step, floor)
            up[j], down[j] = _offsets(box, at, coef[at], epsilon)
            lowered = matrix[j] if whole else cache[_fetch(matrix, active, j, cache, slots, line)]
        if i != slack:
            at = active[i]
            coef[at] = ceiling if step == ceiling - coef[at] else min(coef[at] + step, ceiling)
            up[i], down[i] = _offsets(box, at, coef[at], epsilon)
    return max_steps


@compiled
def _subtract_changes(matrix: Array, coef: Array, seen: Array, error: Array) -> int:
    """Bring `error` from the coefficients `seen` up to `coef`. Returns how many differed."""
    changed = 0
    for i in range(len(coef)):
        change, row = coef[i] - seen[i], matrix[i]
        if change != 0:
            for k in range(len(error)):
                error[k] -= change * row[k]
            seen[i] = coef[i]
            changed += 1
    return changed


@compiled
def optimise(
    matrix: Array,
    y: Array,
    box: Array,
    state: Array,
    epsilon: float,
    balanced: bool,
    tol: float,
    max_steps: int,
) -> tuple[int, int, float, float]:
    """Rounds of: measure the gap, set aside the rows that cannot move, descend on the rest.

    The rows of `state` are the coefficients, those that the error reflects, and the error.
    Returns the status, the number of steps, the intercept and the gap.
    """
    coef, seen, error = state[0], state[1], state[2]
    size, steps, moved = len(y), 0, True
    active = np.empty(size, np.intp)
    while True:
        moved = _subtract_changes(matrix, coef, seen, error) > 0 or steps == 0
        intercept, gap, top, bottom = assess(error, coef, y, box, epsilon, balanced)
        norm, norm_bound, noise, count = 0.0, 0.0, 0.0, 0
        for i in range(size):
            norm += coef[i] * (y[i] - error[i])
            norm_bound += abs(coef[i]) * np.sqrt(abs(matrix[i, i]))
            noise += abs(coef[i] * y[i])
            up, down = _offsets(box, i, coef[i], epsilon)
            if error[i] + up >= bottom or error[i] + down <= top:
                active[count] = i
                count += 1
        if not norm >= -1e-6 * norm_bound**2 - 1e-10 * noise:
            return INDEFINITE, steps, intercept, gap
        if gap <= tol:
            return CONVERGED, steps, intercept, gap
        if not (moved and top > bottom):
            return STALLED, steps, intercept, gap
        if steps >= max_steps:
            return RUNNING, steps, intercept, gap
        if 4 * count > 3 * size:  # gathering the columns would cost more than it saves
            count = size
            for i in range(size):
                active[i] = i
        threshold = (top - bottom) * min(max(0.7 * tol / gap, 0.1), 0.5)
        allowed = min(max_steps - steps, 4 * count + 100)
        taken = descend(
            matrix, active[:count], error, coef, box, epsilon, balanced, threshold, allowed
        )
        if taken < 0:
            return INDEFINITE, steps, intercept, gap
        steps += max(taken, 1)
