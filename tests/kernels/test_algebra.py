import gc
import weakref
from dataclasses import dataclass

import catalogue
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import assert_close, assert_psd, bits

from eukern import kernels as K
from eukern.data.conversion import as_table
from eukern.kernels.value import walk
from eukern.pairs.bits import Bits
from eukern.runtime.memory import using_memory

ON_REALS = [K.Gaussian(sigma=2), K.Linear(), K.Cosine(), K.Matern(), K.Constant(0.5)]
ON_BITS = [*ON_REALS, K.Tanimoto(), K.MinMax(), K.Laplacian(), K.JohnsonKernel((1,), (2,))]
OTHERS = [K.Laplacian(), K.Custom(catalogue.inner_products), K.OnColumns(K.Gaussian(), [0, 1])]


def random_expression(rng, leaves, X, depth):
    """A kernel, and its matrix on X by the same arithmetic on the leaves' matrices."""
    if depth == 0:
        kernel = leaves[rng.integers(len(leaves))]
        return kernel, kernel(X)
    k, A = random_expression(rng, leaves, X, depth - 1)
    other, B = random_expression(rng, leaves, X, rng.integers(depth))
    c, root = rng.uniform(0.1, 2), np.sqrt(A.diagonal())
    return [
        (k + other, A + B),
        (k * other, A * B),
        (c * k + 1, c * A + 1),
        (k**2, A**2),
        ((k / A.max()).exp(), np.exp(A / A.max())),
        (K.PowerSeries(k, [c, 0, 0.5]), c + 0.5 * A**2),
        (k.normalized(), A / root / root[:, None]),
    ][rng.integers(7)]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("euclidean", [True, False])
def test_random_expressions_are_psd_and_equal_their_arithmetic(seed, binary, euclidean):
    rng = np.random.default_rng(seed)
    X = bits(rng, 25, 40) if binary else rng.normal(size=(25, 3))
    leaves = (ON_BITS if binary else ON_REALS) + ([] if euclidean else OTHERS)
    kernel, expected = random_expression(rng, leaves, X, 3)
    assert_close(kernel(X), expected)
    assert_close(kernel.diag(X), expected.diagonal())
    assert_psd(kernel(X))
    with using_memory(1):  # by tiles
        assert_close(kernel(X[:9], X), expected[:9])
    rows, coef = kernel.prepare(as_table(X)), rng.normal(size=25)
    assert_close(kernel.matmul(rows[:7], rows, coef), expected[:7] @ coef)
    if binary and euclidean:
        assert isinstance(rows, Bits)


def test_an_expression_on_bits_is_tabulated_once(rng):
    asked = []

    def g(p, q, t):
        asked.append(np.size(t))
        return t

    inner = K.Euclidean(g)
    kernel = ((2 * inner + K.MinMax()) ** 2 * K.Laplacian()).normalized().exp()
    X = bits(rng, 600)
    kernel(X)
    assert 0 < sum(asked) < len(X) ** 2 / 50
    asked.clear()
    kernel(X[:300], X)
    assert not asked


def test_the_euclidean_terms_of_a_mixed_sum_share_their_rows(rng):
    kernel = K.Tanimoto() + K.Custom(catalogue.inner_products) + K.Dice()
    assert [type(rows) for rows in kernel.prepare(as_table(bits(rng, 5))).parts].count(Bits) == 1


def test_a_dropped_expression_is_freed_at_once(rng):
    kernel = (K.Tanimoto() + K.Dice()).normalized()
    kernel(bits(rng, 5))
    gc.disable()
    try:
        formula = weakref.ref(kernel._formula)
        del kernel
        assert formula() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda k: -2 * k, r"k\(x, x\) negative"),
        (lambda k: k / -2, r"k\(x, x\) negative"),
        (lambda k: k + -1, r"k\(x, x\) negative"),
        (lambda k: k * np.nan, "finite"),
        (lambda k: -k, "negative of a kernel"),
        (lambda k: k - k, "difference is not in general positive semidefinite"),
        (lambda k: 1 - k, "difference"),
        (lambda k: k / k, "quotient"),
        (lambda k: 1 / k, "reciprocal"),
        (lambda k: k**0.5, "Other powers"),
        (lambda k: k**-1, "Other powers"),
        (lambda k: K.PowerSeries(k, [1, -1]), "With a negative one"),
        (lambda k: K.Sum([]), "at least one"),
    ],
)
def test_what_would_not_be_a_kernel_is_refused_with_the_reason(make, reason):
    with pytest.raises(ValueError, match=reason):
        make(K.Gaussian())


def test_numbers_and_sums_behave_as_in_arithmetic():
    a, b, c = K.Linear(), K.Gaussian(), K.Cosine()
    assert sum([a, b, c]) == a + (b + c) == K.Sum([a, b, c])
    assert np.float32(2) * (a * 3) == K.Scaled(a, 6)
    assert (a**0)([[0.0], [2.0]]).tolist() == [[1, 1], [1, 1]]
    assert repr(2 * (a + b) ** 2 * (c + 1)) == (
        "(2 * (Linear() + Gaussian()) ** 2) * (Cosine() + Constant(1))"
    )
    with pytest.raises(TypeError):
        a * "2"
    with pytest.raises(TypeError, match=r"Call it to make one: Linear\(\)"):
        K.Sum([K.Linear])


def test_constants_take_any_rows():
    for X in (["a", "b"], [[np.nan], [1.5]], [[0], [1]]):
        assert (2 * K.Constant(3) + 1)(X).tolist() == [[7, 7], [7, 7]]


