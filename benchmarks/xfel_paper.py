"""The paper's diffraction results, against ground truth.

    python benchmarks/xfel_paper.py [NAME[=FRAMES]...]

The names are those at the end. It needs the public data in JAXSED_REFERENCE_DIR.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr
from timing import public_data, timed

from jaxsed import xfel
from jaxsed.kernels.diffraction import amplitude_volume
from jaxsed.kernels.ewald import sample_slices
from jaxsed.manifold import poses, shells
from jaxsed.xfel.rendering import coefficients

#: 1.8 A at the edge, in pixels of about one Shannon pixel
ATOMIC = {"wavelength": 1.0, "distance": 36.4, "shape": 155, "beamstop": 2.2}
#: One over a voxel of Dragonfly's sample volume, in A. Its detector file implies 166.67.
DRAGONFLY_FIELD = 179


def adk(*names: str) -> list:
    return [public_data(f"adk-mdanalysis/{name}", "snapshots") for name in names]


def two_states(**options: Any) -> xfel.SimulateResult:
    return xfel.simulate(adk("adk_open.pdb", "adk_closed.pdb"), **options)


def trajectory(**options: Any) -> xfel.SimulateResult:
    return xfel.simulate(adk("adk_dims.dcd", "adk.psf"), **options)


def accuracy(found: xfel.SortResult, truth: xfel.SimulateResult) -> float:
    """A frame that is set aside counts as wrong."""
    return max(np.mean(found.labels == own) for own in (truth.labels, 1 - truth.labels))


def _sorted(truth: xfel.SimulateResult, **options: Any) -> xfel.SortResult:
    photons = xfel.read(truth)
    found, seconds = timed(lambda: xfel.sort(photons, **options))
    print(
        f"  {truth.n_frames:,} frames, {truth.photons_per_frame:,.0f} photons, "
        f"{truth.photons_per_shannon_pixel:.2g} per Shannon pixel at {truth.edge_resolution:.2f} A:"
        f" {found.heterogeneity}, converged {found.converged}, {seconds.cpu:.0f} s CPU"
    )
    return found


def _two_sorted(**options: Any) -> None:
    found = _sorted(truth := two_states(seed=1, **options))
    print(f"    right {accuracy(found, truth):.2%}, separation {found.separation}", flush=True)


def figure3(frames: int = 4000) -> None:
    for photons in (2000, 200, 100):
        _two_sorted(frames=frames, photons=photons)


def atomic(frames: int = 4000) -> None:
    """Figure 3 at the paper's signal, and a tenth of it."""
    for level in (0.04, 0.004):
        _two_sorted(frames=frames, shannon_photons=level, **ATOMIC)


def plain_recipe(frames: int = 24_000) -> None:
    for photons in (2000, 10_000):
        truth = two_states(frames=frames, photons=photons, seed=1)
        found = _sorted(truth, method="diffusion", states=2)
        print(f"    right {accuracy(found, truth):.2%}", flush=True)


