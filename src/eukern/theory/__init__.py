"""The results of Kothari and Livni as functions: certificates, norms and bounds."""

from eukern.theory.bounds import (
    Bound,
    empirical_rademacher,
    rademacher_bound,
    rademacher_constant,
    regularization,
    risk_bound,
    sample_size,
)
from eukern.theory.certificate import Certificate, certify
from eukern.theory.conjunctions import ConjunctionNorm, conjunction_norm
from eukern.theory.norms import function_norm, least_norm, universal_factor
from eukern.theory.witness import Asymmetry, Witness

__all__ = [
    "Asymmetry",
    "Bound",
    "Certificate",
    "ConjunctionNorm",
    "Witness",
    "certify",
    "conjunction_norm",
    "empirical_rademacher",
    "function_norm",
    "least_norm",
    "rademacher_bound",
    "rademacher_constant",
    "regularization",
    "risk_bound",
    "sample_size",
    "universal_factor",
]