def test_normalising_survives_extreme_scales_and_refuses_a_negative_diagonal():
    X = np.array([[3.0, 4.0], [4.0, 3.0]])
    for scale in (1e-120, 1e120):
        assert_close(K.Linear().normalized()(scale * X), [[1, 0.96], [0.96, 1]])
    with pytest.raises(ValueError, match="is not a kernel"):
        K.Custom(lambda X, Y: -X @ Y.T).normalized()(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_set_of_columns_has_its_own_kernel(frame, rng):
    flags, size = bits(rng, 6, 2), rng.normal(size=6)
    names = ["a", "bb", "", "dddd", "e", "ff"]
    X = frame({"u": flags[:, 0], "size": size, "name": names, "v": flags[:, 1]})
    lengths = K.FeatureMap(lambda texts: [len(text) for text in texts])
    kernel = K.OnColumns(K.Tanimoto(), ["u", "v"]) * K.OnColumns(K.Gaussian(), 1)
    kernel += K.OnColumns(lengths, "name")
    f = [1, 2, 0, 4, 1, 2]
    assert_close(kernel(X), K.Tanimoto()(flags) * K.Gaussian()(size[:, None]) + np.outer(f, f))
    with pytest.raises(ValueError, match="no column 'w'"):
        K.OnColumns(K.Linear(), "w")(X)


def test_an_array_takes_the_column_names_of_the_other_side():
    frame, array = pd.DataFrame({"a": [2], "b": [3]}), [[5, 7]]
    kernel = K.OnColumns(K.Linear(), "b")
    assert kernel(frame, array) == kernel(array, frame) == 21


def test_columns_may_be_a_mask_or_a_range():
    assert K.OnColumns(K.Linear(), [False, True, True]) == K.OnColumns(K.Linear(), range(1, 3))
    for bad in ([], [1.5], slice(2), None):
        with pytest.raises(ValueError, match="OnColumns"):
            K.OnColumns(K.Linear(), bad)


def test_composition_maps_the_rows_first(rng):
    X = rng.normal(size=(6, 3))
    assert_close(K.Composed(K.Gaussian(), np.sin)(X), K.Gaussian()(np.sin(X)))
    assert_close(K.FeatureMap(np.sin)(X), np.sin(X) @ np.sin(X).T)
    with pytest.raises(ValueError, match="turned 6 rows into 3"):
        K.FeatureMap(lambda X: X.sum(axis=0))(X)
    with pytest.raises(ValueError, match="did not return usable rows"):
        K.FeatureMap(np.sum)(X)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda X, Y: Y @ X.T, r"shape \(3, 2\) where \(2, 3\)"),
        (lambda X, Y: 1.0, "pairwise=True"),
        (np.dot, "pairwise=True"),
        (lambda X, Y: X @ Y.T * np.nan, "NaN or infinity"),
        (lambda X, Y: X @ Y.T * 1j, "real numbers"),
        (lambda X, Y: None, "real numbers"),
    ],
)
def test_what_a_users_function_returns_is_checked(function, cause):
    with pytest.raises(ValueError, match=cause):
        K.Custom(function)(np.ones((2, 4)), np.ones((3, 4)))


def test_parameters_are_read_and_replaced_at_any_depth():
    kernel = 0.5 * K.Tanimoto() + K.Gaussian(sigma=3) ** 2
    assert kernel.get_params()["parts__1__kernel__sigma"] == 3
    changed = kernel.replace(parts__1__kernel__sigma=4, parts__1__exponent=3, parts__0=K.Dice())
    assert changed == K.Dice() + K.Gaussian(sigma=4) ** 3 != kernel
    assert [type(k) for k in walk(changed)] == [K.Sum, K.Dice, K.Power, K.Gaussian]
    for name in ("sigma", "parts__2__sigma", "parts__x"):
        with pytest.raises(ValueError, match=f"no parameter '{name}'"):
            kernel.replace(**{name: 1})
    with pytest.raises(ValueError, match="sigma of Gaussian"):
        kernel.replace(parts__1__kernel__sigma=-1)


def test_a_users_class_with_an_array_field_compares_and_hashes():
    @dataclass(frozen=True)
    class Weighted(K.Kernel):
        weights: np.ndarray

        def prepare(self, table):
            return table.matrix(self) * self.weights

        def block(self, a, b):
            return a @ b.T

    one, same, other = (Weighted(np.array(w)) for w in ([1.0, 2.0], [1.0, 2.0], [1.0, 3.0]))
    assert one == same != other
    assert len({one, same, other}) == 2
    assert repr(one + 1) == "Weighted(weights=[1, 2]) + Constant(1)"
    assert (one + 1)([[1, 1]])[0, 0] == 6


@pytest.mark.parametrize("shape", [(2200,), (2200, 2)])
def test_the_product_with_a_symmetric_matrix_evaluates_about_half_of_it(shape, rng):
    pairs = []

    def counted(X, Y):
        pairs.append(len(X) * len(Y))
        return X @ Y.T

    kernel, X, coef = 2 * K.Custom(counted), rng.normal(size=(2200, 2)), rng.normal(size=shape)
    rows = kernel.prepare(as_table(X))
    assert_close(kernel.matmul(rows, rows, coef), 2 * X @ (X.T @ coef))
    assert sum(pairs) < 0.55 * len(X) ** 2


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="3,000,000 by 3,000,000"):
        K.Linear()(np.zeros((3_000_000, 1), dtype=bool))
