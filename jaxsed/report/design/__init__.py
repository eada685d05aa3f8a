"""The report of a designed experiment."""
