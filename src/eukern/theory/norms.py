"""The norm of a function in a Euclidean kernel, and what the universal kernel adds to it."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from eukern.data.conversion import as_table
from eukern.kernels.function import KernelFunction
from eukern.kernels.universal import LayerUniversal
from eukern.pairs.bits import Bits, pack, require_bits
from eukern.pairs.codes import overlaps as count_overlaps
from eukern.runtime.arrays import Array, spans
from eukern.schemes import checks
from eukern.schemes.cross_layer import zonal_table
from eukern.schemes.cube import block_entries
from eukern.schemes.exact import multiplicity, top_degree
from eukern.schemes.points import list_points
from eukern.schemes.sampling import overlaps
from eukern.theory.certificate import checked_layers

MOST_POINTS = 2**14
_ROUNDING = 1e-14
# A kernel whose weights are less certain than this, relative to the largest, is refused.
_WORST_WEIGHT_ERROR = 1e-7


def universal_factor(n: int, *, layer: int | None = None) -> float:
    """The most by which `kernels.LayerUniversal` inflates a norm in any Euclidean kernel.

    It is sqrt(min(p, n - p) + 1) on layer p, and sqrt(floor((n + 2)^2 / 4)) on the whole cube
    (Theorem 1). The function 1 attains both.

    Parameters
    ----------
    n : int
        The number of bits.
    layer : int, optional
        Consider only the points with this many ones.
    """
    if layer is None:
        return math.sqrt((checks.whole("n", n) + 2) ** 2 // 4)
    n, p = checks.layer(n, layer)
    return math.sqrt(min(p, n - p) + 1)


def function_norm(f: Any, kernel: Any, n: int, *, layer: int | None = None) -> float:
    """The norm of f in the Hilbert space of a Euclidean kernel on {0,1}^n, or on one layer.

    It is infinite if f has a part on which the kernel's weight is zero, to within rounding.

    Parameters
    ----------
    f : KernelFunction, callable or array
        A `KernelFunction` of a Euclidean kernel, within the size limits of `certify`. On at most
        16,384 points, also any function of a matrix of bits, or its values at the `points()` of
        `schemes.Cube(n)` or `schemes.Johnson(n, layer)`.
    kernel : Euclidean kernel or callable g(p, q, t)
        Beyond about 50 bits its weights drown in the rounding of float64, and it is refused:
        give a g that returns fractions. `LayerUniversal` has no such limit.
    n : int
        The number of bits.
    layer : int, optional
        Consider only the points with this many ones.
    """
    n = checks.whole("n", n)
    layers = checked_layers(n, layer)
    blocks, errors = _blocks(kernel, n, layers, layers)
    squared = 0.0
    for block, error, (energy, noise) in zip(blocks, errors, _energies(f, n, layers), strict=True):
        weights, directions = np.linalg.eigh(block)
        floor = np.linalg.norm(error) + _ROUNDING * np.abs(weights).max()
        if weights[0] < -floor:
            raise ValueError(f"{kernel!r} is not a kernel here. theory.certify gives a witness.")
        parts = np.einsum("pk,pq,qk->k", directions, energy, directions)
        present = parts > noise
        if (weights[present] <= floor).any():
            return math.inf
        squared += (parts[present] / weights[present]).sum()
    return math.sqrt(squared)


def least_norm(f: Any, n: int, *, layer: int) -> tuple[float, Array]:
    """sum_j sqrt(e_j), the least norm of f in any Euclidean kernel on a layer, and that kernel.

    e_j is m_j times the mean square of f's projection on V_j. So f lies in the class J(B) exactly
    when this norm is at most B. The kernel is given as the weight of each vertex.

    Parameters
    ----------
    f : KernelFunction, callable or array
        As for `function_norm`.
    n : int
        The number of bits.
    layer : int
        The number of ones.
    """
    n, p = checks.layer(n, layer)
    energies = _energies(f, n, checked_layers(n, p))
    roots = np.sqrt([energy.item() if energy.item() > noise else 0.0 for energy, noise in energies])
    return float(roots.sum()), roots / (roots.sum() or 1.0)


def _blocks(
    kernel: Any, n: int, rows: Sequence[int], columns: Sequence[int]
) -> tuple[Array, Array]:
    """[j, a, b] is A_j[rows[a], columns[b]], or 0 outside the block; and its uncertainty."""
    degrees = max(min(p, n - p) for p in rows) + 1
    blocks, errors = np.zeros((2, degrees, len(rows), len(columns)))
    known = {}
    for (a, p), (b, q) in product(enumerate(rows), enumerate(columns)):
        shared, pair = top_degree(n, p, q) + 1, (min(p, q), max(p, q))
        if isinstance(kernel, LayerUniversal):
            blocks[:shared, a, b] = (p == q) / shared
            continue
        if pair not in known:
            known[pair] = block_entries(kernel, n, *pair)
        blocks[:shared, a, b], errors[:shared, a, b] = known[pair]
    if errors.max() > _WORST_WEIGHT_ERROR * np.abs(blocks).max():
        raise ValueError(
            f"At n = {n:,}, the weights of {kernel!r} are lost in the rounding of its values. "
            "Give it as a g(p, q, t) that returns fractions, as in kernels.Euclidean(g)."
        )
    return blocks, errors


def _energies(f: Any, n: int, layers: Sequence[int]) -> list[tuple[Array, float]]:
    """For each degree, the E_j with norm^2 = sum_j trace(A_j^-1 E_j), and its rounding noise."""
    if isinstance(f, KernelFunction):
        bits = require_bits(as_table(f.points), "theory")
        if bits.width != n or f.coef.ndim != 1:
            raise ValueError(f"f must be a single function of rows with {n:,} bits.")
        coef = f.coef
        blocks, errors = _blocks(f.kernel, n, layers, bits.layers.tolist())
    else:
        bits, coef = _tabulated(f, n, layers)
        # f is its own expansion in the kernel [x = y].
        blocks = np.zeros((max(min(p, n - p) for p in layers) + 1, len(layers), len(layers)))
        for a, p in enumerate(layers):
            for j in range(min(p, n - p) + 1):
                blocks[j, a, a] = multiplicity(n, j) / math.comb(n, p)
        errors = np.zeros_like(blocks)
    forms = _vertex_forms(bits, coef, len(blocks))
    masses = np.bincount(bits.ranks, np.abs(coef), minlength=len(bits.layers))
    noises = (_ROUNDING * (np.abs(blocks) @ masses) ** 2 + (errors @ masses) ** 2).sum(axis=1)
    return list(zip(blocks @ forms @ blocks.transpose(0, 2, 1), noises, strict=True))


def _tabulated(f: Any, n: int, layers: Sequence[int]) -> tuple[Bits, Array]:
    if sum(math.comb(n, p) for p in layers) > MOST_POINTS:
        raise ValueError(f"On more than {MOST_POINTS:,} points, f must be a KernelFunction.")
    points = list_points(n, layers[0] if len(layers) == 1 else None)
    values = np.asarray(f(points) if callable(f) else f, dtype=float)
    if values.shape != (len(points),) or not np.isfinite(values).all():
        raise ValueError(f"f must have one finite value at each of the {len(points):,} points.")
    return pack(points), values


def _vertex_forms(bits: Bits, coef: Array, degrees: int) -> Array:
    """[j, a, b] is the sum of coef_x coef_y Z_j(x, y) over x in layer a and y in layer b."""
    layers = bits.layers.tolist()
    members = [np.flatnonzero(bits.weights == p) for p in layers]
    forms = np.zeros((degrees, len(layers), len(layers)))
    for a, b in zip(*np.triu_indices(len(layers)), strict=True):
        p, q, others = layers[a], layers[b], bits[members[b]]
        sums = np.zeros(p + 1)
        for span in spans(len(members[a]), 2**20 // len(others)):
            rows = members[a][span]
            products = np.outer(coef[rows], coef[members[b]])
            sums += np.bincount(count_overlaps(bits[rows], others).ravel(), products.ravel(), p + 1)
        t = np.array(overlaps(bits.width, p, q))
        table = zonal_table(bits.width, np.full_like(t, p), np.full_like(t, q), t, range(degrees))
        forms[:, a, b] = forms[:, b, a] = sums[t] @ table
    return forms
