"""The model's kernel beside a stock one, on pairs of its own training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from eukern.data.hashing import category_codes
from eukern.data.table import Table
from eukern.encoding.vectors import SetEncoder
from eukern.kernels import Tanimoto
from eukern.kernels.encoded import Encoded
from eukern.kernels.precomputed import Precomputed
from eukern.kernels.strings import Spectrum
from eukern.pairs.bits import is_binary
from eukern.report.chart import BLUE, ORANGE, Axes, Chart, NothingToPlot, legend
from eukern.report.summary import fitted, reads_strings
from eukern.runtime.arrays import Array

_ROWS = 200
_BINS = 20


@dataclass(frozen=True, eq=False)
class _Yardstick:
    """A familiar measure of each pair of rows, and the stock kernel that is a function of it."""

    name: str
    axis: str
    measure: Array
    is_distance: bool = False


def kernel_shape(model: Any) -> Chart:
    state = fitted(model)
    if isinstance(state.kernel, Precomputed):
        raise NothingToPlot("A precomputed kernel has no rows to compare.")
    points = state.examples.table[:_ROWS]  # they stand in the order of a hash
    if len(points) < 3:
        raise NothingToPlot("The model has too few rows to show its kernel's shape.")
    yardstick, pairs = _yardstick(model, points), np.triu_indices(len(points), 1)
    x, y = yardstick.measure[pairs], state.kernel.normalized()(points)[pairs]
    if np.ptp(x) == 0:
        raise NothingToPlot("The training rows are all equally far apart.")
    bins = np.minimum((x - x.min()) / np.ptp(x) * _BINS, _BINS - 1).astype(int)
    medians = [(np.median(x[bins == at]), np.median(y[bins == at])) for at in np.unique(bins)]

    def draw(ax: Axes) -> None:
        alpha = float(np.clip(15 / len(x) ** 0.5, 0.05, 0.5))
        ax.scatter(x, y, s=5, color=BLUE, alpha=alpha, linewidths=0, rasterized=True)
        ax.plot(*np.transpose(medians), color="#003f66", linewidth=2, label="This model (median)")
        grid = np.linspace(0, x.max() if yardstick.is_distance else 1, 100)
        stock = np.exp(-(grid**2)) if yardstick.is_distance else grid
        ax.plot(grid, stock, "--", color=ORANGE, linewidth=1.8, label=yardstick.name)
        ax.set(xlabel=yardstick.axis, ylabel="Similarity under the kernel")
        legend(ax, "best")

    return Chart(
        "Shape of the kernel",
        "Each point is a pair of training rows, and its height is how alike the model finds them. "
        f"The dashed line is the {yardstick.name} kernel. Where the points spread far above and "
        "below their median, the model sees differences that this stock kernel does not.",
        draw,
    )


def _yardstick(model: Any, points: Table) -> _Yardstick:
    kernel, schema = fitted(model).kernel, fitted(model).schema
    if isinstance(kernel, Encoded) and isinstance(kernel.encoder, SetEncoder):
        points = kernel.encoder.encode(points)
    if reads_strings(model):
        points = points.select(sorted(points.texts))
        return _Yardstick("3-gram spectrum", "Cosine of the counts of 3-grams", Spectrum(3)(points))
    if not points.texts and is_binary(points.numbers):
        return _Yardstick("Tanimoto", "Tanimoto similarity", Tanimoto()(points))
    axis = "Distance, in standard deviations per column"
    return _Yardstick(
        "Gaussian", axis, _distances(points, schema.columns("category")), is_distance=True
    )


def _distances(points: Table, categories: Array) -> Array:
    """Distances with a mean square of 2, to which each column of a dense table adds alike."""
    if points.is_sparse:
        squared = euclidean_distances(sparse.csr_array(points.numbers, dtype=float), squared=True)
    else:
        unordered = sorted({*categories.tolist(), *points.texts})
        numbers = np.ma.masked_invalid(np.delete(points.numbers, unordered, 1).astype(float))
        scores = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
        squared = euclidean_distances(scores, squared=True) if scores.size else 0
        for column in unordered:
            codes = category_codes(points.column(column))
            differ = codes[:, None] != codes
            squared = squared + 2 * differ / (differ.mean() or 1)
    return np.asarray(np.sqrt(2 * squared / (squared.mean() or 1)))
