"""An exact verdict on whether g(p, q, t) is a kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product
from typing import Any, TypeAlias

import numpy as np

from eukern.runtime.arrays import Array
from eukern.schemes.checks import real, whole
from eukern.schemes.exact import hahn_sums
from eukern.schemes.sampling import Sample, overlaps, sample_layers
from eukern.theory.definiteness import balancing_scales, negative_direction
from eukern.theory.witness import Asymmetry, Witness, short

LARGEST_CUBE = 128
LARGEST_DEGREE = 1024
WIDEST_LAYER = 2**20

_Pair: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Certificate:
    """What `certify` found.

    Attributes
    ----------
    is_kernel : bool or None
        Whether g is positive semidefinite; None if its rounding could change the answer.
    witness : Witness, Asymmetry or None
        The proof, if it is not.
    largest_diagonal : Fraction
        The largest g(p, p, p). The paper calls a kernel Euclidean if this is at most 1.
    n, layer
        Where g was tested.
    """

    is_kernel: bool | None
    witness: Witness | Asymmetry | None
    largest_diagonal: Fraction
    n: int
    layer: int | None

    @property
    def verdict(self) -> str:
        """One of "kernel", "not a kernel" and "undecided"."""
        return {True: "kernel", False: "not a kernel", None: "undecided"}[self.is_kernel]

    def __bool__(self) -> bool:
        if self.is_kernel is None:
            raise ValueError(f"{self} Test is_kernel, which is None.")
        return self.is_kernel

    def __str__(self) -> str:
        where = ("" if self.layer is None else f"layer {self.layer} of ") + f"{{0,1}}^{self.n}"
        if self.is_kernel is None:
            return (
                f"Undecided on {where}: the rounding in g could change the answer. "
                "A g that returns integers or fractions always gets a verdict."
            )
        if self.is_kernel:
            return f"A kernel on {where}, with largest diagonal {short(self.largest_diagonal)}."
        return f"Not a kernel on {where}. {self.witness}"


def certify(
    g: Any, n: int, *, layer: int | None = None, rounding: float | None = None
) -> Certificate:
    """Decide whether k(x, y) = g(|x|, |y|, <x, y>) is positive semidefinite on {0,1}^n.

    The test is exact and works on blocks of at most n + 1 rows. On one layer it is Lemma 4.

    Parameters
    ----------
    g : callable or Euclidean kernel
        It is called with fractions, so `t / (p + q - t)` is exact; if it refuses them, with
        integers; and failing that, with float arrays. For one layer, its values at
        `schemes.Johnson(n, layer).overlaps` will also do.
    n : int
        The number of bits: at most 128 for the whole cube, and 1,048,576 for a layer.
    layer : int, optional
        Test only the points with this many ones. min(layer, n - layer) is at most 1,024.
    rounding : float, optional
        The most by which a floating-point value of g may be wrong, as a share of g's largest
        value on the two layers. The default is 16 times the epsilon of its type. Lower it for
        mpmath or decimal values; 0 takes floats as exact. The verdict holds for every symmetric
        function that close to g, or else it is "undecided".
    """
    n = whole("n", n)
    layers = checked_layers(n, layer)
    if rounding is not None:
        rounding = real("rounding", rounding, least=0, below=1)
    samples = {(p, q): sample_layers(g, n, p, q) for p, q in product(layers, repeat=2)}
    errors = _errors(samples, rounding)
    witness: Witness | Asymmetry | None = _asymmetry(n, layers, samples, errors)
    is_kernel: bool | None = False
    if witness is None:
        is_kernel, witness = _test_blocks(n, layers, samples, errors)
    diagonal = max(samples[p, p].values[-1] for p in layers)
    return Certificate(is_kernel, witness, diagonal, n, layer)


def checked_layers(n: int, layer: int | None) -> Sequence[int]:
    """All layers or the one, if exact arithmetic on them ends in reasonable time."""
    if layer is None:
        if n > LARGEST_CUBE:
            raise ValueError(
                f"The whole cube is limited to n = {LARGEST_CUBE}, but n is {n:,}. "
                "One layer can be much wider: give `layer`."
            )
        return range(n + 1)
    p = whole("layer", layer, most=n)
    if n > WIDEST_LAYER or min(p, n - p) > LARGEST_DEGREE:
        raise ValueError(
            f"A layer is limited to n = {WIDEST_LAYER:,} and min(layer, n - layer) = "
            f"{LARGEST_DEGREE:,}, but these are {n:,} and {min(p, n - p):,}."
        )
    return [p]


def _errors(samples: dict[_Pair, Sample], rounding: float | None) -> dict[_Pair, Fraction]:
    """The absolute error allowed to the values between each two layers."""
    largest = {pair: sample.largest for pair, sample in samples.items()}
    errors = {}
    for (p, q), sample in samples.items():
        share = max(sample.rounding, samples[q, p].rounding)
        if share and rounding is not None:
            share = Fraction(rounding)
        # A small value between layers may be what cancellation left of larger ones.
        scale = max(largest[p, q], largest[q, p], min(largest[p, p], largest[q, q]))
        errors[p, q] = share * scale
    return errors


def _asymmetry(
    n: int, layers: Sequence[int], samples: dict[_Pair, Sample], errors: dict[_Pair, Fraction]
) -> Asymmetry | None:
    for p, q in combinations(layers, 2):
        both = zip(overlaps(n, p, q), samples[p, q].values, samples[q, p].values, strict=True)
        for t, forward, backward in both:
            if forward != backward and abs(forward - backward) > 2 * errors[p, q]:
                return Asymmetry(n, (p, q, t), forward - backward)
    return None


def _test_blocks(
    n: int, layers: Sequence[int], samples: dict[_Pair, Sample], errors: dict[_Pair, Fraction]
) -> tuple[bool | None, Witness | None]:
    sums = {
        (p, q): hahn_sums(n, p, q, samples[p, q].values, errors[p, q])
        for p, q in combinations_with_replacement(layers, 2)
    }
    is_kernel: bool | None = True
    for j in range(max(min(p, n - p) for p in layers) + 1):
        members = [p for p in layers if j <= p <= n - j]
        # The quadratic form of a witness of degree j, in its weights, and its uncertainty.
        form, slack = np.zeros((2, len(members), len(members)), dtype=object)
        for (a, p), (b, q) in combinations_with_replacement(enumerate(members), 2):
            points = 2**j * math.comb(n - 2 * j, p - j)
            form[a, b] = form[b, a] = points * sums[p, q][j][0]
            slack[a, b] = slack[b, a] = points * sums[p, q][j][1]
        verdict, direction = _test_form(form, slack)
        if direction is not None:
            weights = {p: weight for p, weight in zip(members, direction, strict=True) if weight}
            return False, Witness(n, j, weights, direction @ form @ direction)
        is_kernel = is_kernel and verdict
    return is_kernel, None


def _test_form(form: Array, slack: Array) -> tuple[bool | None, Array | None]:
    """The verdict that all matrices within `slack` of `form` share, and a refuting direction."""
    if not slack.any():
        direction = negative_direction(form)
        return direction is None, direction
    # By diagonal dominance, every such matrix lies between form - cover and form + cover.
    scales = balancing_scales(slack.diagonal())
    cover = np.diag(slack @ scales / scales)
    for widened in (form + cover, form + 2 * np.diag(slack.diagonal())):
        u = negative_direction(widened)
        if u is not None and u @ form @ u + abs(u) @ slack @ abs(u) < 0:
            return False, u
    return negative_direction(form - cover) is None or None, None
