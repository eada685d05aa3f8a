"""Simulated diffraction from structures or a trajectory."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError, distance
from scipy.spatial.transform import Rotation

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.io.photons import Detector, geometry
from jaxsed.io.photons.recorded import Recorded
from jaxsed.io.result import provenance
from jaxsed.io.sources import Source, paths_of
from jaxsed.io.structures import open_pool, trajectories
from jaxsed.kernels.rotations import uniform_quaternions
from jaxsed.settings.xfel import XfelSimulate
from jaxsed.xfel import rendering
from jaxsed.xfel.truth import SimulateResult

_DEFAULTS = {"wavelength": 2.5, "distance": 20.0, "pixel_size": 0.3, "beamstop": 3.0}
_MOST_ATOMS, _MOST_MEAN = 5 * 10**7, 1e9
_EXAMPLES = 6


class _Conformers(NamedTuple):
    xyz: list[NDArray]
    numbers: list[NDArray]
    label: str
    checksums: dict[str, str]
    warnings: list[str]


def _atomic_numbers(symbols: NDArray, label: str) -> NDArray:
    import gemmi

    names, kinds = np.unique(symbols, return_inverse=True)
    numbers = np.array([gemmi.Element(str(name)).atomic_number for name in names])
    if len(unknown := names[(numbers < 1) | (numbers > 98)]):
        raise InputError(
            f"{label} has atoms of the unknown element {str(unknown[0])!r}. Give each atom its "
            "element (PDB columns 77-78), or remove it."
        )
    return numbers[kinds]


def _conformers(source: Source, options: XfelSimulate) -> _Conformers:
    """Each input has atoms of its own. Conformers are centred, and not turned."""
    paths = paths_of(source)
    moving = options.topology or any(p.suffix.lower() in trajectories.SUFFIXES for p in paths)
    pools = [open_pool(paths, options.topology)] if moving else [open_pool(p) for p in paths]
    xyz, numbers = [], []
    for pool in pools:
        chains = options.chain.replace(",", " ").split() if options.chain else pool.atoms.chain
        if not (kept := np.isin(pool.atoms.chain, chains)).any():
            present = ", ".join(dict.fromkeys(pool.atoms.chain.tolist())) or "none by name"
            raise InputError(f"{pool.label} has no chain {options.chain}. It has {present}.")
        count = min(options.conformers or len(pool), len(pool))
        if count * kept.sum() > _MOST_ATOMS:
            raise InputError(f"{pool.label} has too many conformers. Take some with --conformers.")
        places = pool.take(np.linspace(0, len(pool) - 1, count).round().astype(int))[:, kept]
        own = _atomic_numbers(pool.atoms.element[kept], pool.label)
        xyz += list(places - np.average(places, 1, own)[:, None])
        numbers += [own] * count
    label = " + ".join(pool.label for pool in pools[:3]) + " + ..." * (len(pools) > 3)
    checksums = {name: digest for pool in pools for name, digest in pool.checksums.items()}
    return _Conformers(xyz, numbers, label, checksums, [w for p in pools for w in p.warnings])


def _diameter(xyz: NDArray) -> float:
    try:
        outer = xyz[ConvexHull(xyz).vertices]
    except QhullError:  # too few atoms, or all in one plane
        outer = xyz[np.argsort(-np.linalg.norm(xyz, axis=1))[:2000]]
    return float(distance.pdist(outer).max(initial=1.0))


def _detector(options: XfelSimulate) -> tuple[XfelSimulate, Detector]:
    if options.detector is None:
        unset = {name: v for name, v in _DEFAULTS.items() if vars(options)[name] is None}
        options = dataclasses.replace(options, shape=((options.shape or (41,)) * 2)[:2], **unset)
    detector, _ = geometry.make_detector(options, "--shape", options.shape, Recorded())
    name = Path(options.detector or "").name
    if detector.wavelength is None:
        raise InputError(f"{name} does not record the wavelength. Give --wavelength in angstroms.")
    if options.format == "cxi" and detector.panel() is None:
        raise InputError(f"The pixels of {name} form no single grid. Use --format emc.")
    return options, detector


def _draw(options: XfelSimulate, conformers: int) -> tuple[NDArray, NDArray, NDArray]:
    """Each frame's conformer, quaternion and pulse intensity, whose mean is 1."""
    shares = np.array(options.populations or np.ones(conformers))
    if len(shares) != conformers or not shares.sum():
        raise InputError(f"--populations: give one share for each of the {conformers} conformers.")
    random, count = np.random.default_rng(options.seed), options.frames
    sizes = np.diff(np.rint(count * np.cumsum([0, *shares]) / shares.sum())).astype(int)
    labels = np.repeat(np.arange(conformers, dtype=np.int32), sizes)
    if options.axis is None:
        labels, turns = random.permutation(labels), Rotation.random(count, random)
    else:
        angles = np.concatenate([np.linspace(0, 2 * np.pi, n, endpoint=False) for n in sizes])
        turns = Rotation.from_euler(options.axis, angles[:, None])
    pulses = random.lognormal(-(options.jitter**2) / 2, options.jitter, count)
    return labels, turns.as_quat(scalar_first=True), pulses


