"""The report of a plate of melting curves."""
