"""The report of a direct fit of a reaction."""
