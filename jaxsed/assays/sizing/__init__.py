"""Dynamic light scattering: cumulants, size distributions and their peaks."""
