"""One plain dataclass per analysis, shared by Python and the command line. No JAX is imported."""
