"""Draws the vertices of a layer, and how the least norm of a conjunction grows with the width.

python examples/vertices_and_conjunctions.py picture.png
"""

import sys

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eukern import schemes, theory


def draw_vertices(axes: Axes, n: int = 16, p: int = 6) -> None:
    layer = schemes.Johnson(n, p)
    colours = plt.colormaps["viridis"].resampled(len(layer.degrees) + 1)
    for j, vertex in enumerate(layer.vertices()):
        axes.plot(layer.overlaps, vertex, "o-", markersize=4, color=colours(j), label=f"$Z_{j}$")
    axes.plot(layer.overlaps, layer.universal(), "--", color="crimson", label="universal")
    axes.set(
        title=f"The Euclidean kernels of a layer\nare mixtures of its vertices (n = {n}, p = {p})",
        xlabel="Ones that two points share",
        ylabel="Kernel value",
    )
    axes.legend(ncols=4, loc="lower right", frameon=False, columnspacing=1, handlelength=1.5)


def draw_conjunction_norms(axes: Axes, widths: range = range(8, 129, 8)) -> None:
    for eps, label in [(0, "no error"), (1 / 6, "error 1/6"), (1 / 3, "error 1/3")]:
        norms = [theory.conjunction_norm(n, 3 * n // 4, n // 4, eps).norm for n in widths]
        axes.semilogy(widths, norms, "o-", markersize=4, label=label)
    axes.set(
        title="No Euclidean kernel gives a conjunction\na small norm (n/4 literals, p = 3n/4)",
        xlabel="Bits, n",
        ylabel="Least norm",
    )
    axes.legend(frameon=False)


def draw() -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
    draw_vertices(left)
    draw_conjunction_norms(right)
    return figure


if __name__ == "__main__":
    if len(sys.argv) > 1:
        draw().savefig(sys.argv[1], dpi=100)
    else:
        draw()
        plt.show()
