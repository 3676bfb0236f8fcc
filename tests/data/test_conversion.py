import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from eukern.data.conversion import as_table

DAYS = pd.Series(pd.to_datetime(["1970-01-02", None, "1970-01-01"]))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, None, 0], dtype="Int64"),
        pd.Series([1, None, 0], dtype="Float32"),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([True, np.nan, False]),
        pd.Series(pd.arrays.SparseArray([1, np.nan, 0], fill_value=0)),
        pd.Series(pd.to_timedelta([1, None, 0], "s")),
        pd.Series([datetime.timedelta(seconds=1), None, datetime.timedelta()], dtype=object),
        pl.Series([True, None, False]),
        pl.Series([1, None, 0], dtype=pl.Int128),
        pl.Series([1, None, 0]).cast(pl.Decimal(5, 2)),
    ],
    ids=lambda column: str(column.dtype),
)
def test_numeric_dtypes_give_numbers_and_nan(column):
    table = as_table(column.to_frame())
    assert not table.texts
    np.testing.assert_array_equal(table.column(0), [1, np.nan, 0])


@pytest.mark.parametrize(
    "column", [DAYS, DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), DAYS.dt.date]
)
def test_a_moment_is_the_same_in_any_zone(column):
    table = as_table(column.to_frame())
    assert table.hints == {0: "date"}
    np.testing.assert_array_equal(table.column(0), [86400, np.nan, 0])


def test_categoricals_keep_their_order_or_lack_of_it():
    cells = ["low", None, "high"]
    ordered = pd.Categorical(cells, ["low", "high"], ordered=True)
    table = as_table(pd.DataFrame({"a": ordered, "b": pd.Categorical([1.0, None, 2.0])}))
    assert table.hints == {0: ("low", "high"), 1: "category"}
    assert [table.column(at).tolist() for at in (0, 1)] == [cells, ["1", None, "2"]]


@pytest.mark.parametrize(
    ("columns", "names"),
    [([0, 1], None), (["a", 450], ("a", "450")), ([0.5, 1.5], ("0.5", "1.5"))],
)
def test_all_labels_but_plain_numbering_are_names(columns, names):
    assert as_table(pd.DataFrame(np.eye(2), columns=columns)).names == names


def test_a_structured_array_is_a_table_with_names():
    table = as_table(np.array([(1.5, "x"), (2.5, "y")], dtype=[("dose", "f4"), ("kind", "U1")]))
    assert table.names == ("dose", "kind")
    assert [table.column(at).tolist() for at in (0, 1)] == [[1.5, 2.5], ["x", "y"]]


def test_sparse_input_is_made_canonical_in_a_copy():
    X = sparse.csr_array(([1.0, 0.0, 2.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert as_table(X).numbers.data.tolist() == [3.0]
    assert X.nnz == 3


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pl.LazyFrame({"a": [1]}), "not of type LazyFrame"),
        ({"a": [1]}, "not of type dict"),
        (pd.DataFrame(np.eye(2), columns=[1, "1"]), "more than one column named '1'"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), "more than one column named 'a'"),
        (pd.DataFrame({"a": [1], "b": [np.inf]}), "infinity in column 'b'"),
        ([[1, 2], [3]], "different lengths"),
    ],
)
def test_what_is_no_table_is_refused_with_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        as_table(X)
