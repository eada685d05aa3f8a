"""Manifolds of snapshots: diffusion maps, Isomap and GTM, on any array."""
