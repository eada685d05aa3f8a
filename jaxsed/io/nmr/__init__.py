"""Readers of couplings, paramagnetic data and chemical shifts."""
