import math
from itertools import product

import numpy as np
import pytest
from cube_oracles import codes

from eukern import kernels, theory
from eukern.schemes import zonal


def test_reference_constants(reference):
    for case in reference["rademacher_constant"]["cases"]:
        assert theory.rademacher_constant(case["M"]) == pytest.approx(case["kappa"], abs=1e-12)


@pytest.mark.parametrize("norm", [1, 1.1, 2, math.inf])
@pytest.mark.parametrize("count", [1, 2, 61, 10**6])
def test_the_constant_is_the_least_over_all_moments(count, norm):
    moments = [math.prod(range(1, 2 * k, 2)) ** (1 / k) for k in range(1, 100)]
    terms = [count ** max(1 / k, 1 - 1 / norm) * moment for k, moment in enumerate(moments, 1)]
    assert theory.rademacher_constant(count, weight_norm=norm) == pytest.approx(min(terms))


def test_the_empirical_complexity_agrees_with_all_signs_and_obeys_lemma_10(rng):
    X = rng.random((10, 6)).argsort() < np.repeat([2, 3], 5)[:, None]
    signs = np.array(list(product([-1, 1], repeat=10)))
    squared = 0
    for part in (slice(0, 5), slice(5, 10)):
        vertices = [zonal(6, *codes(X[part]), j) for j in range(4)]
        squared += np.einsum("sa,jab,sb->sj", signs[:, part], vertices, signs[:, part]).max(axis=1)
    exact = 2 * np.sqrt(squared).mean() / 10
    estimate, error = theory.empirical_rademacher(X, 2, n_draws=1000)
    assert abs(estimate - exact) < 4 * error < 0.03 * exact
    assert exact < theory.rademacher_bound(10, 2, n_kernels=4).value


def test_the_complexity_of_orthogonal_rows_is_that_of_the_bound():
    bound = theory.rademacher_bound(9, 3).value
    assert theory.empirical_rademacher(np.eye(9), 3, kernel=kernels.Linear())[0] == pytest.approx(
        bound
    )
    both, _ = theory.empirical_rademacher(
        np.eye(9), 3, kernel=[kernels.Linear()] * 2, weight_norm=2
    )
    assert both == pytest.approx(2**0.25 * bound)
    assert both < theory.rademacher_bound(9, 3, n_kernels=2, weight_norm=2).value


def test_a_vacuous_bound_says_so():
    useful = theory.risk_bound(0.1, 10_000, 2, n_kernels=3, lipschitz=0.5, delta=math.exp(-2))
    assert float(useful) == pytest.approx(0.1 + 2 * math.sqrt(3) / 100 + 2 / 100)
    assert not useful.vacuous and "vacuous" not in str(useful)
    for bound in (theory.risk_bound(0, 100, 10), theory.rademacher_bound(5, 1, n_kernels=61)):
        assert bound.vacuous and "vacuous" in str(bound)


@pytest.mark.parametrize(("layer", "layers", "count"), [(None, 21, 11), (17, 1, 4)])
def test_the_sample_size_is_the_least_that_the_proof_allows(layer, layers, count):
    B, eps, L, gap, delta = 3, 0.2, 2, 0.01, 0.1
    strength = theory.regularization(20, B, eps, layer=layer)
    assert strength == pytest.approx(eps / layers / B**2)
    reach, kappa = math.sqrt(2 * (1 + gap) / strength), theory.rademacher_constant(count)

    def excess(m):
        deviation = (2 + L * reach + L * B) * math.sqrt(math.log(2 / delta) / (2 * m))
        return eps / 2 + gap + 2 * L * reach * math.sqrt(kappa / m) + deviation

    m = theory.sample_size(20, B, eps, layer=layer, lipschitz=L, delta=delta, gap=gap)
    assert excess(m) <= eps < excess(m - 1)


@pytest.mark.parametrize(("learner", "in_n", "in_eps"), [("margin", 1, 3), ("universal", 2, 2)])
def test_sample_sizes_grow_as_the_theorems_say(learner, in_n, in_eps):
    def bits(n=10**6, B=100, eps=0.1, lipschitz=1):
        return math.log2(theory.sample_size(n, B, eps, learner=learner, lipschitz=lipschitz))

    doubled = [bits(n=2 * 10**6), bits(B=200), bits(eps=0.05), bits(lipschitz=2)]
    assert np.subtract(doubled, bits()) == pytest.approx([in_n, 2, in_eps, 2], abs=0.07)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.risk_bound(0, 0, 1), "m must"),
        (lambda: theory.risk_bound(0, 9, 1, delta=1), "delta must"),
        (lambda: theory.rademacher_bound(9, math.nan), "B must"),
        (lambda: theory.rademacher_constant(3, weight_norm=0.5), "weight_norm must"),
        (lambda: theory.sample_size(9, 1, 0.1, gap=0.05), "gap must"),
        (lambda: theory.sample_size(9, 1, 0.1, learner="best"), "learner must"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
