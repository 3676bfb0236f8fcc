from itertools import product
from math import comb

import cvxpy as cp
import numpy as np
import pytest
from cube_oracles import codes, cube

from eukern.schemes import zonal
from eukern.theory import conjunction_norm, function_norm, least_norm


def test_reference_norms(reference):
    for case in reference["conjunction_norms"]["cases"]:
        for key, eps in [("exact_norm", 0), ("eps_1_6", 1 / 6), ("eps_1_3", 1 / 3)]:
            found = conjunction_norm(case["n"], case["p"], case["v"], eps)
            assert [float(found), found.lower_bound] == pytest.approx([case[key]] * 2, rel=1e-12)
    for case in reference["conjunction_norms"]["mixed"]:
        found = conjunction_norm(case["n"], case["p"], case["v1"], negated=case["v0"])
        assert found.norm == pytest.approx(case["exact_norm"], rel=1e-12)


def test_primal_and_dual_meet_on_every_small_case():
    for n, eps in product([1, 8, 12], [0.1, 0.25, 0.5, 0.9]):
        for p in range(n + 1):
            for literals in range(p + 1):
                found = conjunction_norm(n, p, literals, eps)
                assert found.lower_bound == pytest.approx(found.norm, rel=1e-14)
                errors = found.approximation - (found.satisfied == literals)
                assert np.abs(errors).max() <= eps + 1e-15


@pytest.mark.parametrize(
    ("p", "literals", "negated", "eps"),
    [(4, 2, 0, 0), (5, 3, 0, 0.2), (3, 0, 2, 0.1), (4, 1, 2, 0), (2, 2, 5, 0), (6, 3, 1, 0)],
)
def test_the_approximation_has_that_norm_in_the_best_kernel(p, literals, negated, eps):
    found, X = conjunction_norm(8, p, literals, eps, negated=negated), cube(8, p)
    satisfied = X[:, :literals].sum(axis=1) + (1 - X[:, literals : literals + negated]).sum(axis=1)
    assert np.array_equal(np.unique(satisfied), found.satisfied)
    values = found.approximation[np.searchsorted(found.satisfied, satisfied)]
    assert function_norm(values, found.kernel, 8, layer=p) == pytest.approx(found.norm)
    assert least_norm(values, 8, layer=p)[0] == pytest.approx(found.norm)
    assert found.kernel.diag(X) == pytest.approx(1)


def test_the_unreduced_programme_agrees_and_the_distribution_is_hard():
    n, p, v, eps = 7, 4, 2, 1 / 6
    found, X = conjunction_norm(n, p, v, eps), cube(n, p)
    satisfied, f = X[:, :v].sum(axis=1), cp.Variable(len(X))
    sizes = [1, 6, 14, 14]
    parts = [m / len(X) * zonal(n, *codes(X), j) @ f for j, m in enumerate(sizes)]
    norm = sum(np.sqrt(m / len(X)) * cp.norm(part) for m, part in zip(sizes, parts, strict=True))
    errors = cp.abs(f - (satisfied == v).astype(float))
    least = cp.Problem(cp.Minimize(norm), [errors <= eps]).solve(cp.CLARABEL)
    assert least == pytest.approx(found.norm, rel=1e-6)
    chances = [found.distribution[s] / comb(v, s) / comb(n - v, p - s) for s in satisfied]
    for B in (0.5 * least, 0.95 * least, least):
        error = cp.Problem(cp.Minimize(np.array(chances) @ errors), [norm <= B]).solve(cp.CLARABEL)
        assert error + 1e-6 >= found.least_error(B) >= eps - 1e-6
    assert error == pytest.approx(eps, abs=1e-6) and found.least_error(least / 2) > 1.1 * eps


@pytest.mark.parametrize("negate", [False, True])
def test_samples_follow_the_hard_distribution(negate):
    found = conjunction_norm(16, 10, 0 if negate else 4, 1 / 6, negated=4 * negate)
    X, y = found.sample(20_000)
    satisfied = (X[:, :4] != negate).sum(axis=1)
    assert (X.sum(axis=1) == 10).all() and np.array_equal(y, satisfied == 4)
    assert np.bincount(satisfied) / len(X) == pytest.approx(found.distribution, abs=0.015)
    assert np.ptp(X[:, 4:].mean(axis=0)) < 0.03


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="never true"):
        conjunction_norm(8, 2, 3)
    with pytest.raises(ValueError, match="eps must be 0"):
        conjunction_norm(8, 4, 1, 0.1, negated=1)
    with pytest.raises(ValueError, match="at most 128"):
        conjunction_norm(1000, 750, 250, 0.1)
    with pytest.raises(ValueError, match="one sign"):
        conjunction_norm(8, 4, 1, negated=1).sample(5)
