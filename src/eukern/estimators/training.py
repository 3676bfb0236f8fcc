"""The final solve, on all rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eukern.data.examples import Examples
from eukern.encoding.schema import Schema
from eukern.estimators.candidates import not_a_kernel
from eukern.estimators.model import FitRecord, FittedModel
from eukern.estimators.options import Options
from eukern.estimators.planning import Plan, plan_fit
from eukern.learning.blocks import class_pairs, pair_problem
from eukern.learning.margin import learn_by_margin
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.memory import memory_budget
from eukern.runtime.progress import stage
from eukern.runtime.threads import parallel_map, thread_count
from eukern.solvers.gram import ComputedGram, Gram
from eukern.solvers.solution import Solution
from eukern.solvers.solve import solve

# The log odds against a class that has no weight.
_ABSENT = 700.0
_SIDE_BY_SIDE_ROWS = 2000
# A C that was only validated is not worth a long solve to four digits.
_LARGE_ROWS, _LOOSE_GAP = 6000, 1e-2


def train(
    schema: Schema, examples: Examples, classes: Array | None, options: Options
) -> FittedModel:
    """Settle the open options, then solve."""
    try:
        plan = plan_fit(schema, examples, options)
        problems = final_problems(examples, classes, plan, options)
        if options.criterion == "margin":
            plan, solutions = _solve_by_margin(plan, problems, options)
        else:
            solutions = _solve_each(plan, problems, options)
    except np.linalg.LinAlgError:
        raise not_a_kernel(repr(options.kernel or "that was learned")) from None
    model = assemble(schema, examples, classes, plan, problems, solutions, options)
    vars(model)["rows"] = plan.member.rows  # spares preparing them again
    return model


def _present_pairs(examples: Examples, classes: Array) -> list[tuple[int, int]]:
    present = np.bincount(examples.y, minlength=len(classes)) > 0
    return [(a, b) for a, b in class_pairs(len(classes)) if present[a] and present[b]]


def final_problems(
    examples: Examples, classes: Array | None, plan: Plan, options: Options
) -> list[Problem]:
    """One for each pair of classes or each target, but one for all targets of a squared loss."""
    weights = plan.C * examples.weights
    if classes is not None:
        return [
            pair_problem(examples.y, weights, pair) for pair in _present_pairs(examples, classes)
        ]
    rows, y = np.arange(len(examples)), examples.y - _centre(examples, options)
    if plan.loss.name == "squared" and options.criterion != "margin":
        rows, means, totals = replace(examples, y=y).pooled()
        return [Problem(rows, means if y.shape[1] > 1 else means[:, 0], plan.C * totals)]
    return [Problem(rows, target, weights) for target in y.T]


def _centre(examples: Examples, options: Options) -> Array:
    """Taken from the targets before solving, so that a large offset costs no digits."""
    return options.fit_intercept * np.median(examples.y, axis=0)


def solve_problem(gram: Gram, plan: Plan, problem: Problem, options: Options) -> Solution:
    tol = options.tol
    if tol is None and options.C is None and plan.loss.name == "hinge" and len(gram) > _LARGE_ROWS:
        tol = _LOOSE_GAP
    return solve(
        gram, plan.loss, problem.y, problem.weights, solver=options.solver,
        fit_intercept=options.fit_intercept, tol=tol, max_iter=options.max_iter,
        seed=options.seed,
    )  # fmt: skip


def _solve_each(plan: Plan, problems: Sequence[Problem], options: Options) -> list[Solution]:
    kernel, rows = plan.member.kernel, plan.member.rows
    with stage("Fitting", len(problems)) as advance:

        def solve_one(problem: Problem) -> Solution:
            gram = ComputedGram(
                kernel, rows if len(problem.rows) == len(rows) else rows[problem.rows]
            )
            solution = solve_problem(gram, plan, problem, options)
            advance()
            return solution

        largest = max((len(problem.rows) for problem in problems), default=0)
        if largest <= _SIDE_BY_SIDE_ROWS and 24 * largest**2 * thread_count() < memory_budget():
            return parallel_map(solve_one, problems, brief=all(p.is_small for p in problems))
        return [solve_one(problem) for problem in problems]


def _solve_by_margin(
    plan: Plan, problems: Sequence[Problem], options: Options
) -> tuple[Plan, list[Solution]]:
    if not problems:
        return plan, []
    family, rows = plan.member.family, plan.member.family_rows
    result = learn_by_margin(
        family.on(rows), family.simplices(), problems, plan.loss, norm=options.weight_norm,
        fit_intercept=options.fit_intercept, tol=1e-3 if options.tol is None else options.tol,
        max_iter=options.max_iter,
    )  # fmt: skip
    member = replace(plan.member, weights=result.weights, history=tuple(result.history))
    solutions = [replace(s, gap=result.gap, iterations=result.iterations) for s in result.solutions]
    return replace(plan, member=member), solutions


def assemble(
    schema: Schema, examples: Examples, classes: Array | None, plan: Plan,
    problems: Sequence[Problem], solutions: Sequence[Solution], options: Options,
) -> FittedModel:  # fmt: skip
    """Gather the solutions of `final_problems` into a model."""
    if classes is None:
        coef = np.zeros(examples.y.shape)
        coef[problems[0].rows] = np.column_stack([solution.coef for solution in solutions])
        intercept = np.hstack([s.intercept for s in solutions]) + _centre(examples, options)
    else:
        present = np.bincount(examples.y, minlength=len(classes)) > 0
        odds = {
            (a, b): _ABSENT * (int(present[b]) - int(present[a]))
            for a, b in class_pairs(len(classes))
        }
        intercepts = {pair: value / plan.slope for pair, value in odds.items()}
        coef = np.zeros((len(examples), len(classes) - 1))
        pairs = _present_pairs(examples, classes)
        for (a, b), problem, solution in zip(pairs, problems, solutions, strict=True):
            coef[problem.rows, np.where(problem.y > 0, a, b - 1)] = solution.coef
            intercepts[a, b] = solution.intercept
        intercept = np.array(list(intercepts.values()), dtype=float)
    kernel, record = plan.member.kernel, _record(plan, solutions, options)
    return FittedModel(schema, examples, kernel, coef, intercept, record, classes, plan.slope)


def _record(plan: Plan, solutions: Sequence[Solution], options: Options) -> FitRecord:
    member = plan.member
    orders = member.family.order_variances(member.weights, member.family_rows)
    if orders is not None:
        orders[0] *= not options.fit_intercept  # an intercept stands in for any constant
        orders = orders / (orders.sum() or 1.0)
    return FitRecord(
        plan.criterion,
        plan.loss.name,
        float(plan.C),
        float(plan.ridge),
        max(solutions, key=lambda solution: len(solution.coef)).solver if solutions else "none",
        max((float(solution.gap) for solution in solutions), default=0.0),
        max([1, *(int(solution.iterations) for solution in solutions)]),
        member.history,
        member.family.labels,
        member.weights,
        member.variance_shares(),
        orders,
        options.fit_intercept,
        member.optimism,
    )
