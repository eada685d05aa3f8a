"""PRE data matched to nuclei, the spin label, and the rates that it causes."""

import os
import re
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import spread
from jaxsed.ensemble.nmr.couplings import GYROMAGNETIC
from jaxsed.ensemble.nmr.sites import Lookup, Matched, Residue, match, values_and_errors
from jaxsed.ensemble.nmr.streaming import Nuclei, check_finite, stream
from jaxsed.io.atoms import Pool
from jaxsed.io.nmr.reading import pick, read
from jaxsed.io.nmr.rows import Measurements, Row, atom_name, listed
from jaxsed.kernels.amides import beta_carbons
from jaxsed.kernels.nitroxide import cloud_rates, label_cloud
from jaxsed.kernels.paramagnetic import pre_rates
from jaxsed.settings.nmr import PreData

_ERRORS = {"ratio": (0.05, "0.05"), "gamma2": (1.0, "1/s")}
_NS_PER_KDA = 0.6  # of a compact protein in water near 25 C
_KDA_PER_HEAVY_ATOM = 0.0142
_LARGEST_RATIO = 2.0


class Label(NamedTuple):
    residue: Residue
    atoms: list[int]  # one, or N, CA and C where C-beta has to be built
    name: str
    #: for a flexible label, which atoms are in its way
    obstacles: NDArray | None = None


class Relaxation(NamedTuple):
    data: Measurements
    kind: str  # ratio or gamma2
    matched: Matched
    values: NDArray
    errors: NDArray
    warnings: list[str]


def find_label(lookup: Lookup, settings: PreData, prefix: str) -> Label:
    flag = f"--{prefix}label"
    if settings.label is None:
        raise InputError(f"PREs need the spin label's place. Give its residue, as in {flag} 17.")
    residue = lookup.residue_at(settings.label, flag)
    names = lookup.residues[residue]
    atom = atom_name(settings.label.atom) or (next(iter(names)) if len(names) == 1 else "CB")
    name = f"{residue[0]} {residue[1]} {atom}".strip()
    flexible = settings.label_model == "mtsl"
    if flexible and (settings.label.atom or not {"N", "CA", "C"} <= set(names)):
        raise InputError(f"{flag}: an MTSL label needs an amino acid's number, without an atom.")
    if flexible:
        obstacles = lookup.atoms.element != "H"
        obstacles[[k for own, k in names.items() if own not in ("N", "CA", "C", "O")]] = False
        backbone = [names["N"], names["CA"], names["C"]]
        return Label(residue, backbone, name.removesuffix(atom) + "MTSL", obstacles)
    if atom in names:
        return Label(residue, [names[atom]], name)
    if not {"N", "CA", "C"} <= set(names):
        raise InputError(
            f"{flag}: residue {residue[1]} is not an amino acid, so name one of its atoms: "
            f"{listed(list(names), 25)}."
        )
    return Label(residue, [names["N"], names["CA"], names["C"]], f"{name} (built)")


def correlation_time(
    lookup: Lookup, label: Label, settings: PreData, prefix: str
) -> tuple[float, list[str]]:
    """In ns, with a warning for each reason why the rates are known only up to a factor."""
    element = lookup.atoms.element[label.atoms[0]]
    doubts = [
        f"The label is {element}, but the rates are those of a nitroxide, so their scale is off."
    ] * (element not in ("H", "C", "N", "O", "S", "P"))
    if settings.tau_c_ns:
        return settings.tau_c_ns, doubts
    tau = _NS_PER_KDA * _KDA_PER_HEAVY_ATOM * int(np.sum(lookup.atoms.element != "H"))
    return tau, [
        *doubts,
        f"The correlation time is estimated from the mass as {tau:.2g} ns, and the rates are "
        f"nearly proportional to it. Give it with --{prefix}tau-c-ns.",
    ]


def _kind(name: str, values: NDArray, path: str, stated: str, flag: str) -> str:
    """Ratios lie between 0 and about 1. Rates that all did would show no label at all."""
    small = bool(np.all((values > -0.5) & (values <= _LARGEST_RATIO)))
    if stated == "auto" and re.search(r"ratio|i_?para|i_?ox", name, re.IGNORECASE):
        stated = "ratio"
    elif stated == "auto" and re.search(r"gamma|\u03b3|r2|rate|hz|1/s|s-1", name, re.IGNORECASE):
        stated = "gamma2"
    if stated == "ratio" and not small:
        worst = values[np.abs(values).argmax()]
        raise InputError(f"{path} holds {worst:g}, which is no intensity ratio. Correct it.")
    if stated != "auto":
        return stated
    if not small and np.mean(values > _LARGEST_RATIO) < 0.05:
        raise InputError(
            f"It is unclear whether {path} holds intensity ratios or rates, since only a few "
            f"values exceed {_LARGEST_RATIO:g}. Correct those, or give {flag} gamma2."
        )
    return "ratio" if small else "gamma2"


