"""Diffraction frames and their detectors: CXI, Dragonfly's files, and plain arrays."""

from jaxsed.io.photons.detector import Detector
from jaxsed.io.photons.opening import Photons, describe, is_photons, open_photons

__all__ = ["Detector", "Photons", "describe", "is_photons", "open_photons"]
