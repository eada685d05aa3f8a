"""The report of a sampled pool."""
