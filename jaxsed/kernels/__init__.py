"""Forward models: pure array code that works under ``jit``, ``vmap`` and ``grad``."""

from jaxsed.kernels.amides import amide_hydrogens, beta_carbons, shift_perturbation
from jaxsed.kernels.boltzmann import boltzmann_profile
from jaxsed.kernels.composition import protein_vbar
from jaxsed.kernels.correlograms import decay_rate_per_s, field_correlations
from jaxsed.kernels.ctf import Optics, contrast_transfer
from jaxsed.kernels.debye import combine_partials, debye_profile, partial_profiles, solvent_factor
from jaxsed.kernels.diffraction import diffraction_patterns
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
from jaxsed.kernels.melting import melt_curve
from jaxsed.kernels.nitroxide import cloud_rates, label_cloud
from jaxsed.kernels.paramagnetic import (
    fit_metal,
    intensity_ratios,
    pcs_basis,
    pre_rates,
    pseudocontact_shifts,
)
from jaxsed.kernels.projection import atoms_to_map, project_atoms, project_map
from jaxsed.kernels.rdc import dipolar_couplings, fit_tensor, tensor_basis
from jaxsed.kernels.reacting.profiles import reacting_cells, reacting_profiles
from jaxsed.kernels.rmsd import rmsd_matrix, superposed_rmsd
from jaxsed.kernels.rotations import euler_to_matrix, quaternion_to_matrix, vector_to_matrix
from jaxsed.kernels.steps import step_profiles
from jaxsed.kernels.steric import NH_DIPOLAR_HZ, steric_alignment
from jaxsed.kernels.surface import exposed_fraction
from jaxsed.kernels.torsions import Linkage, torsion_coordinates

__all__ = [
    "NH_DIPOLAR_HZ",
    "GilbertBoundaries",
    "LammTable",
    "Linkage",
    "Optics",
    "Solvent",
    "amide_hydrogens",
    "atoms_to_map",
    "beta_carbons",
    "boltzmann_profile",
    "cloud_rates",
    "combine_partials",
    "contrast_transfer",
    "debye_profile",
    "decay_rate_per_s",
    "diffraction_patterns",
    "diffusion_cm2_s",
    "dipolar_couplings",
    "equilibrium_um",
    "euler_to_matrix",
    "exposed_fraction",
    "field_correlations",
    "fit_metal",
    "fit_tensor",
    "gilbert_boundaries",
    "intensity_ratios",
    "label_cloud",
    "lamm_profiles",
    "lamm_table",
    "melt_curve",
    "molar_mass_kda",
    "partial_profiles",
    "pcs_basis",
    "pre_rates",
    "project_atoms",
    "project_map",
    "protein_vbar",
    "pseudocontact_shifts",
    "quaternion_to_matrix",
    "reacting_cells",
    "reacting_profiles",
    "rmsd_matrix",
    "sample_lamm",
    "shift_perturbation",
    "solvent_factor",
    "standard_s",
    "step_profiles",
    "steric_alignment",
    "stokes_radius_nm",
    "superposed_rmsd",
    "tensor_basis",
    "torsion_coordinates",
    "vector_to_matrix",
    "water",
]
