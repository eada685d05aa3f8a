"""The report of the variables of protein sequences."""
