"""The report of a chromatogram."""