def read_relaxation(
    lookup: Lookup, path: str | os.PathLike, settings: PreData, label: Label, prefix: str = ""
) -> Relaxation:
    data = read(path, "pre")
    name, rows, warnings = pick(data, settings.set, f"--{prefix}set")
    every = np.array([row.value for row in rows])
    kind = _kind(name, every, data.path, settings.kind, f"--{prefix}kind")
    matched = match(lookup, rows, settings, data.path, prefix)
    others = [row.sites[0][:3] != label.residue for row in matched.rows]
    if not any(others):
        raise InputError(f"{path} has only the labelled residue itself. Give other residues.")
    if not all(others):
        warnings.append("The labelled residue's own values are left out.")
    matched = matched.only(others)
    usual, text = _ERRORS[kind]
    values, errors, stated = values_and_errors(
        matched.rows, settings.error or usual, bool(settings.error), text, data.path
    )
    return Relaxation(data, kind, matched, values, errors, warnings + matched.warnings + stated)


def all_amides(lookup: Lookup, settings: PreData, label: Label) -> Matched:
    low, high = settings.residues or (-np.inf, np.inf)
    sites = [s for s in lookup.amides() if s[:3] != label.residue and low <= s.residue <= high]
    sites = [site for site in sites if settings.chain in (None, site.chain)]
    if not sites:
        raise InputError(f"{lookup.label} has no amide protons there. It has {lookup.extent()}.")
    rows = [Row((site,), np.nan, np.nan, "", "") for site in sites]
    return Matched(rows, [[lookup.nuclei(site)] for site in sites], [], [])


@jax.jit
def _rates(nuclei: Array, atoms: Array, ratios: Array, tau_c_ns: float, field_mhz: float) -> Array:
    atoms = jnp.moveaxis(atoms.astype(float), -2, 0)
    label = beta_carbons(*atoms) if len(atoms) == 3 else atoms[0]
    return ratios**2 * pre_rates(nuclei, label, tau_c_ns=tau_c_ns, larmor_mhz=field_mhz * ratios)


@jax.jit
def _cloud_rates(
    nuclei: Array,
    backbone: Array,
    xyz: Array,
    obstacles: Array,
    ratios: Array,
    taus_ns: Array,
    field_mhz: float,
) -> Array:
    points, shares = label_cloud(backbone.astype(float), xyz, obstacles)
    times = {"tau_c_ns": taus_ns[0], "tau_t_ns": 1 / jnp.sum(1 / taus_ns)}
    return ratios**2 * cloud_rates(nuclei, points, shares, larmor_mhz=field_mhz * ratios, **times)


def rate_matrix(
    pool: Pool,
    matched: Matched,
    label: Label,
    tau_c_ns: float,
    settings: PreData,
    progress: Progress,
) -> NDArray:
    """[row, conformer] Gamma2 in 1/s."""
    nuclei, mhz = Nuclei.of(matched.nuclei), settings.field_mhz
    ratios = np.array([GYROMAGNETIC.get(row.sites[0].atom[0], 0.0) for row in matched.rows])

    def compute(xyz: NDArray) -> Array:
        positions, site = nuclei.positions(xyz), xyz[:, label.atoms]
        if label.obstacles is None:
            return spread(_rates, 0, 1)(positions, site, ratios, tau_c_ns, mhz)
        taus = np.array([tau_c_ns, settings.tau_i_ns])
        return spread(_cloud_rates, 0, 1, 2)(
            positions, site, xyz, label.obstacles, ratios, taus, mhz
        )

    matrix = np.concatenate([block.T for block in stream(pool, compute, progress, "PREs")], 1)
    check_finite(matrix, matched.rows, pool.label)
    return matrix


def rates_from_ratios(
    ratios: NDArray, errors: NDArray, r2_per_s: float, delay_ms: float
) -> tuple[NDArray, NDArray]:
    """Invert `kernels.intensity_ratios` for positive ratios, and carry their errors along."""
    from scipy.special import wrightomega

    delay = delay_ms / 1e3
    total = np.real(wrightomega(np.log(r2_per_s * delay / ratios) + r2_per_s * delay)) / delay
    return total - r2_per_s, errors / (ratios * (delay + 1 / total))
