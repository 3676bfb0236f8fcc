"""Fitting on Dask collections: learn the kernel on a sample, and solve where the rows lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from eukern.data.examples import Examples, merge_examples
from eukern.data.hashing import row_keys
from eukern.data.partitions import Partitions, compute, constant, is_distributed, later
from eukern.data.table import Table
from eukern.encoding.schema import Schema, declared_schema
from eukern.estimators.candidates import not_a_kernel
from eukern.estimators.intake import take_in, training_table
from eukern.estimators.model import FittedModel
from eukern.estimators.options import Options
from eukern.estimators.planning import plan_fit
from eukern.estimators.training import assemble, final_problems, solve_problem
from eukern.kernels.precomputed import Precomputed
from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.distributed import DistributedGram

SAMPLE_ROWS = 20_000
_LEAST_OF_A_CLASS = 200
_PATIENCE_SECONDS = 30


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the body's Dask work on the cluster whose scheduler is at that address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('A cluster needs Dask: install eukern with its "dask" extra.') from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise ValueError(f"The Dask scheduler at {address} has no workers.") from None
        yield


def training_rows(X: Any) -> Table | Partitions:
    """X as a table, or left on the workers if that is where it is."""
    if not is_distributed(X):
        return training_table(X)
    partitions = Partitions.of(X)
    if not len(partitions):
        raise ValueError("X is empty: none of its partitions has a row.")
    return partitions


def train_on_workers(
    partitions: Partitions, y: Array, weights: Array, groups: Array | None, classes: Array | None,
    column_types: Any, options: Options,
) -> FittedModel:  # fmt: skip
    """What `take_in` and `train` do. Only the sample and the model's own rows are fetched."""
    if isinstance(options.kernel, Precomputed) or options.criterion == "margin":
        raise ValueError(
            'kernel="precomputed" and criterion="margin" need the whole Gram matrix in one place, '
            "so they do not take Dask collections. Pass X.compute() instead."
        )
    examples = _merged(partitions, y, weights, groups, column_types)
    in_sample = _sample(examples, classes)
    drawn = _subset(examples, np.flatnonzero(in_sample))
    (table,) = compute([partitions.take(drawn.origins)])
    held_together = None if groups is None else drawn.groups
    schema, sample = take_in(
        training_table(table), drawn.y, drawn.weights, held_together, column_types, options
    )
    encoded = partitions.map(_encode, constant(schema))
    try:
        plan = plan_fit(schema, sample, options)
        gram = DistributedGram.of(plan.member.kernel, encoded).subset(examples.origins)
        problems, solutions = final_problems(examples, classes, plan, options), []
        with stage("Fitting", len(problems)) as advance:
            for problem in problems:
                solutions.append(solve_problem(gram.subset(problem.rows), plan, problem, options))
                advance()
    except np.linalg.LinAlgError:
        raise not_a_kernel(repr(options.kernel or "that was learned")) from None
    model = assemble(schema, examples, classes, plan, problems, solutions, options)
    kept = np.flatnonzero(in_sample | model.coef.any(axis=1))
    (table,) = compute([encoded.take(examples.origins[kept])])
    return replace(
        model,
        examples=replace(_subset(examples, kept), table=table),
        coef=model.coef[kept],
        rows_met=len(partitions),
    )


def _merged(
    partitions: Partitions, y: Array, weights: Array, groups: Array | None, column_types: Any
) -> Examples:
    """The examples of a local fit, in its order, with each row's hash standing in for the row."""
    tasks = [later(_keys, table, column_types=column_types) for table in partitions.tables]
    keys = np.concatenate(compute(tasks))
    examples = merge_examples(Table(keys.view(np.uint8).reshape(-1, 8)), y, weights, groups)
    examples = _subset(examples, np.argsort(keys[examples.origins], kind="stable"))
    return replace(examples, groups=examples.points) if groups is None else examples


def _keys(table: Table, column_types: Any) -> Array:
    return row_keys(declared_schema(table, column_types).encode(table))


def _encode(schema: Schema, table: Table) -> Table:
    try:
        table = schema.encode(table)
        schema.check_ranges(table, schema.set_columns())
    except ValueError as error:
        raise ValueError(
            f"{error} On Dask, types are inferred from a sample; column_types overrides them."
        ) from None
    return table


def _sample(examples: Examples, classes: Array | None) -> Array:
    """A mask. The examples stand in the order of a hash, so the first are a random sample."""
    chosen = np.arange(len(examples)) < SAMPLE_ROWS
    for label in range(0 if classes is None else len(classes)):
        chosen[np.flatnonzero(examples.y == label)[:_LEAST_OF_A_CLASS]] = True
    return chosen


def _subset(examples: Examples, rows: Array) -> Examples:
    """Some examples, among which those of one point still stand together."""
    points = np.cumsum(np.diff(examples.points[rows], prepend=-1) != 0) - 1
    groups = np.unique(examples.groups[rows], return_inverse=True)[1]
    y, weights, origins = examples.y[rows], examples.weights[rows], examples.origins[rows]
    return Examples(examples.table[rows], y, weights, origins, points, groups)
