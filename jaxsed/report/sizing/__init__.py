"""The report of light-scattering measurements."""
