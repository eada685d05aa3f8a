"""The report of a fit to a scattering curve."""
