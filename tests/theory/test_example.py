import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "vertices_and_conjunctions.py"


def test_the_example_draws_the_vertices_and_the_norms():
    matplotlib.use("Agg")
    figure = runpy.run_path(str(EXAMPLE))["draw"]()
    vertices, norms = (axes.lines for axes in figure.axes)
    assert [line.get_ydata()[-1] for line in vertices] == pytest.approx([1] * 8)
    assert [line.get_ydata()[-1] for line in norms] == pytest.approx([1.621e7, 425.1, 27.22], 1e-3)
    plt.close(figure)
