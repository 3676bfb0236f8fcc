"""Blocks of rows on which criteria are summed, so that learning costs the same at any size."""

import itertools
import math

import numpy as np

from eukern.kernels.base import Kernel, Rows
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array

_PROBED_ROWS = 600


def class_pairs(count: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(count), 2))


def pair_problem(labels: Array, weights: Array, pair: tuple[int, int]) -> Problem:
    """The rows of two classes, with y = 1 for the second."""
    rows = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
    return Problem(rows, np.where(labels[rows] == pair[1], 1.0, -1.0), weights[rows])


def random_blocks(
    problem: Problem, size: int, most: int, rng: np.random.Generator, classes: bool
) -> list[Problem]:
    """At most `most` disjoint blocks of about `size` rows or fewer.

    With `classes`, each block has both labels, in the problem's proportions.
    """
    total = len(problem.rows)
    strata = [np.flatnonzero(problem.y == y) for y in (-1, 1)] if classes else [np.arange(total)]
    shuffled, count = [rng.permutation(stratum) for stratum in strata], math.ceil(total / size)
    return [
        problem.subset(np.sort(np.concatenate([stratum[number::count] for stratum in shuffled])))
        for number in range(min(count, most, *map(len, strata)))
    ]


def neighbour_block(
    problem: Problem, like: Problem, kernel: Kernel, rows: Rows, rng: np.random.Generator
) -> Problem:
    """As many rows as the block `like` has, those nearest to one of its rows."""
    centre = rows[rng.choice(like.rows, 1)]
    distances = kernel.diagonal(rows) - 2 * kernel.matmul(rows, centre, np.ones(1))
    nearest = np.argsort(distances[problem.rows], kind="stable")[: len(like.rows)]
    return problem.subset(np.sort(nearest))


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
