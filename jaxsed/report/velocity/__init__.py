"""The report of a sedimentation velocity fit."""
