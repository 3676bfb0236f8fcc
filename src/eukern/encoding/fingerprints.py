"""Morgan fingerprints of SMILES strings, through RDKit."""

import numbers
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from eukern.runtime.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Fingerprint:
    """How a column of SMILES becomes a Morgan fingerprint. Give it in `column_types`.

    Parameters
    ----------
    radius
        How many bonds an atom's environment reaches.
    n_bits
        The width into which environments are folded.
    counts
        Whether to count environments, rather than only note that they occur.
    chirality
        Whether stereoisomers differ.
    """

    radius: int = 2
    n_bits: int = 2048
    counts: bool = True
    chirality: bool = False

    def __post_init__(self) -> None:
        for name, least, most in (("radius", 0, 16), ("n_bits", 1, 1 << 24)):
            value = getattr(self, name)
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                raise ValueError(f"{name} must be an integer in {least}..{most}, not {value!r}.")


def fingerprints(smiles: Array, settings: Fingerprint, label: str) -> sparse.csr_array:
    """One row of counts or bits for each molecule."""
    rows = []
    for text in smiles:
        features = _features(text, settings)
        if features is None:
            raise ValueError(f"The {label} holds {text!r}, which is not a valid SMILES string.")
        rows.append(features)
    starts = np.cumsum([0, *(row.shape[1] for row in rows)])
    columns, counts = np.hstack([np.empty((2, 0), dtype=np.int32), *rows])
    values = counts if settings.counts else np.ones_like(counts)
    return sparse.csr_array((values, columns, starts), shape=(len(rows), settings.n_bits))


def parses(smiles: Any, settings: Fingerprint | None = None) -> Array:
    """Whether RDKit can read each string."""
    settings = settings or Fingerprint()
    return np.array([_features(text, settings) is not None for text in smiles], dtype=bool)


# A fit meets each molecule several times, and parsing is the slowest step.
@lru_cache(maxsize=1 << 16)
def _features(text: str | None, settings: Fingerprint) -> Array | None:
    generator = _generator(settings)
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(text) if isinstance(text, str) and text.isascii() else None
        if text is None or molecule is None or molecule.GetNumAtoms() == 0:
            return None
        # RDKit takes what follows a space for a name, and so would read "CC O" as ethane.
        if molecule.HasProp("_Name") and Chem.MolFromSmiles("".join(text.split())) is not None:
            return None
    counts = generator.GetCountFingerprint(molecule).GetNonzeroElements()
    return np.array(sorted(counts.items()), dtype=np.int32).T


@lru_cache(maxsize=8)
def _generator(settings: Fingerprint) -> Any:
    try:
        from rdkit.Chem import rdFingerprintGenerator
    except ImportError as error:
        raise ImportError('SMILES columns need RDKit: install eukern\'s "chem" extra.') from error
    return rdFingerprintGenerator.GetMorganGenerator(
        radius=int(settings.radius),
        fpSize=int(settings.n_bits),
        includeChirality=bool(settings.chirality),
    )
