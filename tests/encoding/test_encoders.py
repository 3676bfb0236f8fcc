import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from eukern.data.conversion import as_table
from eukern.encoding.coordinates import CoordinateEncoder
from eukern.encoding.schema import declared_schema
from eukern.encoding.vectors import SetEncoder, VectorEncoder


def dense(table):
    return table.numbers.toarray() if table.is_sparse else table.numbers


def test_thermometer_codes_overlap_by_the_lesser_count(rng):
    counts = rng.poisson(1.5, (20, 9))
    table = as_table(counts)
    bits = dense(SetEncoder.for_counts(table, np.arange(9)).encode(table)).astype(int)
    np.testing.assert_array_equal(bits @ bits.T, np.minimum(counts[:, None], counts).sum(axis=2))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardise", [True, False])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_vectors_lie_2_apart_in_square_at_any_size(rng, layout, standardise, size):
    X = rng.normal(3, [1, 2, 30], (50, 3)) * size
    table = as_table(layout(np.c_[X, np.zeros(50)]))
    encoder = VectorEncoder.fitted_to(table, np.arange(4), standardise=standardise)
    assert pdist(dense(encoder.encode(table)), "sqeuclidean").mean() == pytest.approx(2 * 50 / 49)


def test_coordinates_are_codes_flags_ranks_and_scores():
    table = as_table(pd.DataFrame({"c": ["a", "b", "a"], "x": [1, np.nan, 3], "same": 7}))
    schema = declared_schema(table, {"c": "category"})
    encoder = CoordinateEncoder.fitted_to(table, schema, np.arange(3))
    assert encoder.labels(table) == ("column 'c'", "column 'x' is missing", "column 'x'")
    codes, *others = encoder.encode(table).numbers.T
    assert codes[0] == codes[2] != codes[1]
    np.testing.assert_allclose(others, [[0, 1, 0], [0.25, 0.5, 0.75], [-1, 0, 1]], atol=1e-12)


def test_an_unknown_ordered_level_is_unfamiliar_but_a_missing_one_is_not():
    table = as_table(["low", "high"])
    schema = declared_schema(table, {0: ["low", "high"]})
    encoder = CoordinateEncoder.fitted_to(table, schema, np.arange(1))
    assert encoder.unfamiliar(as_table(["low", None, "huge"])).tolist() == [False, False, True]
