"""The families behind kernel="auto" on tables, against their formulas."""

import numpy as np
import pytest

from eukern.data.table import Table
from eukern.kernels.columnwise import ColumnwiseFamily
from eukern.kernels.encoded import FamilySum
from eukern.kernels.gaussian_family import GaussianFamily
from eukern.learning.descent import PenalisedCriterion
from eukern.learning.problem import Problem
from eukern.learning.selection import Objective


def case(rng, categories, numbers, rows=40):
    parts = rng.integers(3, size=(rows, categories)), rng.random((rows, numbers))
    table = Table(np.hstack([*parts, rng.normal(size=(rows, numbers))]))
    names = tuple(map(str, range(categories + numbers)))
    family = ColumnwiseFamily(names, categories, relevance=True)
    return family, table, rng.uniform(0.2, 3, len(family.labels))


@pytest.mark.parametrize(("categories", "numbers"), [(1, 0), (9, 0), (0, 1), (0, 4), (6, 3)])
def test_the_kernel_is_its_formula(rng, categories, numbers):
    family, table, weights = case(rng, categories, numbers, rows=530)
    kernel = family.at(weights)
    codes, ranks, scores = np.split(table.numbers, [categories, categories + numbers], axis=1)
    unequal = (codes[:, None] != codes) @ kernel.mismatch
    rough = unequal + np.abs(ranks[:, None] - ranks) @ kernel.slope
    smooth = unequal + (scores[:, None] - scores) ** 2 @ kernel.curve
    expected = kernel.trend * scores @ scores.T
    for distance, amplitudes in zip((rough, smooth), kernel.amplitudes, strict=True):
        expected += np.exp(-distance[..., None] * 4.0 ** np.arange(4)) @ amplitudes
    np.testing.assert_allclose(kernel(table), expected, atol=1e-6)
    np.testing.assert_allclose(
        family.on(family.prepare(table))(weights)[0], kernel(table), atol=1e-12
    )
    np.testing.assert_allclose(kernel.diag(table), expected.diagonal())
    assert np.linalg.eigvalsh(kernel(table))[0] > -1e-10


def test_products_by_agreement_equal_the_matrix(rng):
    family, table, weights = case(rng, 3, 0, rows=700)
    kernel, coef = family.at(weights), rng.normal(size=(700, 2))
    rows = kernel.prepare(table)
    assert rows.pair_cost < 2
    np.testing.assert_allclose(kernel.matmul(rows, rows, coef), kernel(table) @ coef, atol=1e-9)


@pytest.mark.parametrize(
    ("criterion", "classes"),
    [("loo", False), ("loo", True), ("evidence", False), ("evidence", True)],
)
@pytest.mark.parametrize(("categories", "numbers"), [(5, 0), (2, 3)])
def test_the_whole_gradient(rng, criterion, classes, categories, numbers):
    family, table, _ = case(rng, categories, numbers)
    family = FamilySum((GaussianFamily(), family))
    y = table.numbers[:, -1] - 0.5 + rng.normal(size=40)
    blocks = [Problem(np.arange(40), np.sign(y) if classes else y, rng.uniform(1, 2, 40))]
    objective = Objective(criterion, classes, blocks, np.arange(40), True)
    criteria, size = [objective.on(blocks[0])], len(family.labels)
    criteria[0].tol = 1e-10  # Laplace's mode
    function = PenalisedCriterion(
        family, family.prepare(table), blocks, criteria, rng.uniform(1, 2, size),
        noisy=not objective.logistic,
    )  # fmt: skip
    logs = rng.normal(size=size + 1) / 2
    slopes = [
        (function(logs + h)[0] - function(logs - h)[0]) / 2e-3 for h in 1e-3 * np.eye(size + 1)
    ]
    np.testing.assert_allclose(function(logs)[1], slopes, atol=1e-3)


def test_the_gaussian_family_is_its_members(rng):
    family, table = GaussianFamily(), Table(rng.normal(size=(20, 300)) / 300**0.5)
    weights, rows = rng.random(len(family.labels)), family.prepare(table)
    np.testing.assert_allclose(family.on(rows)(weights)[0], family.at(weights)(table), atol=1e-12)
    assert family.order_variances(weights, rows).sum() == pytest.approx(weights.sum())
