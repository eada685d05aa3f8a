"""Helpers that every layer shares. Importing this package does not import JAX."""
