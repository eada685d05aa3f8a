"""The report of a sedimentation equilibrium fit."""
