import catalogue
import numpy as np
import pytest
from catalogue import assert_close, bits

from eukern import kernels as K
from eukern.data.conversion import as_table
from eukern.runtime.memory import using_memory

LISTS = {
    "by distance": [K.Gaussian(), K.Laplacian(), K.Constant()],
    "by code": [K.Linear(), K.Cosine() ** 2, K.Gaussian()],
    "some by code": [catalogue.inner_products, K.Cosine(), K.OnColumns(K.Gaussian(), [0, 1])],
}


@pytest.mark.parametrize("kernels", LISTS.values(), ids=LISTS)
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("order", "CF")
def test_a_mixture_and_its_gradient_equal_the_plain_sums(kernels, binary, order, rng):
    X = 1.0 * bits(rng, 30) if binary else rng.normal(size=(30, 4))
    family, weights = K.Mixture(kernels), np.array([0.5, 0.0, 2.0])
    grams, W = [k(X[5:], X[5:]) for k in kernels], np.array(rng.random((25, 25)), order=order)
    evaluate = family.on(family.prepare(as_table(X))[5:])
    evaluate(weights)[0].fill(np.nan)
    gram, pullback = evaluate(weights)
    assert_close(gram, np.tensordot(weights, grams, 1))
    assert_close(pullback(W), [(W * each).sum() for each in grams])
    assert_close(family.at(weights)(X[5:]), gram)


def test_many_kernels_on_bits_need_no_matrix_each(rng):
    family = K.Mixture([K.Tanimoto() ** power for power in range(1, 41)])
    X = bits(rng, 300)
    with using_memory(5 * 8 * 300**2):
        gram, _ = family.on(family.prepare(as_table(X)))(np.ones(40))
        assert_close(gram.diagonal(), np.full(300, 40))
        on_reals = K.Mixture([K.Gaussian(sigma=sigma) for sigma in range(1, 41)])
        with pytest.raises(MemoryError, match="Mixing 40 kernels on 300 rows"):
            on_reals.on(on_reals.prepare(as_table(X / 2)))


def test_labels_are_readable_and_distinct():
    family = K.Mixture([K.Linear(), K.Gaussian(sigma=2), K.Linear()])
    assert family.labels == ("Linear() #1", "Gaussian(sigma=2)", "Linear() #2")


def test_a_list_must_hold_kernels():
    with pytest.raises(ValueError, match="empty"):
        K.Mixture([])
    with pytest.raises(TypeError, match="not 'rbf'"):
        K.Mixture(["rbf"])
