"""The values of a user's function as rationals, exactly where it computes exactly."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

# How far a computed value is taken to be from the true one, in units of its type's epsilon.
_ULPS = 16
_REFUSALS = (TypeError, AttributeError, IndexError, ZeroDivisionError, OverflowError, ValueError)


@dataclass(frozen=True)
class Sample:
    """Values, and their rounding error relative to the largest: 0 if they came as rationals."""

    values: list[Fraction]
    rounding: Fraction

    @property
    def largest(self) -> Fraction:
        return max(map(abs, self.values))


def overlaps(n: int, p: int, q: int) -> range:
    """The inner products that occur between two layers."""
    return range(max(0, p + q - n), min(p, q) + 1)


def sample_layers(g: Any, n: int, p: int, q: int) -> Sample:
    """g(p, q, t) for t in `overlaps`. g is a function, a Euclidean kernel or the values."""
    # This package lies below the kernels, so it knows them only by their attributes.
    if hasattr(g, "prepare"):
        formula = getattr(g, "_formula", None) or g  # what a sum or a product collapses to
        if not hasattr(formula, "values"):
            raise ValueError(f"{g!r} is not a Euclidean kernel: it is no function of (p, q, t).")
        if (g := getattr(formula, "g", None)) is None:
            t = np.array(overlaps(n, p, q), dtype=float)
            g = np.broadcast_to(formula.values(n, 0 * t + p, 0 * t + q, t), t.shape)
    return sample(g, [(p, q, t) for t in overlaps(n, p, q)])


def sample(g: Any, codes: Sequence[tuple[int, ...]]) -> Sample:
    """g(*code) for each code. g is a function or the values."""
    if callable(g):
        results = _results(g, codes)
    elif np.ndim(g) == 1 and len(g) == len(codes):
        results = list(g)
    else:
        raise ValueError(f"g must be a function, or a list of {len(codes)} values.")
    exact = list(map(_rational, results, codes))
    return Sample([value for value, _ in exact], Fraction(max(error for _, error in exact)))


def _results(g: Callable[..., Any], codes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Fractions keep t / (p + q - t) exact; math.comb wants integers, and NumPy code arrays."""
    try:
        return [g(*map(Fraction, code)) for code in codes]
    except _REFUSALS:
        pass
    results: list[Any] = []
    try:
        for code in codes:
            results.append(g(*code))
    except _REFUSALS as error:
        try:
            with np.errstate(all="ignore"):
                return list(np.broadcast_to(g(*np.array(codes, dtype=float).T), len(codes)))
        except _REFUSALS:
            raise ValueError(f"g{codes[len(results)]} raised {error!r}.") from error
    return results


def _rational(value: Any, code: tuple[int, ...]) -> tuple[Fraction, float]:
    if type(value) is Fraction:
        return value, 0
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, (numbers.Integral, np.bool_)):
        return Fraction(int(value)), 0
    if isinstance(value, numbers.Rational):
        return Fraction(value), 0
    epsilon = np.finfo(value.dtype if isinstance(value, np.floating) else float).eps
    try:
        if hasattr(value, "man_exp") and value - value == 0:  # older mpmath has no integer ratio
            mantissa, exponent = value.man_exp
            size = abs(int(mantissa)) * Fraction(2) ** int(exponent)
            return -size if value < 0 else size, _ULPS * float(epsilon)
        return Fraction(*value.as_integer_ratio()), _ULPS * float(epsilon)
    except (AttributeError, ValueError, OverflowError):
        raise ValueError(f"g{code} is {value!r}, but it must be a finite real number.") from None
