"""Blocks of rows on which criteria are summed, so that learning costs the same at any size."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from eukern.kernels.base import Kernel, Rows
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array

# From this many rows, random blocks are too sparse to show how close rows relate.
_NEIGHBOUR_ROWS = 7000
_PROBED_ROWS = 600


def class_pairs(count: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(count), 2))


def pair_problem(labels: Array, weights: Array, pair: tuple[int, int]) -> Problem:
    """The rows of two classes, with y = 1 for the second."""
    rows = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
    return Problem(rows, np.where(labels[rows] == pair[1], 1.0, -1.0), weights[rows])


def random_blocks(
    problems: Sequence[Problem], size: int, most: int, rng: np.random.Generator, *, classes: bool
) -> list[Problem]:
    """Disjoint blocks of up to `size` rows of each problem, about `most` in all.

    With `classes`, each block has both labels, in the proportions of its problem.
    """
    blocks = []
    for problem in problems:
        total = len(problem.rows)
        strata = (
            [np.flatnonzero(problem.y == y) for y in (-1, 1)] if classes else [np.arange(total)]
        )
        count = math.ceil(total / size)
        shuffled = [rng.permutation(stratum) for stratum in strata]
        for number in range(min(count, max(most // len(problems), 1), *map(len, strata))):
            chosen = np.concatenate([stratum[number::count] for stratum in shuffled])
            blocks.append(problem.subset(np.sort(chosen)))
    return blocks


def with_neighbour_blocks(
    blocks: list[Problem], problem: Problem, kernel: Kernel, rows: Rows
) -> list[Problem]:
    """On large data, replace every other block by the rows nearest to its first row."""
    if len(problem.rows) < _NEIGHBOUR_ROWS:
        return blocks
    norms, mixed = kernel.diagonal(rows), list(blocks)
    for number, block in list(enumerate(blocks))[1::2]:
        distances = norms - 2 * kernel.matrix(rows, rows[block.rows[:1]])[:, 0]
        nearest = np.argsort(distances, kind="stable")[: len(block.rows)]
        mixed[number] = problem.subset(np.sort(nearest))
    return mixed


def confused_pairs(
    labels: Array, kernel: Kernel, rows: Rows, most: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """The pairs of classes that are most often each other's nearest rivals.

    Pairs that lie far apart are easy under any kernel, so they have little to teach.
    """
    firsts = np.unique(labels, return_index=True)[1][:2]
    probe = np.union1d(rng.permutation(len(labels))[:_PROBED_ROWS], firsts)
    gram, own = kernel.matrix(rows[probe]), labels[probe]
    distances = np.where(own[:, None] == own, np.inf, gram.diagonal() - 2 * gram)
    rivals = np.sort([own, own[distances.argmin(axis=1)]], axis=0)
    pairs, counts = np.unique(rivals, axis=1, return_counts=True)
    return [(int(a), int(b)) for a, b in pairs.T[np.argsort(-counts, kind="stable")[:most]]]
