import numpy as np
import pytest

from eukern.pairs.agreement import cost_by_agreement, matmul_by_agreement


@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize(("columns", "levels", "spread"), [(0, 2, 1), (3, 4, 1), (6, 9, 10**8)])
def test_the_product_is_that_of_the_whole_matrix(columns, levels, spread, targets, rng):
    a, b = (spread * rng.integers(-1, levels, (columns, n), dtype=np.int32) for n in (50, 70))
    decays, amplitudes = rng.random((2, columns)), rng.random(2)
    equal = a.T[:, None] == b.T
    K = sum(w * np.where(equal, 1, d).prod(axis=2) for w, d in zip(amplitudes, decays, strict=True))
    coef = rng.normal(size=(70, *targets))
    np.testing.assert_allclose(matmul_by_agreement(a, b, decays, amplitudes, coef), K @ coef)


def test_it_pays_only_for_few_columns_and_many_rows():
    assert cost_by_agreement(4, 10**5, 10**5) < 0.01
    assert cost_by_agreement(4, 100, 100) > 10
    assert cost_by_agreement(42, 10**6, 10**6) == cost_by_agreement(4, 0, 10) == np.inf
