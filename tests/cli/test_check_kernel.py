import math
import random
from fractions import Fraction

import numpy as np
import pytest

from eukern.cli.check_kernel import EXACT
from eukern.cli.formula import Formula, FormulaError


@pytest.mark.parametrize(
    ("kernel", "verdict"),
    [
        ("tanimoto", "kernel"),
        ("Linear", "kernel"),
        ("'gaussian(sigma=30)'", "kernel"),
        ("matern", "kernel"),
        ("'t / (p + q - t)'", "kernel"),
        ("'1 + 0.1*t - t/10'", "kernel"),
        ("'exp(-d^2 / 9)'", "not a kernel"),
        ("-d", "not a kernel"),
        ("p", "not a kernel"),
        ("'sqrt(2) * t'", "undecided"),
    ],
)
def test_verdicts(eukern, kernel, verdict):
    assert eukern(f"check-kernel {kernel} --bits 6 --json").json()["verdict"] == verdict


def test_the_printed_witness_refutes_the_function(eukern):
    points = eukern("check-kernel 'd <= 1' --bits 4 --json").json()["witness"]["points"]
    X, c = np.array([list(p["x"]) for p in points], dtype=int), np.array([p["c"] for p in points])
    assert c @ ((X[:, None] != X).sum(axis=2) <= 1) @ c < 0
    assert eukern("check-kernel 'd <= 1' --bits 4 --layer 2 --json").json()["is_kernel"]


SETTINGS = {"sigma": 1.7, "degree": 3, "clauses": 3, "offset": 0.5, "scale": 0.25, "value": 2.5}


@pytest.mark.parametrize("made", EXACT)
def test_each_exact_formula_is_its_stock_kernel(made):
    kernel = made(**{name: SETTINGS[name] for name in made.__dataclass_fields__})
    X = np.array([[0] * 6, [1] * 6, [1, 1, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 0]])
    formula, overlaps = Formula(EXACT[made].format(kernel), 6), (X @ X.T).tolist()
    rows = range(len(X))
    values = [
        [float(formula(overlaps[i][i], overlaps[j][j], overlaps[i][j])) for j in rows] for i in rows
    ]
    np.testing.assert_allclose(values, kernel(X), rtol=1e-12)


def test_values_are_exact_where_they_can_be():
    assert Formula("0.1 * t + sqrt(p * q) / n - 2^-1", 7)(2, 8, 1) == Fraction(12, 70)
    assert Formula("comb(p, 2) if 0 < t <= 1 and d else 1/0", 9)(4, 2, 1) == 6
    assert float(Formula("log(p) + exp(t)", 9)(2, 2, 1)) == pytest.approx(math.log(2) + math.e)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open(p)", "cannot use 'open(p)'"),
        ("p.real", "cannot use"),
        ("2t", "not a formula"),
        ("min(p)", "two values"),
        ("1/t", "undefined at p=0, q=0, t=0"),
        ("log(t)", "undefined"),
        ("9^9^9^9", "too large"),
        ("1e999999999", "out of range"),
        ("tanimotto", "tanimoto"),
        ("subsequence", "neither a formula"),
    ],
)
def test_what_is_no_formula_is_refused(eukern, text, cause):
    assert cause in eukern(f"check-kernel '{text}' --bits 3", 1).err


def test_random_text_gives_a_value_or_a_clear_error():
    pieces = [*"pqtdn0129()+-*/^<,. ", "sqrt(", "exp(", "log(", "comb(", "1e9", " if ", "'", "\0"]
    chance, values = random.Random(0), 0
    for _ in range(3000):
        try:
            value = Formula("".join(chance.choices(pieces, k=chance.randint(1, 7))), 5)(3, 2, 1)
        except (ValueError, FormulaError) as error:
            assert any(words in str(error) for words in ("formula", "takes", "out of range"))
        else:
            values += value == value
    assert values > 100
