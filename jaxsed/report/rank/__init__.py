"""The report of the singular values of an ensemble's matrices."""
