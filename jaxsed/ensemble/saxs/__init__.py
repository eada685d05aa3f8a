"""Small-angle X-ray scattering of structures and pools."""
