import numpy as np
import pytest

from eukern.runtime import linalg


def positive_definite(size, rng, dtype=float):
    features = rng.normal(size=(size, 20))
    return (features @ features.T / 20 + np.eye(size)).astype(dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 2e-3)])
@pytest.mark.parametrize("size", [1, 70, 1100])
def test_factor_solves_and_inverse(size, dtype, tolerance, rng):
    matrix = positive_definite(size, rng, dtype)
    lower, inverse = np.linalg.cholesky(matrix.astype(float)), np.linalg.inv(matrix.astype(float))

    def check(found, expected):
        np.testing.assert_allclose(found, expected, atol=tolerance)

    factor = linalg.cholesky(matrix.copy())
    check(np.tril(factor), lower)
    np.testing.assert_array_equal(np.triu(factor, 1), np.triu(matrix, 1))
    for shape in [(), (2,), (300,)]:
        right = rng.normal(size=(size, *shape))
        check(linalg.cholesky_solve(factor, right), inverse @ right)
    rows = rng.normal(size=(5, size)).astype(dtype)
    check(linalg.solve_rows(factor, rows.copy()) @ lower.T, rows)
    check(linalg.solve_rows(factor, rows.copy(), transpose=True) @ lower, rows)
    check(linalg.inverse_diagonal(factor), inverse.diagonal())
    check(linalg.cholesky_invert(factor), inverse)


@pytest.mark.parametrize("size", [3, 1100])
@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf])
def test_a_matrix_that_is_not_positive_definite_is_refused(size, value):
    matrix = np.eye(size)
    matrix[-1, -1] = value
    with pytest.raises(np.linalg.LinAlgError):
        linalg.cholesky(matrix)


def test_a_layout_that_lapack_would_misread_is_refused():
    with pytest.raises(TypeError, match="contiguous rows"):
        linalg.cholesky(np.eye(8)[::2, ::2])


@pytest.mark.parametrize("columns", [(), (3,), (6,)])
@pytest.mark.parametrize("size", [1, 70, 1100])
def test_the_symmetric_product_reads_only_above_the_diagonal(size, columns, rng):
    matrix, right = positive_definite(size, rng), rng.normal(size=(size, *columns))
    upper = np.where(np.tri(size, dtype=bool), np.nan, matrix)
    found = linalg.symmetric_matmul(upper, matrix.diagonal(), right)
    np.testing.assert_allclose(found, matrix @ right, atol=1e-11)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (40, 600)])
def test_outer_products_go_to_the_lower_triangle(shape, rng):
    rows, matrix = rng.normal(size=shape), np.ones((shape[1], shape[1]))
    linalg.add_outer_products(matrix, rows)
    np.testing.assert_allclose(matrix, 1 + np.tril(rows.T @ rows), atol=1e-12)
