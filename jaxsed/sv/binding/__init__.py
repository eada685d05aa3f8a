"""Binding isotherms: K_D and the s of the complex from a concentration series."""
