"""What the feature maps share as scikit-learn transformers. Private."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eukern.data.conversion import as_table
from eukern.data.table import Table, objects
from eukern.kernels.base import matched_columns


class TableTransformer(TransformerMixin, BaseEstimator):
    """Takes whatever a kernel takes, and matches columns by name after `fit`."""

    def _training_table(self, X: Any) -> Table:
        table = as_table(X)
        if not len(table) or not table.width:
            what = "feature" if len(table) else "sample"
            raise ValueError(
                f"X has 0 {what}(s) (shape={table.numbers.shape}) while a minimum of 1 is required."
            )
        self.n_features_in_ = table.width
        self.__dict__.pop("feature_names_in_", None)
        if table.names:
            self.feature_names_in_ = objects(table.names)
        self._first_row = table[[0]]  # type: ignore[index]
        return table

    def _new_table(self, X: Any) -> Table:
        check_is_fitted(self)
        table = as_table(X)
        by_name = table.names and self._first_row.names
        if not by_name and not table.texts and table.width != self.n_features_in_:
            raise ValueError(
                f"X has {table.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return matched_columns(table, self._first_row, "X", "the training data")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags
