import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from eukern.encoding.embedding import _reversal_error, random_pair_size
from eukern.features import DeterministicPairEmbedding, RandomPairEmbedding


def worst_error(embedding, X):
    first, second = embedding.transform_first(X), embedding.transform(X)
    overlaps = first.astype(np.float32) @ second.astype(np.float32).T
    return np.abs(overlaps / embedding.n_bits_ - X @ X.T).max()


@pytest.mark.parametrize("kind", [RandomPairEmbedding, DeterministicPairEmbedding])
@pytest.mark.parametrize("width", [1, 3])
def test_inner_products_are_kept(kind, width, rng):
    X = np.vstack([np.linspace([0] * width, [1] * width, 201), rng.random((50, width))])
    embedding = kind(0.2).fit(X)
    assert worst_error(embedding, X) <= 0.2
    bits = embedding.transform(X)
    assert bits.shape == (len(X), width * embedding.n_bits_) and np.isin(bits, [0, 1]).all()
    assert np.array_equal(embedding.transform(X[[7]]), bits[[7]])


def test_the_deterministic_error_is_attained_and_half_the_bits_would_not_do():
    X = (np.arange(64)[:, None] + 0.5 + [-1e-9, 1e-9]).reshape(-1, 1) / 64
    embedding = DeterministicPairEmbedding(0.05).fit(X)
    assert embedding.n_bits_ == 64 and _reversal_error(5) > 0.05
    assert worst_error(embedding, X) == pytest.approx(embedding.error_, abs=1e-6)


def test_the_bound_for_long_codes_covers_the_measured_errors():
    assert all(_reversal_error(s) <= (s / 2 + 2) / 2**s for s in range(13))
    assert DeterministicPairEmbedding(1e-4).fit([[0.5]]).error_ <= 1e-4


def test_sizes_for_ten_columns():
    assert random_pair_size(0.01, 1 / 3) == (200, 247_968)
    assert random_pair_size(0.01, 0.05) == (200, 285_910)
    embedding = DeterministicPairEmbedding(0.1).fit(np.zeros((1, 10)))
    assert embedding.n_bits_ == 512 and embedding.error_ == pytest.approx(0.072, abs=5e-4)


def test_what_is_too_large_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"embedding in [\d,]+ bits .* needs [\d,.]+ TB"):
        RandomPairEmbedding(0.001).fit(np.zeros((1, 100)))
    embedding = DeterministicPairEmbedding(1e-4).fit([[0.5]])
    with pytest.raises(MemoryError, match="Embedding 10,000,000 rows"):
        embedding.transform(np.broadcast_to(np.False_, (10**7, 1)))


def test_values_outside_the_unit_cube_are_refused_or_rescaled():
    X = np.array([[0.5, -2.0], [0.5, 6.0]])
    with pytest.raises(ValueError, match="column 1 holds -2"):
        DeterministicPairEmbedding().fit(X)
    embedding = DeterministicPairEmbedding(rescale=True).fit(X)
    shares = embedding.transform([[0.5, 0.0], [0.5, 9.0]]).reshape(2, 2, -1).mean(axis=2)
    assert shares.tolist() == [[0, 0.25], [0, 1]]


@pytest.mark.parametrize("kind", [RandomPairEmbedding, DeterministicPairEmbedding])
def test_scikit_learn_checks(kind):
    check_estimator(kind(2.0, rescale=True), on_skip=None)
