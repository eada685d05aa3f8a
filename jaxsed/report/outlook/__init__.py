"""The report of the crystallization outlooks of samples."""
