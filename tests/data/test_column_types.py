import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from eukern.data.column_types import KINDS, column_ranges, infer_kinds
from eukern.data.conversion import as_table

DECIMALS = [f"{value / 7:.3f}" for value in range(40)]


def kinds(X):
    table = as_table(X)
    return [KINDS[kind] for kind in infer_kinds(table, np.full(table.width, -1))]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([0, 1, None], "bit"),
        ([0, None], "bit"),
        ([None, None], "ignore"),
        ([0, 1, 2], "number"),
        ([-1.7e308, 1.7e308], "number"),
        (["1.5", "", "2"], "number"),
        ([*DECIMALS, "N/A", " "], "number"),
        (["1", "2", "NA"], "category"),
        (["01", "02"], "category"),
        (["2024-01-31", "2024-02-01T10:00"], "date"),
    ],
)
def test_the_kind_of_one_column_among_others(cells, kind):
    assert kinds(pd.DataFrame({"a": cells, "b": 0.5}))[0] == kind


def test_a_lone_column_of_digits_is_text_but_one_of_decimals_is_not():
    assert kinds(["1101", "1000"]) == ["text"]
    assert kinds(DECIMALS) == ["number"]


def test_stray_text_among_numbers_is_named():
    with pytest.warns(UserWarning, match="column 'a' is not read as numbers.*'<0.1'"):
        assert kinds(pd.DataFrame({"a": [*DECIMALS, "<0.1"] * 2, "b": 0.5}))[0] == "category"


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_kinds_of_wide_matrices(rng, layout):
    shape = (60, 400)
    gaps = np.where(rng.random(shape) < 0.02, np.nan, 0)
    counts = rng.poisson(3, shape) * (rng.random(shape) < 0.1)
    for X, kind in [
        (counts > 0, "bit"),
        (counts, "count"),
        (counts + gaps, "count"),
        (rng.binomial(2, 0.4, shape) + gaps, "dosage"),
        (rng.normal(size=shape), "number"),
    ]:
        assert set(kinds(layout(X))) == {kind}


def test_the_empty_columns_of_sparse_reals_are_numbers_too(rng):
    X = sparse.random_array((40, 5000), density=0.002, rng=rng, format="csr")
    assert set(kinds(X)) == {"number"}
    X.data[0] = 1.0  # the TF-IDF of a document of one word
    assert set(kinds(X)) == {"number"}


def test_sparse_and_dense_ranges_agree(rng):
    X = rng.choice([0, 0, 1, -2, 0.5, np.nan], (3, 200))
    dense, other = (column_ranges(as_table(form)) for form in (X, sparse.csr_array(X)))
    np.testing.assert_equal(vars(other), vars(dense))