def figure4(frames: int = 98 * 125) -> None:
    truth = trajectory(frames=frames // 98 * 98, axis="y", photons=1e6, jitter=0)
    points = _sorted(truth, method="isomap").coordinates
    around = np.arctan2(points[:, 1], points[:, 0]).reshape(98, -1)
    turns = np.angle(np.exp(1j * (np.roll(around, -1, 1) - around))).sum(1) / (2 * np.pi)
    radii = np.hypot(points[:, 0], points[:, 1])
    print(f"    windings {np.unique(turns.round())}, hollow {radii.min() / np.median(radii):.2f}")
    ranks = [abs(spearmanr(column, truth.labels)[0]) for column in points.T]
    print(f"    rank correlation of each coordinate with time {np.round(ranks, 2)}")


def figure5(frames: int = 6000) -> None:
    for photons in (2000, 20_000):
        found = _sorted(truth := trajectory(conformers=12, frames=frames, photons=photons, seed=1))
        kept, first = found.labels >= 0, found.coordinates[:, 0]
        middles = [np.nanmedian(first[truth.labels == label]) for label in range(12)]
        rank = abs(spearmanr(first[kept], truth.labels[kept])[0])
        print(f"    rank correlation {rank:.3f} of {kept.sum():,} frames")
        print(f"    medians {np.round(middles, 3)}", flush=True)


def true_amplitudes(truth: xfel.SimulateResult, conformer: int, side: int, step: float) -> NDArray:
    own = truth.atom_conformers == conformer
    xyz, numbers = truth.xyz[own], truth.atomic_numbers[own]
    elements = np.unique(numbers)
    groups, table = tuple(xyz[numbers == n] for n in elements), coefficients(elements)
    half = np.asarray(amplitude_volume(groups, table, step, side // 2, interpolated=False))
    return np.concatenate([half[:0:-1, ::-1, ::-1].conj(), half])


def true_density(truth: xfel.SimulateResult, conformer: int, side: int, voxel: float) -> NDArray:
    """With a B factor of 256 A^2, which changes no shell correlation."""
    whole = true_amplitudes(truth, conformer, side, step := 1 / (side * voxel))
    whole *= np.exp(-((8 * step * shells.voxel_radii(whole.shape)) ** 2))
    return fft.fftshift(fft.fftn(fft.ifftshift(whole)).real)


def _agreement(density: NDArray, voxel: float, truth: xfel.SimulateResult, conformer: int) -> str:
    wanted = true_density(truth, conformer, len(density), voxel)
    aligned = poses.align_maps(density, wanted)
    curve = shells.fourier_shell_correlation(aligned.volume, wanted)
    length = shells.resolution(np.arange(len(curve)) / (len(density) * voxel), curve, 0.5)
    return f"correlation with the truth {aligned.correlation:.3f}, FSC 0.5 at {length:.1f} A"


def orientation(frames: int = 4000) -> None:
    detector = public_data("dragonfly-sim/det.dat", "snapshots")
    for photons in (2000, 400):
        truth = two_states(
            frames=frames, photons=photons, detector=detector, wavelength=2.5, seed=1
        )
        found, seconds = timed(partial(xfel.reconstruct, xfel.read(truth)))
        print(f"  {photons} photons: converged {found.converged}, {seconds.cpu:.0f} s CPU")
        for state, density in zip(found.states, found.densities, strict=True):
            own = found.labels == state["label"]
            conformer = int(np.median(truth.labels[own]))
            pair = (
                Rotation.from_quat(r.quaternions[own], scalar_first=True) for r in (found, truth)
            )
            degrees = np.degrees(poses.pose_errors(*(each.as_matrix() for each in pair)).radians)
            print(
                f"    conformer {conformer}: median error {np.median(degrees):.1f} degrees, "
                f"{np.mean(degrees < 2 * truth.shannon_degrees):.1%} within two Shannon angles of "
                f"{truth.shannon_degrees:.1f}; claims {state['resolution']:.1f} A; "
                + _agreement(density, found.density_voxel, truth, conformer),
                flush=True,
            )


def known_orientation() -> None:
    """Dragonfly's frames against slices of its volume, and that against our sum over the atoms."""
    folder = public_data("dragonfly-sim", "snapshots")
    frames = xfel.read(folder / "one_orientation.emc", detector=folder / "det.dat")
    detector, used = frames.detector, frames.detector.mask < 2
    turn = Rotation.from_quat([0.8, 0.2, -0.4, 0.4], scalar_first=True).as_matrix()
    volume = np.fromfile(folder / "intensities.bin").reshape(57, 57, 57)
    mean = detector.correction * sample_slices(volume, turn, detector.scattering * 200 / 3)
    counts = frames[:][:, used]
    mean = mean[used] * counts.mean() / mean[used].mean()
    print(f"  chi-square per pixel {np.mean((counts - mean) ** 2 / mean):.2f}")
    truth = _dragonfly_truth()
    for field in (166.67, 175, DRAGONFLY_FIELD, 184):
        ours = np.abs(true_amplitudes(truth, 0, 57, 1 / field)) ** 2
        curve = shells.shell_correlation(ours, volume, about_mean=True)
        print(f"  voxels of 1/{field} A: correlation in shells 4 to 20 {curve[4:21:4].round(3)}")


def _dragonfly_truth() -> xfel.SimulateResult:
    return xfel.simulate(public_data("adk-pdb/4ake.pdb", "snapshots"), chain="A", frames=1)


def dragonfly() -> None:
    folder = public_data("dragonfly-sim", "snapshots")
    found, seconds = timed(
        lambda: xfel.reconstruct(
            folder / "photons.emc", detector=folder / "det.dat", wavelength=2.5
        )
    )
    voxel = found.density_voxel * DRAGONFLY_FIELD / 166.67
    print(f"  {found.states}, {seconds.cpu:.0f} s CPU")
    print("  " + _agreement(found.densities[0], voxel, _dragonfly_truth(), 0))


def run(*studies: Callable[..., None]) -> None:
    """Those that the command line names, or else all."""
    named = {study.__name__: study for study in studies}
    for name, *size in (word.split("=") for word in sys.argv[1:] or named):
        if name not in named:
            raise SystemExit(f"Choose from {', '.join(named)}.")
        print(name, flush=True)
        named[name](*map(int, size))


if __name__ == "__main__":
    run(figure3, atomic, plain_recipe, figure4, figure5, orientation, known_orientation, dragonfly)
