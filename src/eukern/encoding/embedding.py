"""Pairs of maps from [0, 1] to T bits, whose overlap over T is nearly the product."""

import math
from dataclasses import dataclass

import numpy as np

from eukern.runtime.arrays import Array, spans

# Up to here the error of the bit-reversal pair is computed; beyond, it is bounded.
_MOST_MEASURED = 4096


@dataclass(frozen=True, eq=False)
class RandomMap:
    """Rounds to a grid, and gives the bits that were drawn for that point, packed in `table`."""

    table: Array
    bits: int

    def __call__(self, values: Array) -> Array:
        points = np.rint(values * (len(self.table) - 1)).astype(np.intp)
        return np.unpackbits(self.table[points], axis=-1, count=self.bits)


@dataclass(frozen=True, eq=False)
class ThermometerMap:
    """Bit k of x is 1 if ranks[k] < round(T x)."""

    ranks: Array

    def __call__(self, values: Array) -> Array:
        return (self.ranks < np.rint(values * len(self.ranks))[..., None]).view(np.uint8)


def random_pair_size(error: float, delta: float) -> tuple[int, int]:
    """The steps of the grid and the bits T that keep to `error` with probability 1 - delta.

    Rounding takes half of the error. Hoeffding's inequality and a union bound cover the rest.
    """
    steps = math.ceil(round(2 / error, 9))
    return steps, math.ceil(2 / error**2 * math.log(2 * (steps + 1) ** 2 / delta))


def random_map(steps: int, bits: int, random: np.random.Generator) -> RandomMap:
    """For each grid point a, independent bits with mean a."""
    table = np.empty((steps + 1, (bits + 7) // 8), dtype=np.uint8)
    for point, row in enumerate(table):
        for span in spans(len(row), 2**20):
            row[span] = np.packbits(random.random(8 * len(row[span])) < point / steps)
    return RandomMap(table, bits)


def reversal_size(error: float) -> tuple[int, float]:
    """The least T = 2^s for which the bit-reversal pair keeps to `error`, and its own error."""
    power = max(math.floor(-math.log2(error)), 0)  # rounding alone errs by about 1 / T
    while (reached := _reversal_error(power)) > error:
        power += 1
    return 2**power, reached


def reversal_pair(bits: int) -> tuple[ThermometerMap, ThermometerMap]:
    """A thermometer, and one that fills its positions in bit-reversed order."""
    reversed_ranks = np.zeros(1, dtype=np.intp)
    while len(reversed_ranks) < bits:
        reversed_ranks = np.concatenate([2 * reversed_ranks, 2 * reversed_ranks + 1])
    return ThermometerMap(np.arange(bits)), ThermometerMap(reversed_ranks)


def _reversal_error(power: int) -> float:
    bits = 2**power
    if bits > _MOST_MEASURED:
        # A prefix is a signed sum of at most s/2 + 1 aligned blocks. Each holds evenly spaced
        # ranks, so it is off by less than one bit; rounding the two values costs one more.
        return (power / 2 + 2) / bits
    ranks, counts = reversal_pair(bits)[1].ranks, np.arange(bits + 1)
    # The least and the greatest value that is rounded to each count.
    low, high = np.maximum(counts - 0.5, 0) / bits, np.minimum(counts + 0.5, bits) / bits
    shares, worst = np.zeros(bits + 1), 0.0
    for count in counts:
        worst = max(worst, (shares - low[count] * low).max(), (high[count] * high - shares).max())
        if count < bits:
            shares[ranks[count] + 1 :] += 1 / bits
    return float(worst)
