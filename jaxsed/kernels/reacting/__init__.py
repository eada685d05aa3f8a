"""Lamm equations coupled by a reaction."""
