"""From the user's X to a schema and canonical examples."""

from dataclasses import replace
from typing import Any

from eukern.data.column_types import infer_kinds
from eukern.data.conversion import as_table
from eukern.data.examples import Examples, merge_examples
from eukern.data.table import Table
from eukern.encoding.schema import Schema, declared_schema
from eukern.estimators.options import Options
from eukern.kernels.precomputed import Precomputed
from eukern.runtime.arrays import Array


def training_table(X: Any) -> Table:
    table = as_table(X)
    for count, what in ((len(table), "sample"), (table.width, "feature")):
        if not count:
            raise ValueError(
                f"X is empty: found 0 {what}(s) (shape={table.numbers.shape}) while a minimum of 1 "
                "is required."
            )
    return table


def take_in(
    table: Table,
    y: Array,
    weights: Array,
    groups: Array | None,
    column_types: Any,
    options: Options,
) -> tuple[Schema, Examples]:
    """Merge first and infer types afterwards, so that a weight acts exactly like repeats."""
    schema = declared_schema(table, column_types)
    if isinstance(options.kernel, Precomputed):
        return replace(schema, names=None), _of_matrix(table, y, weights, groups)
    dosages = schema.columns("dosage").tolist()
    examples = merge_examples(schema.encode(table), y, weights, groups, dosages)
    schema.check_ranges(examples.table, schema.columns("bit", "count"))
    if options.kernel is not None:
        return schema, examples
    schema = replace(schema, kinds=infer_kinds(examples.table, schema.kinds))
    return schema, replace(examples, table=schema.encode(examples.table))


def _of_matrix(table: Table, y: Array, weights: Array, groups: Array | None) -> Examples:
    """A precomputed matrix keeps the rows and the columns of the distinct examples."""
    matrix: Any = table.matrix("A precomputed kernel")
    if len(table) != table.width:
        raise ValueError(
            f"A precomputed kernel matrix must be square at fit, not {table.numbers.shape}."
        )
    probe = matrix[:256][:, :256].astype(float)
    if abs(probe - probe.T).max() > 1e-5 * abs(probe).max():
        raise ValueError("A precomputed kernel matrix must be symmetric at fit.")
    examples = merge_examples(table, y, weights, groups)
    return replace(examples, table=Table(examples.table.numbers).select(examples.origins.tolist()))
