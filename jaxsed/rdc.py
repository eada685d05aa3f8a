"""Residual dipolar couplings: the tensor of one structure, and the steric prediction."""

from jaxsed.ensemble.nmr.alignment import amide_rdcs as steric_matrix
from jaxsed.ensemble.nmr.fitting import fit_rdc as fit
from jaxsed.ensemble.nmr.fitting import predict_alignment as predict

__all__ = ["fit", "predict", "steric_matrix"]
