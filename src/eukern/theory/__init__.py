"""The results of Kothari and Livni as functions: certificates, norms and bounds."""

from eukern.theory.certificate import Certificate, certify
from eukern.theory.witness import Asymmetry, Witness

__all__ = ["Asymmetry", "Certificate", "Witness", "certify"]
