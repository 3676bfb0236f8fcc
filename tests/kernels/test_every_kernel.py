"""What must hold of every kernel, on the inputs that commonly break kernel libraries."""

import copy
import pickle

import catalogue
import numpy as np
import pandas as pd
import pytest
from catalogue import BITS, EVERY, NUMERIC, STRINGS, assert_close, assert_psd, rows_for
from scipy import sparse
from sklearn.base import clone

from eukern import kernels
from eukern.data.conversion import as_table
from eukern.kernels.value import walk


def each(examples):
    return pytest.mark.parametrize("kernel", examples, ids=repr)


def test_the_catalogue_has_every_public_kernel():
    public = [getattr(kernels, name) for name in kernels.__all__]
    classes = {c for c in public if isinstance(c, type) and issubclass(c, kernels.Kernel)}
    covered = {type(inner) for kernel in EVERY for inner in walk(kernel)}
    assert classes - catalogue.ABSTRACT <= covered


@each(NUMERIC)
def test_no_dtype_or_format_changes_an_overlap_of_300(kernel):
    X = np.zeros((3, 700))
    X[0, :400] = X[1, 100:450] = X[2, 1::9] = 1
    assert X[0] @ X[1] == 300
    expected = kernel(X)
    for dtype in (bool, np.int8, np.uint8, np.float32):
        for form in (np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix):
            assert_close(kernel(form(X.astype(dtype))), expected)


@each(EVERY)
def test_empty_and_full_rows_give_a_finite_psd_matrix(kernel, rng):
    if kernel in STRINGS:
        samples = [["", "", "a", "b", "ab", *catalogue.strings(rng, 8)]]
    else:
        extremes = np.repeat([[0], [0], [1], [1]], 12, axis=1)
        samples = [np.vstack([extremes, X]) for X in (rows_for(kernel, rng, 20), np.eye(12))]
    for X in samples:
        matrix = kernel(X)
        assert matrix.dtype == np.float64
        assert_psd(matrix)
        assert_close(kernel.diag(X), matrix.diagonal())
        assert kernels.check_psd(kernel, X)


@each(EVERY)
def test_a_pair_has_one_value_alone_or_anywhere_in_a_batch(kernel, rng):
    X = rows_for(kernel, rng, 140)
    if kernel not in STRINGS:
        X[:3] = catalogue.bits(rng, 3)  # alone, these take the path for bits
        X[3] = 0
    X[-1] = X[5]
    matrix, order = kernel(X), rng.permutation(len(X))
    assert_close(kernel(X[order], X[::-1]), matrix[order][:, ::-1])
    assert_close(kernel(X[:3], X), matrix[:3])
    assert_close(kernel(X, X[:3]), matrix[:, :3])
    pairs = [(0, 1), (1, 1), (2, 9), (9, 2), (3, 3), (3, 7), (5, 139), (131, 6)]
    alone = [kernel(X[[i]], X[[j]])[0, 0] for i, j in pairs]
    assert_close([*alone, matrix.max()], [*(matrix[pair] for pair in pairs), matrix.max()])


@each(EVERY)
def test_prepared_rows_slice_pickle_and_multiply(kernel, rng):
    X = rows_for(kernel, rng, 20)
    matrix, chosen, coef = kernel(X), np.array([7, 2, 2, 11]), rng.normal(size=(20, 3))
    rows = pickle.loads(pickle.dumps(kernel.prepare(as_table(X))))
    assert_close(kernel.block(rows[chosen], rows[3:9]), matrix[chosen, 3:9])
    assert_close(kernel.matmul(rows[chosen], rows, coef), matrix[chosen] @ coef)
    assert_close(kernel.matmul(rows, rows, coef[:, 0]), matrix @ coef[:, 0])
    assert kernel.block(rows[:0], rows).shape == (0, 20)
    kernel.block(rows, rows).fill(np.nan)  # the caller owns what it is given
    assert_close(kernel.block(rows, rows), matrix)


@each(EVERY)
def test_no_rows_give_an_empty_matrix(kernel, rng):
    X = rows_for(kernel, rng, 3)
    assert kernel(X[:0], X).shape == (0, 3)
    assert kernel(X, X[:0]).shape == (3, 0)
    assert kernel.diag(X[:0]).shape == (0,)


@each(EVERY)
def test_the_rows_are_left_as_they_were(kernel, rng):
    X = rows_for(kernel, rng, 6)
    X.flags.writeable = False
    before = X.copy()
    kernel(X), kernel.diag(X)
    np.testing.assert_array_equal(X, before)


@each(STRINGS)
def test_characters_are_compared_and_not_bytes(kernel):
    assert_close(kernel(["ééé", "èèè", "éè😀"]), kernel(["aaa", "bbb", "abc"]))


@each(STRINGS)
def test_tokens_are_compared_as_characters_are(kernel):
    tokens = [["the", "cat", "sat"], ["the", "cats", "sat", "the"]]
    assert_close(kernel(tokens), kernel(["abc", "adca"]))
    assert_close(kernel(tokens[:1], tokens[1:]), kernel(["abc"], ["adca"]))


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.Subsequence(decay=1, normalize=False),
        kernels.GapWeighted(5, decay=1, normalize=False),
        kernels.Spectrum(5, normalize=False),
    ],
    ids=repr,
)
def test_a_long_string_has_a_normalised_value_of_exactly_one(kernel):
    assert kernel.normalized()(["a" * 1000], ["a" * 1000])[0, 0] == 1


@each(BITS)
def test_counts_are_refused_with_the_name_of_the_count_kernel(kernel):
    with pytest.raises(ValueError, match="MinMax"):
        kernel([[1, 2], [2, 1]])
    with pytest.raises(ValueError, match="MinMax"):
        kernel([[1, 0]], sparse.csr_array([[2, 1]]))


@each([k for k in NUMERIC if not isinstance(k, (kernels.Constant, kernels.Custom))])
@pytest.mark.parametrize(("bad", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite_are_refused(kernel, bad, cause):
    with pytest.raises(ValueError, match=cause):
        kernel([[bad, 1, 0], [0, 1, 1]])


@each(NUMERIC)
def test_rows_of_another_width_are_refused(kernel):
    with pytest.raises(ValueError, match="Y has 4 columns, but X has 3"):
        kernel(np.eye(3), np.eye(4))


@each(NUMERIC)
def test_columns_of_frames_are_matched_by_name(kernel, rng):
    X = pd.DataFrame(rows_for(kernel, rng, 5), columns=list("abcdefghijkl"))
    assert_close(kernel(X, X[X.columns[::-1]].assign(note="text")), kernel(X.to_numpy()))
    with pytest.raises(ValueError, match="Y lacks these columns of X: 'a'"):
        kernel(X, X.drop(columns="a"))


@each(EVERY)
def test_copies_are_equal_and_give_the_same_values(kernel, rng):
    X = rows_for(kernel, rng, 5)
    matrix = kernel(X)
    copies = [clone(kernel), copy.deepcopy(kernel), pickle.loads(pickle.dumps(kernel))]
    for other in (*copies, kernel.replace()):
        assert other is not kernel
        assert other == kernel
        assert hash(other) == hash(kernel)
        assert_close(other(X), matrix)
    assert EVERY.count(kernel) == 1


@each(EVERY)
def test_a_kernel_prints_as_the_code_that_makes_it(kernel):
    assert eval(repr(kernel), vars(catalogue) | vars(kernels)) == kernel
