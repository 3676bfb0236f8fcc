import numpy as np
import pandas as pd
import pytest

from eukern.data.conversion import as_table
from eukern.encoding.schema import declared_schema


def table_of(**columns):
    return as_table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("bit", ["True", "false", "1", None], [1, 0, 1, np.nan]),
        ("number", ["1e3", " 2 ", "N/A", ""], [1000, 2, np.nan, np.nan]),
        ("date", ["1970-01-02", "NaT"], [86400, np.nan]),
    ],
)
def test_text_is_read_as_its_kind(kind, cells, values):
    table = table_of(a=cells)
    np.testing.assert_array_equal(declared_schema(table, kind).encode(table).column(0), values)


def test_columns_are_matched_by_name_and_ignored_ones_may_be_absent():
    schema = declared_schema(table_of(a=[1], id=["x"], b=[2]), {"id": "ignore"})
    assert schema.encode(table_of(b=[4], extra=["y"], a=[3])).numbers.tolist() == [[3, 0, 4]]
    with pytest.raises(ValueError, match=r"lacks columns .* 'b'"):
        schema.encode(table_of(a=[3]))


def test_problems_name_each_bad_row():
    table = table_of(a=["1", "many", "1"], b=[0.5, 1, 3])
    problems = declared_schema(table, {"a": "number", "b": "dosage"}).problems(table)
    assert problems[0] is None
    assert "'many', which is not a number" in problems[1]
    assert "3.0, which is not a dosage" in problems[2]


@pytest.mark.parametrize(
    ("levels", "message"),
    [(["low", "High"], "holds 'high', but its declared levels"), (["low", "high"] * 2, "repeat")],
)
def test_declared_levels_must_list_each_value_once(levels, message):
    with pytest.raises(ValueError, match=message):
        declared_schema(table_of(a=["low", "high", None]), {"a": levels})
