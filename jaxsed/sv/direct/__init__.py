"""Coupled Lamm equations, fitted to the scans of a whole concentration series."""
