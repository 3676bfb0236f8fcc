import numpy as np
import pytest
from solver_problems import LOSSES, make_problem

from eukern.solvers.losses import make_loss

FORMULAS = {
    "squared": lambda z, y: (y - z) ** 2 / 2,
    "logistic": lambda z, y: np.log(1 + np.exp(-y * z)),
    "hinge": lambda z, y: np.maximum(0, 1 - y * z),
    "epsilon_insensitive": lambda z, y: np.maximum(0, abs(y - z) - 0.2),
    "absolute": lambda z, y: abs(y - z),
    "pinball": lambda z, y: np.maximum(0.8 * (y - z), -0.2 * (y - z)),
    "huber": lambda z, y: np.where(abs(y - z) < 0.2, (y - z) ** 2 / 2, 0.2 * abs(y - z) - 0.02),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_is_its_formula_and_the_conjugate_of_its_dual(name, rng):
    _, _, loss, y, _ = make_problem(name, 100)
    z = y + rng.normal(size=100)
    np.testing.assert_allclose(loss.value(z, y), FORMULAS[name](z, y), atol=1e-14)
    grid = np.linspace(*np.clip(loss.dual_bounds(y), -5, 5), 2001)
    highest = (loss.dual_value(grid, y) - grid * z).max(axis=0)
    np.testing.assert_allclose(highest, loss.value(z, y), atol=1e-5)
    u = loss.dual_point(z, y)
    np.testing.assert_allclose(loss.dual_value(u, y) - u * z, loss.value(z, y), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("l2", {}, "Unknown loss 'l2'"),
        ("huber", {"epsilon": 0}, "epsilon > 0"),
        ("epsilon_insensitive", {"epsilon": -1}, "at least 0"),
        ("pinball", {"quantile": 1}, "between 0 and 1"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        make_loss(name, **options)
