"""Losses l(z, y) of a prediction z, with their duals h(u, y) = -l*(-u, y).

l(z, y) is the maximum of h(u, y) - u z over the allowed u, and coef = weights * u at the optimum.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr, expit

from eukern.runtime.arrays import Array

CLASSIFICATION_LOSSES = ("logistic", "hinge")
REGRESSION_LOSSES = ("squared", "epsilon_insensitive", "absolute", "pinball", "huber")


class Loss(ABC):
    """A convex loss that is never negative. Classes are y = -1 and y = 1."""

    name: ClassVar[str]

    @abstractmethod
    def value(self, z: Array, y: Array) -> Array:
        """l(z, y)."""

    @abstractmethod
    def dual_value(self, u: Array, y: Array) -> Array:
        """h(u, y), for u within `dual_bounds`."""

    @abstractmethod
    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        """The least and the greatest allowed u for each y."""

    @abstractmethod
    def dual_point(self, z: Array, y: Array) -> Array:
        """The u that attains l(z, y): minus its derivative in z."""


def _label_bounds(y: Array) -> tuple[Array, Array]:
    return np.minimum(y, 0.0), np.maximum(y, 0.0)


@dataclass(frozen=True)
class Logistic(Loss):
    """ln(1 + exp(-y z))."""

    name = "logistic"

    def value(self, z: Array, y: Array) -> Array:
        return np.logaddexp(0.0, -y * z)

    def dual_value(self, u: Array, y: Array) -> Array:
        share = np.clip(u * y, 0.0, 1.0)
        return entr(share) + entr(1.0 - share)

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _label_bounds(y)

    def dual_point(self, z: Array, y: Array) -> Array:
        return y * expit(-y * z)


class QuadraticLoss(Loss):
    """A loss with h(u, y) = u y - insensitivity |u| - curvature u^2 / 2 on an interval."""

    curvature: ClassVar[float] = 0.0

    @property
    def insensitivity(self) -> float:
        return 0.0

    def value(self, z: Array, y: Array) -> Array:
        u = self.dual_point(z, y)
        return u * (y - z) - self._penalty(u)

    def dual_value(self, u: Array, y: Array) -> Array:
        return u * y - self._penalty(u)

    def dual_point(self, z: Array, y: Array) -> Array:
        lower, upper = self.dual_bounds(y)
        error = y - z
        excess = error - np.clip(error, -self.insensitivity, self.insensitivity)
        if self.curvature:
            return np.clip(excess / self.curvature, lower, upper)
        return np.where(excess > 0, upper, np.where(excess < 0, lower, 0.0))

    def _penalty(self, u: Array) -> Array:
        return self.insensitivity * np.abs(u) + 0.5 * self.curvature * u * u


def _interval(y: Array, lower: float, upper: float) -> tuple[Array, Array]:
    return np.full(np.shape(y), float(lower)), np.full(np.shape(y), float(upper))


@dataclass(frozen=True)
class Squared(QuadraticLoss):
    """(y - z)^2 / 2."""

    name = "squared"
    curvature = 1.0

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _interval(y, -math.inf, math.inf)


@dataclass(frozen=True)
class Hinge(QuadraticLoss):
    """max(0, 1 - y z)."""

    name = "hinge"

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _label_bounds(y)


@dataclass(frozen=True)
class Absolute(QuadraticLoss):
    """|y - z|."""

    name = "absolute"

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _interval(y, -1.0, 1.0)


@dataclass(frozen=True)
class EpsilonInsensitive(Absolute):
    """max(0, |y - z| - epsilon)."""

    name = "epsilon_insensitive"
    epsilon: float

    def __post_init__(self) -> None:
        if not 0 <= self.epsilon < math.inf:
            raise ValueError(f"epsilon must be finite and at least 0, not {self.epsilon!r}.")

    @property
    def insensitivity(self) -> float:
        return float(self.epsilon)


@dataclass(frozen=True)
class Pinball(QuadraticLoss):
    """max(quantile e, (quantile - 1) e), where e = y - z."""

    name = "pinball"
    quantile: float

    def __post_init__(self) -> None:
        if not 0 < self.quantile < 1:
            raise ValueError(f"quantile must lie strictly between 0 and 1, not {self.quantile!r}.")

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _interval(y, self.quantile - 1.0, self.quantile)


@dataclass(frozen=True)
class Huber(QuadraticLoss):
    """e^2 / 2 up to |e| = epsilon, then epsilon |e| - epsilon^2 / 2, where e = y - z."""

    name = "huber"
    curvature = 1.0
    epsilon: float

    def __post_init__(self) -> None:
        if not 0 < self.epsilon < math.inf:
            raise ValueError(f"The Huber loss needs a finite epsilon > 0, not {self.epsilon!r}.")

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return _interval(y, -self.epsilon, self.epsilon)


def make_loss(name: str, *, epsilon: float = 0.1, quantile: float = 0.5) -> Loss:
    """The loss of that name. `epsilon` is the half-width of the tube, or Huber's threshold."""
    match name:
        case "squared":
            return Squared()
        case "logistic":
            return Logistic()
        case "hinge":
            return Hinge()
        case "epsilon_insensitive":
            return EpsilonInsensitive(epsilon)
        case "absolute":
            return Absolute()
        case "pinball":
            return Pinball(quantile)
        case "huber":
            return Huber(epsilon)
    known = ", ".join(map(repr, CLASSIFICATION_LOSSES + REGRESSION_LOSSES))
    raise ValueError(f"Unknown loss {name!r}. The losses are {known}.")
