"""Thermal melts: differential scanning fluorimetry with a dye, or without."""
