"""Size-exclusion chromatograms as Gaussians on a linear background."""
