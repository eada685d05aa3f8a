"""The report of a tree trained on crystallization outcomes."""
