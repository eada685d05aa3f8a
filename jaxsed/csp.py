"""Chemical shift perturbation."""

from jaxsed.ensemble.nmr.perturbation import compare_shifts as compare

__all__ = ["compare"]
