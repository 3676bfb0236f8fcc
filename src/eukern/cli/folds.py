"""Which rows are held out together."""

import heapq
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from eukern.cli.options import FoldOptions
from eukern.cli.terminal import counted
from eukern.cli.training import Dataset
from eukern.data.hashing import row_keys
from eukern.data.table import objects, some
from eukern.encoding.fingerprints import Fingerprint
from eukern.runtime.arrays import Array

DEFAULT_FOLDS = 5
MOST_FOLDS = 1_000
# The bounds on the estimate that `fit` makes unasked.
ALL_FOLDS_UP_TO = 5_000
MOST_TRAINING_ROWS = 20_000

_TRAIN = {"train", "training"}
_TEST = {"test", "testing"}


@dataclass(frozen=True)
class Fold:
    name: str
    train: Array
    test: Array


@dataclass(frozen=True)
class Folds:
    """The folds, and how to describe them."""

    method: str
    folds: list[Fold]


class TooFewRowsError(ValueError):
    """Nothing can be held out."""


def check_fold_options(options: FoldOptions) -> None:
    given = {
        "--fold-column": options.fold_column,
        "--split-column": options.split_column,
        "--folds": options.folds,
        "--scaffold": options.scaffold,
    }
    flags = [flag for flag, value in given.items() if value]
    if len(flags) > 1 and flags[0].endswith("column"):
        raise ValueError(f"{flags[0]} sets the held-out rows, so it cannot go with {flags[1]}.")


def make_folds(data: Dataset, options: FoldOptions, seed: int) -> Folds:
    if options.split_column:
        return _given_split(data.labels["--split-column"], data.named["--split-column"])
    if options.fold_column:
        return _given_folds(data.labels["--fold-column"], data.named["--fold-column"])
    units, together = _units(data, options)
    count = min(options.folds or DEFAULT_FOLDS, int(units.max()) + 1)
    if count < (options.folds or 2):
        found = f"{counted(count, 'set')} of {together}" if together else counted(count, "row")
        raise TooFewRowsError(f"{options.folds or 2} folds cannot be made from {found}.")
    numbers = _deal(units, data.y if data.task == "classification" else None, count, seed)
    folds = [_fold(str(number + 1), numbers == number) for number in range(count)]
    method = f"{count}-fold cross-validation"
    return Folds(f"{method}, with {together} held out together" if together else method, folds)


def bounded(folds: Folds, options: FoldOptions, seed: int) -> Folds:
    """The folds if there are few rows or the user chose them, and otherwise a part of one."""
    first = folds.folds[0]
    chosen = options.folds or options.fold_column or options.split_column
    if chosen or len(first.train) + len(first.test) <= ALL_FOLDS_UP_TO:
        return folds
    rng = np.random.default_rng(seed)
    train = np.sort(rng.permutation(first.train)[:MOST_TRAINING_ROWS])
    test = np.sort(rng.permutation(first.test)[:ALL_FOLDS_UP_TO])
    method = f"one fold of {folds.method}: {len(train):,} rows predict {len(test):,} others"
    return Folds(method, [Fold(first.name, train, test)])


def _fold(name: str, held_out: Array) -> Fold:
    return Fold(name, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _given_split(labels: Array, column: str) -> Folds:
    words = np.array([label.lower() for label in labels])
    train, test = (np.flatnonzero(np.isin(words, list(side))) for side in (_TRAIN, _TEST))
    if not len(train) or not len(test):
        raise ValueError(
            f"--split-column needs rows marked train and test, but {column!r} holds "
            f"{some(sorted(set(labels)))}. --fold-column holds out each value in turn."
        )
    if others := len(labels) - len(train) - len(test):
        warnings.warn(
            f"Marked neither train nor test, so not scored: {counted(others, 'row')}.", stacklevel=2
        )
    return Folds(f"the split in column {column!r}", [Fold("test", train, test)])


def _given_folds(labels: Array, column: str) -> Folds:
    names = sorted(set(labels), key=lambda name: (len(name) if name.isdecimal() else 0, name))
    if not 2 <= len(names) <= MOST_FOLDS:
        raise ValueError(
            f"--fold-column needs 2 to {MOST_FOLDS:,} folds, but {column!r} has {len(names):,}."
        )
    folds = [_fold(name, labels == name) for name in names]
    return Folds(f"the {len(folds)} folds in column {column!r}", folds)


def _units(data: Dataset, options: FoldOptions) -> tuple[Array, str]:
    """A number for each row, equal for rows that must stay together, and which rows those are."""
    molecules = [at for at, kind in data.column_types.items() if isinstance(kind, Fingerprint)]
    links = {}
    if options.group:
        links[f"rows of the same {data.named['--group']}"] = data.labels["--group"]
    if options.scaffold:
        if not molecules:
            raise ValueError("--scaffold needs a column of molecules. Name it with --smiles.")
        links["molecules of one scaffold"] = scaffolds(data.table.texts[molecules[0]])
    # One molecule can be written in many ways.
    texts = {**data.table.texts, **{at: _canonical(data.table.texts[at]) for at in molecules}}
    with_equal = {**links, "equal rows": row_keys(replace(data.table, texts=texts))}
    units = _connected(list(with_equal.values()))
    if np.bincount(units).max() <= len(units) / 2:
        return units, " and ".join(with_equal)
    # Where rows repeat that much, new rows repeat them too, and no fold could do without them.
    units = _connected([np.arange(len(units)), *links.values()])
    return units, " and ".join(links)


def _connected(labellings: list[Array]) -> Array:
    """Number the sets of rows that are linked by sharing any label."""
    size = len(labellings[0])
    firsts = []
    for labels in labellings:
        _, first, which = np.unique(labels, return_index=True, return_inverse=True)
        firsts.append(first[which])
    ends = (np.tile(np.arange(size), len(firsts)), np.concatenate(firsts))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def _deal(units: Array, classes: Array | None, count: int, seed: int) -> Array:
    """Give each unit, largest first, to the smallest fold. Equal ones go round class by class.

    scikit-learn's StratifiedGroupKFold does much the same, but takes minutes for a million units.
    """
    sizes = np.bincount(units)
    strata = np.zeros(len(sizes), dtype=int)
    if classes is not None:
        strata[units] = np.unique(classes, return_inverse=True)[1]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), strata, -sizes))
    loads, numbers = [(0, number) for number in range(count)], np.empty(len(sizes), dtype=int)
    for unit, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, numbers[unit] = loads[0]
        heapq.heapreplace(loads, (load + size, loads[0][1]))
    return numbers[units]


def scaffolds(smiles: Array) -> Array:
    """Each molecule's rings and the chains between them. Those without rings share ""."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    return _canonical(smiles, MurckoScaffold.GetScaffoldForMol)


def _canonical(smiles: Array, part: Callable[[Any], Any] = lambda molecule: molecule) -> Array:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        parts = ((text, part(Chem.MolFromSmiles(text))) for text in set(smiles))
        written = {text: Chem.MolToSmiles(piece, isomericSmiles=False) for text, piece in parts}
    return objects([written[text] for text in smiles])
