import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eukern import kernels as K


def within_one(X, Y):
    return cdist(X, Y) <= 1


def assert_refuted(kernel, X):
    check = K.check_psd(kernel, X)
    assert not check
    rows, coef = X[check.witness.rows], check.witness.coef
    assert coef @ kernel(rows, rows) @ coef == pytest.approx(check.witness.value)
    assert check.witness.value < 0
    return check


def test_the_indicator_of_distance_at_most_one_is_refuted():
    line = assert_refuted(within_one, np.array([[0], [1], [2]]))
    assert line.least_eigenvalue == pytest.approx(1 - np.sqrt(2))
    cube = assert_refuted(within_one, np.array(list(itertools.product([0, 1], repeat=6))))
    assert cube.least_eigenvalue == pytest.approx(1 - 6)
    assert len(cube.witness.rows) == 3


def test_the_sigmoid_is_refuted_by_a_few_rows(rng):
    check = assert_refuted(lambda X, Y: np.tanh(X @ Y.T / 2 + 1), rng.normal(size=(200, 4)))
    assert len(check.witness.rows) < 10


def test_a_negative_diagonal_needs_one_row():
    check = assert_refuted(lambda X, Y: X @ Y.T - 1, np.array([[3.0], [0.5], [2.0]]))
    assert check.witness.rows.tolist() == [1]


def test_a_fault_among_small_rows_is_not_hidden_by_large_ones():
    def kernel(X, Y):
        return within_one(X, Y) + 1e11 * (X == 9) * (Y == 9).T

    assert assert_refuted(kernel, np.array([[9], [0], [1], [2]])).witness.rows.tolist() == [1, 2, 3]


def test_asymmetry_is_refuted_by_a_pair(rng):
    X = rng.normal(size=(200, 2))
    witness = K.check_psd(lambda X, Y: X @ Y.T + X[:, [0]], X).witness
    assert witness.coef is None
    assert witness.value == pytest.approx(X[witness.rows[0], 0] - X[witness.rows[1], 0])


@pytest.mark.parametrize("kernel", [K.Linear(), K.Gaussian(sigma=1e3), K.Constant(0)], ids=repr)
def test_rounding_in_a_singular_matrix_is_no_refutation(kernel, rng):
    check = K.check_psd(kernel, rng.normal(size=(200, 2)) * 10.0 ** rng.integers(-4, 4, (200, 1)))
    assert check.is_psd
    assert check.witness is None


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no rows"):
        K.check_psd(K.Linear(), np.empty((0, 2)))
    with pytest.raises(ValueError, match="tol"):
        K.check_psd(K.Linear(), [[1]], tol=-1)
