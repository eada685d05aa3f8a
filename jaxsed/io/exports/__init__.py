"""Exports of melting, chromatography and light-scattering instruments, told by content."""
