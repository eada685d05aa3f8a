"""Pools of clash-free conformers, made by turning the torsions of one structure."""
