"""Readers and writers, one per format family, and the result store."""
