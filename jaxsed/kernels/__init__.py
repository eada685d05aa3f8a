"""Forward models: pure array code that works under ``jit``, ``vmap`` and ``grad``."""

from jaxsed.kernels.boltzmann import boltzmann_profile
from jaxsed.kernels.composition import protein_vbar
from jaxsed.kernels.debye import combine_partials, debye_profile, partial_profiles, solvent_factor
from jaxsed.kernels.gilbert import GilbertBoundaries, gilbert_boundaries
from jaxsed.kernels.hydrodynamics import (
    Solvent,
    diffusion_cm2_s,
    molar_mass_kda,
    standard_s,
    stokes_radius_nm,
    water,
)
from jaxsed.kernels.lamm.profiles import lamm_profiles, lamm_table, sample_lamm
from jaxsed.kernels.lamm.table import LammTable
from jaxsed.kernels.mass_action import equilibrium_um
from jaxsed.kernels.reacting.profiles import reacting_cells, reacting_profiles
from jaxsed.kernels.steps import step_profiles
from jaxsed.kernels.surface import exposed_fraction

__all__ = [
    "GilbertBoundaries",
    "LammTable",
    "Solvent",
    "boltzmann_profile",
    "combine_partials",
    "debye_profile",
    "diffusion_cm2_s",
    "equilibrium_um",
    "exposed_fraction",
    "gilbert_boundaries",
    "lamm_profiles",
    "lamm_table",
    "molar_mass_kda",
    "partial_profiles",
    "protein_vbar",
    "reacting_cells",
    "reacting_profiles",
    "sample_lamm",
    "solvent_factor",
    "standard_s",
    "step_profiles",
    "stokes_radius_nm",
    "water",
]