def _mean_pattern(
    renderer: rendering.Renderer, labels: NDArray, views: int
) -> tuple[NDArray, float]:
    """Over orientations and up to 16 conformers, at unit fluence; and the brightest pixel."""
    picks = np.sort(labels)[((np.arange(16) + 0.5) / 16 * len(labels)).astype(int)]
    grid, mean, peak = np.asarray(uniform_quaternions(views)), 0, 0.0
    for conformer, share in zip(*np.unique(picks, return_counts=True), strict=True):
        for rows, patterns in renderer.patterns(int(conformer), grid):
            own = np.asarray(patterns)[: len(grid[rows])] * np.asarray(renderer.correction)
            mean, peak = mean + own.sum(0) * share / (16 * views), max(peak, own.max())
    return np.asarray(mean), peak


def simulate(structures: Source, *, progress: Progress = silent, **options: Any) -> SimulateResult:
    """Patterns of conformers in random orientations, with shot noise.

    The options are the fields of `jaxsed.settings.xfel.XfelSimulate`. The result holds the ground
    truth. The analyses take it as their frames, and `jaxsed.save` streams them to a file.
    """
    settings, detector = _detector(XfelSimulate(**options))
    if settings.photons and settings.shannon_photons:
        raise InputError("Give --photons or --shannon-photons, not both.")
    conformers, wavelength = _conformers(structures, settings), detector.wavelength or 1
    count = len(conformers.xyz)
    labels, quaternions, pulses = _draw(settings, count)
    diameter = max(map(_diameter, conformers.xyz))
    progress(f"Computing the amplitudes of {count} conformer(s)")
    oversampling = rendering.choose_oversampling(detector, diameter, 32 + settings.frames / count)
    owners = np.repeat(np.arange(count), [len(own) for own in conformers.xyz])
    xyz = np.concatenate(conformers.xyz).astype(np.float32)
    atoms = (owners, np.concatenate(conformers.numbers), xyz)
    renderer = rendering.Renderer(atoms, detector, oversampling and 1 / (oversampling * diameter))
    mean, peak = _mean_pattern(renderer, labels, 256 if oversampling else 32)
    at_edge = detector.per_shannon_pixel(mean, diameter / wavelength)
    scale = (settings.photons or 2000) / mean.sum()
    scale = settings.shannon_photons / at_edge if settings.shannon_photons else scale
    if scale * peak * pulses.max() > _MOST_MEAN:
        raise InputError("A pixel would count over 1e9 photons. Lower --photons or --jitter.")
    # Frames are the same whenever they are made, so the examples are drawn apart from them.
    first = slice(min(_EXAMPLES, max(1, 2**21 // len(detector))))
    drawn = renderer.counts(
        settings.seed + 1, labels[first], quaternions[first], scale * pulses[first]
    )
    examples = np.concatenate(list(drawn))
    edge = wavelength / detector.edge
    return SimulateResult(
        **provenance(
            label=conformers.label,
            settings={"simulation": vars(settings)},
            checksums=conformers.checksums,
            warnings=conformers.warnings,
        ),
        n_frames=settings.frames,
        populations=(np.bincount(labels, minlength=count) / len(labels)).tolist(),
        photons_per_frame=float(scale * mean.sum()),
        photons_per_shannon_pixel=float(scale * at_edge),
        wavelength=wavelength,
        edge_resolution=edge,
        diameter=diameter,
        shannon_degrees=float(np.degrees(edge / diameter)),
        oversampling=oversampling,
        labels=labels,
        quaternions=quaternions,
        fluence=scale * pulses,
        atom_conformers=owners,
        atomic_numbers=atoms[1],
        xyz=xyz,
        scattering=detector.scattering,
        correction=detector.correction,
        mask=detector.mask,
        examples=examples,
        renderer=renderer,
    )
