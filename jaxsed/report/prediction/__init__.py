"""The report of the data predicted for a pool."""
