"""What the `kernel` parameter offers to learn from."""

import numpy as np

from eukern.data.table import Table
from eukern.encoding.schema import Schema
from eukern.encoding.vectors import ColumnPicker, SetEncoder
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.encoded import EncodedFamily, Encoder
from eukern.kernels.family import Family
from eukern.kernels.mixture import Mixture
from eukern.kernels.single import SingleKernel
from eukern.learning.automatic import automatic_families
from eukern.runtime.linalg import cholesky

_PROBED_ROWS = 256
# Of the largest entry. It lets through a matrix that was rounded to float32.
_ROUNDING = 1e-5


def candidate_families(table: Table, schema: Schema, given: Kernel | Family | None) -> list[Family]:
    """The family to learn and, perhaps, a refinement of it. A fixed kernel is a family of one."""
    if given is None:
        return automatic_families(table, schema)
    family = SingleKernel(given) if isinstance(given, Kernel) else given
    encoder = _declared_encoder(table, schema)
    return [(family if encoder is None else EncodedFamily(encoder, family)).fitted_to(table)]


def _declared_encoder(table: Table, schema: Schema) -> Encoder | None:
    """A given kernel sees X as it is, but for ignored columns and SMILES."""
    used = np.delete(np.arange(schema.width), schema.columns("ignore"))
    if not schema.fingerprints:
        return None if len(used) == schema.width else ColumnPicker(used)
    if len(used) > 1:
        raise ValueError(
            'A kernel of your own takes one SMILES column and no others. Use kernel="auto", or '
            'declare the others as "ignore".'
        )
    return SetEncoder.for_smiles(table, *schema.fingerprints[0])


def require_semidefinite(family: Family, rows: Rows) -> None:
    """Try each kernel of a user's list, or the one kernel, on a sample of the rows."""
    inner = family.family if isinstance(family, EncodedFamily) else family
    if not isinstance(inner, (Mixture, SingleKernel)):
        return
    evaluate = family.on(rows[:_PROBED_ROWS])
    for label, unit in zip(family.labels, np.eye(len(family.labels)), strict=True):
        gram = evaluate(unit)[0]
        size = np.abs(gram).max()
        if np.abs(gram - gram.T).max() > _ROUNDING * size:
            raise ValueError(f"The kernel {label} is not symmetric on the training rows.")
        try:
            cholesky(gram + (_ROUNDING * size or 1.0) * np.eye(len(gram)))
        except np.linalg.LinAlgError:
            raise not_a_kernel(label) from None


def not_a_kernel(name: str) -> ValueError:
    return ValueError(
        f"The kernel {name} is not positive semidefinite: its matrix on the training rows has a "
        "negative eigenvalue. eukern.kernels.check_psd gives a witness."
    )
