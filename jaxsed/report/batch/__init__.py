"""The index report of a batch."""
