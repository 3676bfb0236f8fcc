"""What the regressor and the classifier share."""

import numbers
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eukern.data.conversion import as_table
from eukern.data.partitions import Partitions
from eukern.data.table import Table
from eukern.data.targets import checked_groups
from eukern.encoding.coordinates import CoordinateEncoder
from eukern.estimators.attributes import FittedAttributes
from eukern.estimators.distributed import train_on_workers
from eukern.estimators.intake import take_in
from eukern.estimators.lazy import by_partition
from eukern.estimators.model import FittedModel
from eukern.estimators.online import continue_model, empty_model
from eukern.estimators.options import Options, checked_options
from eukern.estimators.training import train
from eukern.kernels.base import Rows
from eukern.kernels.encoded import Encoded
from eukern.kernels.johnson import JohnsonKernel
from eukern.kernels.universal import LayerUniversal
from eukern.kernels.value import Value, walk
from eukern.runtime.arrays import Array
from eukern.runtime.memory import using_memory
from eukern.runtime.progress import showing_progress
from eukern.runtime.threads import using_threads


class KernelEstimator(FittedAttributes, BaseEstimator):
    """Parameters, and after a fit one `FittedModel`, which a failed fit leaves as it was."""

    kernel: Any
    column_types: Any
    n_jobs: int | None
    max_memory: float | str | None
    verbose: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        automatic = isinstance(self.kernel, str) and self.kernel == "auto"
        tags.input_tags.sparse = True
        tags.input_tags.string = tags.input_tags.allow_nan = automatic
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def _fitted(self) -> FittedModel:
        check_is_fitted(self)
        return self._model

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``kernel__sigma=2`` replaces the kernel by one with that argument."""
        inner = {
            n.removeprefix("kernel__"): v for n, v in params.items() if n.startswith("kernel__")
        }
        super().set_params(**{n: v for n, v in params.items() if not n.startswith("kernel__")})
        if inner:
            if not isinstance(self.kernel, Value):
                raise ValueError(f"kernel={self.kernel!r} has no parameter {next(iter(inner))!r}.")
            self.kernel = self.kernel.replace(**inner)
        return self

    @contextmanager
    def _working(self) -> Iterator[None]:
        with using_threads(self.n_jobs), using_memory(self.max_memory):
            yield

    def _options(self) -> Options:
        return checked_options(self.get_params(deep=False), classify=is_classifier(self))

    def _train(
        self, table: Table | Partitions, y: Array, weights: Array, groups: Any,
        classes: Array | None = None,
    ) -> FittedModel:  # fmt: skip
        options, codes = self._options(), checked_groups(groups, len(table))
        with self._working(), showing_progress(bool(self.verbose)):
            if isinstance(table, Partitions):
                return train_on_workers(
                    table, y, weights, codes, classes, self.column_types, options
                )
            schema, examples = take_in(table, y, weights, codes, self.column_types, options)
            return replace(train(schema, examples, classes, options), rows_met=len(table))

    def _continue(
        self, table: Table, y: Array, weights: Array, classes: Array | None = None
    ) -> FittedModel:
        options = self._options()
        if self.__sklearn_is_fitted__():
            model, table = self._fitted, self._table(table)
        else:
            model = empty_model(table, y, classes, self.column_types, options)
        with self._working():
            return continue_model(model, table, y, weights, options)

    def _keep(self, model: FittedModel) -> Self:
        self._model = model
        self.metadata_: dict[str, Any] = {}
        return self

    def _table(self, X: Any) -> Table:
        """X as a table that is as wide as the schema, or has names to match."""
        model, schema = self._fitted, self._fitted.schema
        table = as_table(X, used=schema.aligned)
        if table.width == schema.width or (table.names and schema.names):
            return table
        if len(table.texts) == table.width and isinstance(_first_cell(model), tuple):
            # Token sequences that happen to be of one length arrive as columns.
            return Table(table.numbers[:, :1], {0: table.sequences(self)})
        raise ValueError(
            f"X has {table.width} features, but {type(self).__name__} is expecting {schema.width} "
            "features as input."
        )

    def _rows(self, X: Any) -> Rows:
        model = self._fitted
        rows = model.prepare(self._table(X))
        kernel = model.kernel.kernel if isinstance(model.kernel, Encoded) else model.kernel
        unseen = 0
        if isinstance(kernel, JohnsonKernel):
            unseen = int(kernel.unseen_layers(rows).sum())
        elif isinstance(kernel, LayerUniversal):
            unseen = int(np.sum(~np.isin(rows.weights, model.rows.weights)))
        if unseen:
            warnings.warn(
                f"{unseen:,} of {len(rows):,} rows lie on a layer (a number of ones) that was not "
                "seen in training. The kernel is zero there, so only the intercept predicts them.",
                stacklevel=4,
            )
        return rows

    @by_partition
    def neighbors(self, X: Any, n_neighbors: int = 5) -> tuple[Array, Array]:
        """The most similar training rows, by 2 k(x, y) / (k(x, x) + k(y, y)).

        Parameters
        ----------
        X
            Rows like those given to `fit`.
        n_neighbors
            How many to give for each row, if there are that many distinct training rows.

        Returns
        -------
        positions, similarities : arrays of shape (rows, n_neighbors)
            Positions in the X of `fit`, the most similar first. Equal rows have similarity 1.
        """
        if not isinstance(n_neighbors, numbers.Integral) or n_neighbors < 1:
            raise ValueError(f"n_neighbors must be a positive integer, not {n_neighbors!r}.")
        model = self._fitted
        with self._working():
            count = min(n_neighbors, len(model.examples))
            found, similarities = model.neighbourhood.nearest(self._rows(X), count)
        return model.examples.origins[found], similarities

    @by_partition
    def out_of_domain(self, X: Any) -> Array:
        """Whether each row lies outside the training data, so that its prediction is a guess.

        It does if it has an unseen category, a number beyond its column's range by a tenth of
        that range, or a nearest training row that is less similar than 98% of the training rows
        find theirs.

        Parameters
        ----------
        X
            Rows like those given to `fit`.
        """
        return self._nearest_and_outside(X)[2]

    def _nearest_and_outside(self, X: Any) -> tuple[Array, Array, Array]:
        """`neighbors(X, 1)` and `out_of_domain(X)`, from one search."""
        model, table = self._fitted, self._table(X)
        positions, similarities = self.neighbors(table, 1)
        with self._working():
            outside = similarities[:, 0] < model.neighbourhood.threshold
        for part in walk(model.kernel):
            if isinstance(part, Encoded) and isinstance(part.encoder, CoordinateEncoder):
                outside |= part.encoder.unfamiliar(model.schema.encode(table))
        return positions, similarities, outside

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `eukern.load` reads. It holds no code.

        Parameters
        ----------
        path
            Where to write. A file that is there is replaced only once the new one is whole.
        """
        from eukern.estimators.persistence import save_model  # it imports the estimators

        save_model(self, path)


def _first_cell(model: FittedModel) -> Any:
    table = model.examples.table
    return table.texts[0][0] if table.width == 1 and table.texts else None
