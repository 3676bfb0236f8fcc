"""The family that the estimators learn on strings, and its members."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_number, check_whole
from eukern.kernels.base import Parts
from eukern.kernels.family import Evaluator, Family
from eukern.kernels.mixture import Mixture
from eukern.kernels.string_terms import Closeness, Cosine, Size, SumOfTerms, Term
from eukern.kernels.strings import LONGEST, check_flag, check_weights
from eukern.kernels.value import show
from eukern.pairs.sequences import Sequences, encode
from eukern.pairs.substrings import Pattern
from eukern.runtime.arrays import Array

_BY_LENGTH = ("contiguous", "spaced", "aligned")
_GAPS = (1, 2, 3)
_COMPOSITION = Cosine(Pattern(1), power=1.0)
_POSITIONS = Cosine(Pattern(1, aligned=True))

_ALIGNED_SHARE = 0.9
_LONGEST_UNALIGNED = 2
# Longer ones would double the cost on long strings, and added no accuracy.
_LONGEST_SPACED = 2
_SAMPLE_ROWS = 256
_NEGLIGIBLE_SHARE = 1e-4
# Below this, the distances between unit vectors are rounding errors.
_LEAST_SCALE = 1e-6


@dataclass(frozen=True, kw_only=True)
class SubsequenceMixture(SumOfTerms):
    """k(x, y) = a weighted sum of similarities of two strings, each from 0 to 1.

    This is a member of `SubsequenceFamily`. Each argument but the scales is a weight. The first
    three kinds are cosines of the square roots of counts, and give 0 if a string is too short.

    Parameters
    ----------
    contiguous
        Weights of the substrings of length 1, 2, 3..., wherever they lie.
    spaced
        Weights of the subsequences of length 2, 3... with one gap in the middle. The gap is 1, 2
        or 3 symbols wide, the same in both strings.
    aligned
        Weights of the substrings of length 1, 2, 3... at the same position in both strings.
    composition
        The weight of exp(-|u - v|^2 / composition_scale), where u and v count the symbols and
        are scaled to norm 1.
    mismatches
        The weight of exp(-|u - v|^2 / mismatch_scale), where u and v count the symbols at each
        position. For strings of one length, |u - v|^2 is twice the share of mismatches.
    size
        The weight of (1 + the shorter string's length) / (1 + the longer one's).
    composition_scale, mismatch_scale
        Positive numbers.
    """

    contiguous: tuple[float, ...] = ()
    spaced: tuple[float, ...] = ()
    aligned: tuple[float, ...] = ()
    composition: float = 0.0
    mismatches: float = 0.0
    size: float = 0.0
    composition_scale: float = 1.0
    mismatch_scale: float = 1.0

    def __post_init__(self) -> None:
        for name in _BY_LENGTH:
            check_weights(self, name)
        for name in ("composition", "mismatches", "size"):
            check_number(self, name, zero=True)
        for name in ("composition_scale", "mismatch_scale"):
            check_number(self, name)

    @property
    def _terms(self) -> list[tuple[float, Term]]:
        terms: list[tuple[float, Term]] = [
            *((w, Cosine(Pattern(k))) for k, w in enumerate(self.contiguous, 1)),
            *((w, Cosine(Pattern(k, _GAPS))) for k, w in enumerate(self.spaced, 2)),
            *((w, Cosine(Pattern(k, aligned=True))) for k, w in enumerate(self.aligned, 1)),
            (self.composition, Closeness(_COMPOSITION, self.composition_scale)),
            (self.mismatches, Closeness(_POSITIONS, self.mismatch_scale)),
            (self.size, Size()),
        ]
        return [(weight, term) for weight, term in terms if weight > 0]


@dataclass(frozen=True, kw_only=True)
class SubsequenceFamily(Family):
    """K = sum w_(kind, length) K_(kind, length), over ways in which two strings can match.

    The estimators learn this family on strings. `SubsequenceMixture` defines the kinds.

    Parameters
    ----------
    max_length
        The length of the longest subsequences.
    aligned
        Whether a position means the same in every string. If so, substrings of every length are
        also matched by position; if not, only those up to length 2. By default, whether 90% of
        the training strings that are not empty have one length.
    scales
        The members' `composition_scale` and `mismatch_scale`. By default, the mean squared
        distances between training strings.
    """

    max_length: int = 5
    aligned: bool | None = None
    scales: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        check_whole(self, "max_length", least=1, most=LONGEST)
        if self.aligned is not None:
            check_flag(self, "aligned")
        if self.scales is not None:
            check_weights(self, "scales")
            if len(self.scales) != 2 or not all(self.scales):
                raise ValueError(f"scales must be two positive numbers, not {show(self.scales)}.")

    def fitted_to(self, table: Table) -> "SubsequenceFamily":
        rows = self.prepare(table)
        rows = rows[rows.lengths > 0]
        commonest = np.unique(rows.lengths, return_counts=True)[1].max(initial=0)
        aligned = commonest >= _ALIGNED_SHARE * len(rows) if self.aligned is None else self.aligned
        sample = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
        scales = self.scales or tuple(_spread(term, sample) for term in (_COMPOSITION, _POSITIONS))
        return self.replace(aligned=aligned, scales=scales)

    @property
    def _kinds(self) -> list[tuple[str, int]]:
        """For each weight, the member's argument and the length of what it compares."""
        longest = self.max_length
        by_position = longest if self.aligned else min(longest, _LONGEST_UNALIGNED)
        return [
            *(("contiguous", k) for k in range(1, longest + 1)),
            *(("spaced", k) for k in range(2, min(longest, _LONGEST_SPACED) + 1)),
            *(("aligned", k) for k in range(1, by_position + 1)),
            ("composition", 1),
            ("mismatches", 1) if self.aligned else ("size", 0),
        ]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(
            f"{kind}, length {k}" if kind in _BY_LENGTH else kind for kind, k in self._kinds
        )

    def prepare(self, table: Table) -> Sequences:
        return encode(table.sequences(self))

    def on(self, rows: Sequences) -> Evaluator:
        members = tuple(map(self.at, np.eye(len(self._kinds))))
        return Mixture(members).on(Parts((rows,) * len(members)))

    def at(self, weights: Array) -> SubsequenceMixture:
        if np.shape(weights) != (len(self._kinds),):
            raise ValueError(f"{self!r} takes {len(self._kinds)} weights, not {show(weights)}.")
        kept = np.where(np.abs(weights) < _NEGLIGIBLE_SHARE * np.sum(weights), 0.0, weights)
        arguments: dict[str, Any] = dict.fromkeys(_BY_LENGTH, ())
        for (kind, _), weight in zip(self._kinds, kept, strict=True):
            arguments[kind] = (*arguments[kind], weight) if kind in _BY_LENGTH else weight
        composition, mismatch = self.scales or (1.0, 1.0)
        return SubsequenceMixture(
            **arguments, composition_scale=composition, mismatch_scale=mismatch
        )

    def order_variances(self, weights: Array, rows: Sequences) -> Array:
        """The mean of k(x, x) by subsequence length. Length 0 is the strings' size alone."""
        means = [self.at(alone).diagonal(rows).mean() for alone in np.diag(weights)]
        return np.bincount([length for _, length in self._kinds], means)


def _spread(cosine: Cosine, rows: Sequences) -> float:
    """The mean squared distance between the rows' vectors, or 1 if they are all alike."""
    centre = cosine.vectors(rows).sum(axis=0) / max(len(rows), 1)
    spread = 2 * (1 - float(centre @ centre))
    return spread if spread > _LEAST_SCALE else 1.0
