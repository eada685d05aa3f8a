"""Pseudocontact shifts: the susceptibility tensor and the position of the metal."""

from jaxsed.ensemble.nmr.fitting import fit_pcs as fit

__all__ = ["fit"]
