"""A small call of every differentiable public kernel and solver, for test_transforms.py."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxsed import kernels as k
from jaxsed import solvers


class Case(NamedTuple):
    #: the public names that the call goes through
    names: str
    function: Callable
    #: its arguments, all of which are differentiated
    point: dict
    #: other values of some, where a careless formula has no finite gradient
    edge: dict
    #: of differences, as a share of each value; float32 kernels need a long one
    step: float = 1e-6
    tolerance: float = 1e-5


CASES = []
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape)


def first_zero(values):
    return np.concatenate([0 * values[:1], values[1:]])


def case(names, edge=None, step=1e-6, tolerance=1e-5, **point):
    def add(function):
        CASES.append(Case(names, function, point, edge or {}, step, tolerance))

    return add


CELL = {"rpm": 50_000.0, "meniscus_cm": 6.0, "bottom_cm": 7.2}
SCANS = {"times_s": np.array([90.0, 3000.0]), "radii_cm": np.array([6.02, 6.2, 6.35, 7.15])}
XYZ, SIZES = 2.5 * normal(8, 3), RANDOM.uniform(1.4, 1.9, 8)
TENSOR = np.array([[1.0, 0.4, -0.2], [0.4, 2.0, 0.7], [-0.2, 0.7, -3.0]])


@case(
    "lamm_profiles lamm_table sample_lamm",
    {"s": [0.0, -3.0], "ramp_s": 0.0, "times_s": [0.0, 10.0]},
    1e-5,
    1e-4,
    **{"s": [4.3, 7.0], "d": [6e-7, 4e-7], "ramp_s": 150.0} | CELL | SCANS,
)
def _(s, d, **run):
    return k.lamm_profiles(s, d, **run)  # which is no more than the other two


@case(
    "reacting_profiles",
    {"s": [0.0, 0.0, 0.0], "loading": [0.0, 3.0], "koff_per_s": 0.0},
    **{"s": [2.5, 3.5, 5.0], "d": [9e-7, 8e-7, 7e-7], "loading": [3.0, 2.0]} | CELL | SCANS,
    **{"kd_um": 3.0, "koff_per_s": 1e-3, "ramp_s": 150.0},
)
def _(s, d, loading, **run):
    return k.reacting_profiles(s, d, loading, **run, cells=64)


@case(
    "equilibrium_um gilbert_boundaries",
    {"loading": [0.0, 3.0]},
    s=[2.5, 3.5, 5.0],
    loading=[3.0, 2.0],
    kd=3.0,
)
def _(s, loading, kd):
    return k.equilibrium_um(loading, kd_um=kd), k.gilbert_boundaries(s, loading, kd_um=kd, slices=4)


@case("step_profiles", {"hats": [[-1.0, 0.0, 1.0]]}, hats=[[2.0, 4.0, 7.0]], w2t=[8e10], wall=6.0)
def _(hats, w2t, wall):
    cell = {"meniscus_cm": wall, "bottom_cm": 7.2, "radii_cm": SCANS["radii_cm"]}
    return k.step_profiles(hats, omega2t=w2t, **cell)


@case("boltzmann_profile", {"mass": 0.0}, mass=300.0, radii=[6.5, 7.1], kelvin=293.0, **CELL)
def _(mass, radii, **run):
    return k.boltzmann_profile(mass, radii, **run)


@case(
    "water diffusion_cm2_s molar_mass_kda standard_s stokes_radius_nm",
    {"s": 0.0},
    **{"s": 4.3, "ff0": 1.3, "vbar": 0.73, "celsius": 25.0},
)
def _(s, ff0, vbar, celsius):
    buffer = {"vbar": vbar, "solvent": k.water(celsius)}
    d = k.diffusion_cm2_s(s, ff0, **buffer)
    radius = k.stokes_radius_nm(d, solvent=buffer["solvent"])
    return d, k.molar_mass_kda(s, d, **buffer), k.standard_s(s, **buffer), radius


@case("decay_rate_per_s field_correlations", {"q": 0.0}, radii=[2.0, 30.0], q=0.02, delays=[1e-5])
def _(radii, q, delays):
    rates = k.decay_rate_per_s(radii, q_per_nm=q, solvent=k.water(20.0))
    return k.field_correlations(rates, delays)


@case("melt_curve", {"tw": 0.01}, t=[30.0, 52.0], tm=50.0, tw=2.0, folded=[1, 0.1], unfolded=[5, 1])
def _(t, **melt):
    return k.melt_curve(t, **melt)


ATOMS = {"xyz": XYZ, "q": [0.05, 0.3], "electrons": 4 * SIZES, "volumes": 9 * SIZES}
NO_ANGLE = {"q": [0.0, 0.3], "electrons": first_zero(SIZES), "volumes": first_zero(SIZES)}


@case("debye_profile solvent_factor", NO_ANGLE, 1e-3, 1e-2, c1=1.02, **ATOMS)
def _(xyz, q, c1, **atoms):
    return k.debye_profile(xyz, q, **atoms, factor=k.solvent_factor(q, c1, 1.6), reach=20.0)


@case("partial_profiles combine_partials", NO_ANGLE, 1e-3, 1e-2, c2=0.5, exposed=SIZES / 3, **ATOMS)
def _(xyz, q, c2, **atoms):
    return k.combine_partials(k.partial_profiles(xyz, q, **atoms, reach=20.0), 1.1, c2)


@case("exposed_fraction", {"radii": first_zero(SIZES)}, 5e-5, 1e-2, xyz=XYZ, radii=SIZES)
def _(xyz, radii):
    return k.exposed_fraction(xyz, radii)


@case("steric_alignment", {"radii": first_zero(SIZES)}, xyz=XYZ, radii=SIZES)
def _(xyz, radii):
    return k.steric_alignment(xyz, radii, directions=16)


@case("amide_hydrogens beta_carbons", n=XYZ[0], ca=XYZ[1], c=XYZ[2])
def _(n, ca, c):
    return k.amide_hydrogens(c, n, ca), k.beta_carbons(n, ca, c)


@case("shift_perturbation", {"h": 0.0, "n": 0.0}, h=0.1, n=0.7)
def _(h, n):
    return k.shift_perturbation(h, n)


@case(
    "dipolar_couplings tensor_basis fit_tensor",
    {"weights": first_zero(SIZES), "noise": np.zeros(8)},
    **{"bonds": XYZ, "tensor": TENSOR, "noise": normal(8), "weights": SIZES},
)
def _(bonds, tensor, noise, weights):
    return k.fit_tensor(k.tensor_basis(bonds), k.dipolar_couplings(bonds, tensor) + noise, weights)


@case("pseudocontact_shifts pcs_basis", nuclei=XYZ, metal=[9.0, 1.0, 2.0], tensor=TENSOR)
def _(nuclei, metal, tensor):
    return k.pseudocontact_shifts(nuclei, metal, tensor), k.pcs_basis(nuclei, metal)


@case(
    "fit_metal",
    {"weights": first_zero(np.ones(14))},
    1e-4,
    1e-3,
    **{"nuclei": 5 * normal(14, 3), "noise": 1e-3 * normal(14), "weights": np.ones(14)},
)
def _(nuclei, noise, weights):
    metal = jnp.array([9.0, 1.0, 2.0])
    shifts = k.pseudocontact_shifts(nuclei, metal, TENSOR) + noise
    return k.fit_metal(metal + 0.1, nuclei, shifts, weights)[:3]


@case("pre_rates intensity_ratios", nuclei=XYZ, label=[19.0, 1.0, 2.0], tau=5.0, r2=12.0)
def _(nuclei, label, tau, r2):
    rates = k.pre_rates(nuclei, label, tau_c_ns=tau, larmor_mhz=600.0)
    return k.intensity_ratios(rates, r2_per_s=r2, delay_ms=10.0)


@case("label_cloud cloud_rates", None, 1e-4, 1e-2, xyz=XYZ, nuclei=XYZ + 15, tau=5.0)
def _(xyz, nuclei, tau):
    cloud = k.label_cloud(xyz[:3], xyz, np.arange(8) > 2)
    return k.cloud_rates(nuclei, *cloud, tau_c_ns=tau, tau_t_ns=0.5, larmor_mhz=600.0)


@case("superposed_rmsd rmsd_matrix", {"second": XYZ}, first=XYZ, second=XYZ + normal(8, 3))
def _(first, second):
    return k.superposed_rmsd(first, second), k.rmsd_matrix(first[None], second[None])


@case("torsion_coordinates", {"turns": [0.0, 0.0]}, turns=[0.4, -1.0], xyz=XYZ)
def _(turns, xyz):
    linkage = k.Linkage(xyz[2:6].reshape(2, 2, 3), jnp.array([0, 1]))
    return k.torsion_coordinates(turns, xyz, jnp.array([0, 0, 0, 1, 1, 2, 2, 2]), linkage)


@case(
    "euler_to_matrix quaternion_to_matrix vector_to_matrix",
    {"turn": np.zeros(3)},
    **{"turn": [0.3, -0.5, 0.9], "quaternion": [0.2, 0.4, -0.7, 0.5]},
)
def _(turn, quaternion):
    return k.euler_to_matrix(turn), k.quaternion_to_matrix(quaternion), k.vector_to_matrix(turn)


POSES = np.linalg.qr(normal(1, 3, 3))[0]
NO_WEIGHT = {"weights": first_zero(SIZES)}


@case("contrast_transfer", {"at": np.zeros((2, 2))}, at=0.05 * normal(2, 2), u=1e4, v=1.1e4)
def _(at, u, v):
    return k.contrast_transfer(at, k.Optics(u, v, 30.0))


@case("project_atoms", NO_WEIGHT, xyz=XYZ, weights=SIZES, poses=POSES, shifts=[[0.3, -0.6]])
def _(xyz, weights, poses, shifts):
    return k.project_atoms(xyz, weights, poses, size=6, pixel_a=3.0, shifts_px=shifts)


@case("atoms_to_map project_map", NO_WEIGHT, xyz=XYZ, weights=SIZES, poses=POSES)
def _(xyz, weights, poses):
    return k.project_map(k.atoms_to_map(xyz, weights, size=6, pixel_a=3.0), poses)


@case(
    "diffraction_patterns",
    {"q": np.zeros((3, 3))} | NO_WEIGHT,
    **{"xyz": XYZ, "weights": SIZES, "poses": POSES, "q": 0.05 * normal(3, 3)},
)
def _(xyz, weights, poses, q):
    carbon = jnp.array([[2.31, 1.02, 1.589, 0.865, 20.84, 10.21, 0.569, 51.65, 0.216]])
    return k.diffraction_patterns(xyz, weights[:, None], carbon, poses, q=q)


KERNEL = np.exp(-((np.linspace(0, 1, 6)[:, None] - np.linspace(0, 1, 30)) ** 2) / 0.02)
PROBLEM = {"kernel": KERNEL, "data": KERNEL[1] + 0.5 * KERNEL[4] + 0.05 * normal(30)}
PRIOR = RANDOM.uniform(0.5, 2, 6)
ROUGHNESS = solvers.curvature(np.arange(6.0))
HELD = {"prior": first_zero(PRIOR)}


@case("normal_equations nnls", {"kernel": first_zero(KERNEL)}, **PROBLEM)
def _(kernel, data):
    return solvers.nnls(solvers.normal_equations(kernel, data))[:2]


@case("penalized Tikhonov", HELD | {"alpha": 0.0}, prior=PRIOR, alpha=0.1, **PROBLEM)
def _(kernel, data, prior, alpha):
    problem = solvers.normal_equations(kernel, data)
    return solvers.penalized(problem, solvers.Tikhonov(prior, ROUGHNESS), alpha)[:2]


@case("regularize Entropy", HELD, 1e-3, 1e-3, prior=PRIOR, ratio=1.3, **PROBLEM)
def _(kernel, data, prior, ratio):
    problem = solvers.normal_equations(kernel, data)
    found = solvers.regularize(problem, solvers.Entropy(prior), chi2_ratio=ratio)
    return found.x, found.chi2, found.alpha


@case("maximum_entropy", HELD, kernel=KERNEL, data=PROBLEM["data"], prior=PRIOR, theta=0.5)
def _(kernel, data, **options):
    return solvers.maximum_entropy(kernel, data, **options)[:2]


@case("gauss_newton_step", {"damping": [0.0, 0.0]}, high=[9.0, 0.2], damping=[0.1, 0.2], **PROBLEM)
def _(kernel, data, **limits):
    joint = solvers.normal_equations(kernel[np.array([0, 1, 2, 3, 5, 4])], data)
    free, low = jnp.ones(4, bool), jnp.full(2, -9.0)
    return solvers.gauss_newton_step(joint, jnp.ones(4), free=free, low=low, **limits)
