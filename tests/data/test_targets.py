import numpy as np
import pandas as pd
import pytest

from eukern.data.targets import checked_groups, checked_labels, checked_targets, checked_weights


@pytest.mark.parametrize(
    ("check", "values", "message"),
    [
        (checked_targets, np.ma.array([1.0, 2, 3], mask=[0, 1, 0]), "NaN, first in row 1"),
        (checked_targets, pd.Series([1, None, 3], dtype="Int64"), "NaN, first in row 1"),
        (checked_targets, pd.to_datetime(["2024-01-01", None, "2024-01-02"]), "not times"),
        (checked_targets, [1, 2, 1e300], r"size 1e\+300"),
        (checked_targets, [[1, 0], [2, 1e-200], [3, 0]], "size 1e-200"),
        (checked_labels, ["a", np.nan, "b"], "NaN or None, first in row 1"),
        (checked_labels, ["a", 1, "b"], "mix text and numbers"),
        (checked_labels, np.ma.array([0, 1, 1], mask=[0, 0, 1]), "first in row 2"),
        (checked_weights, [1, -1, 1], "Negative values"),
        (checked_groups, ["a", np.nan, "b"], "missing value, first in row 1"),
    ],
)
def test_bad_values_are_refused_with_the_cause(check, values, message):
    with pytest.raises(ValueError, match=message):
        check(values, 3)


def test_good_values_pass_unchanged():
    assert checked_targets(np.ma.array([0, 1e-200, 3]), 3).tolist() == [0, 1e-200, 3]
    assert checked_labels(["nan", "a", "a"], 3).tolist() == ["nan", "a", "a"]
    first, second, third = checked_groups(["a", 1, "a"], 3)
    assert first == third != second
