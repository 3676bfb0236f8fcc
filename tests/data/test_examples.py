from collections import Counter

import numpy as np
from scipy import sparse

from eukern.data.conversion import as_table
from eukern.data.examples import merge_examples
from eukern.data.hashing import row_keys


def test_merging_agrees_with_counting_in_any_order(rng):
    X, y, weights = rng.integers(0, 3, (200, 2)), rng.integers(0, 2, 200), rng.integers(0, 3, 200)
    expected = Counter(map(tuple, np.repeat(np.c_[X, y], weights, axis=0)))
    listings = []
    for order in (np.arange(200), rng.permutation(200)):
        examples = merge_examples(as_table(X[order]), y[order], weights[order], None)
        rows = map(tuple, np.c_[examples.table.numbers, examples.y])
        listings.append(list(zip(rows, examples.weights, strict=True)))
        np.testing.assert_array_equal(X[order][examples.origins], examples.table.numbers)
    assert listings[0] == listings[1]
    assert dict(listings[0]) == expected


def test_row_keys_depend_on_the_values_alone():
    X = np.array([[1, 0, 2], [2, 0, 1], [1, np.nan, 2], [1, -0.0, 2]])
    keys = row_keys(as_table(X))
    assert keys[0] == keys[3]
    assert len(set(keys)) == 3
    for form in (X.astype(np.float32), sparse.coo_array(X), X.astype(object)):
        np.testing.assert_array_equal(row_keys(as_table(form)), keys)
