"""Paramagnetic relaxation enhancement by a spin label."""

from jaxsed.ensemble.nmr.fitting import predict_relaxation as predict

__all__ = ["predict"]
