"""Particle sets of Gaussian blobs, drawn in NumPy and written without any of jaxsed's code."""

import mrcfile
import numpy as np
from scipy.spatial.transform import Rotation

FIELD = 192.0  # A
WIDTH = 7.0
BODY = np.random.default_rng(3).normal(0, 21, (24, 3)).clip(-38, 38)
COLUMNS = "ImageName AngleRot AngleTilt AnglePsi OriginXAngst OriginYAngst DefocusU DefocusV "
COLUMNS += "DefocusAngle OpticsGroup RandomSubset Note"


def blobs(arm=0.0, tail=0.0):
    """Places [..., blob, xyz]. Three blobs slide along x with ``arm``, and two with ``tail``."""
    arm, tail = np.broadcast_arrays(arm, tail)
    places = np.tile(BODY, (*arm.shape, 1, 1))
    places[..., :3, :] = [[-12, 0, 48], [-12, 10, 44], [-12, -10, 44]]
    places[..., 3:5, :] = [[-12, 0, -48], [-12, 10, -44]]
    places[..., :3, 0] += 24 * arm[..., None]
    places[..., 3:5, 0] += 24 * tail[..., None]
    return places


def _profiles(places, box):
    axis = (np.arange(box) - box // 2) * FIELD / box
    return np.moveaxis(np.exp(-(((places[..., None] - axis) / WIDTH) ** 2) / 2), -2, 0)


def density(places, box=32):
    return np.einsum("ax,ay,az->zyx", *_profiles(places, box), optimize=True).astype("f4")


def _transfer(box, kv, u, v, angle):
    y, x = np.meshgrid(*[np.fft.fftfreq(box, FIELD / box)] * 2, indexing="ij")
    wavelength, square = 12.2643247 / np.sqrt(1e3 * kv * (1 + 0.978466e-3 * kv)), x * x + y * y
    defocus = (u + v) / 2 + (u - v) / 2 * np.cos(2 * (np.arctan2(y, x) - np.radians(angle)))
    phase = np.pi * wavelength * square * (defocus - 1.35e7 * wavelength**2 * square)
    return np.sin(phase + np.arcsin(0.1)), 1 + 2 * np.exp(-square * 60**2)


def write(folder, places, *, snr=1.0, boxes=(32,), sign=1, shift=4.0, seed=0):
    """A RELION project with one optics group for each box, and coloured noise.

    Each stack holds its images backwards. Returns the STAR file and the poses.
    """
    random, count = np.random.default_rng(seed), len(places)
    turns, origins = Rotation.random(count, random), random.normal(0, shift, (count, 2))
    seen = (places @ turns.as_matrix())[..., :2] - origins[:, None]
    ctf = random.uniform(1.5e4, 3e4, (count, 1)) * [1, 1, 0] + random.normal(0, 900, (count, 3))
    lines = ["data_optics", "loop_", "_rlnOpticsGroup", "_rlnImageSize", "_rlnImagePixelSize"]
    lines += ["_rlnVoltage", "_rlnSphericalAberration", "_rlnAmplitudeContrast"]
    names = np.empty(count, object)
    (folder / "Extract").mkdir(parents=True)
    for group, box in enumerate(boxes):
        rows, kv = np.arange(group, count, len(boxes))[::-1], 300 - 100 * (group % 2)
        lines.append(f"{group + 1} {box} {FIELD / box:.6f} {kv} 2.7 0.1")
        for part, own in enumerate(np.array_split(rows, 2 + len(rows) * box**2 // 2**23)):
            x, y = _profiles(seen[own], box)
            transfer, colour = _transfer(box, kv, *ctf[own].T[..., None, None])
            clean = np.fft.ifft2(np.fft.fft2(np.swapaxes(y, 1, 2) @ x) * transfer).real
            noise = np.fft.ifft2(np.fft.fft2(random.normal(size=clean.shape)) * colour).real
            images = sign * (clean + noise * clean.std() / noise.std() / snr**0.5) + 5
            name = f"Extract/stack_{group}_{part}.mrcs"
            mrcfile.write(folder / name, images.astype("f4"))
            names[own] = [f"{n + 1}@{name}" for n in range(len(own))]
    lines += ["data_particles", "loop_", *(f"_rln{name}" for name in COLUMNS.split())]
    for n, row in enumerate(np.column_stack([turns.as_euler("ZYZ", True), origins, ctf])):
        numbers = " ".join(f"{value:.4f}" for value in row)
        lines.append(f"{names[n]} {numbers} {n % len(boxes) + 1} {n // 3 % 2 + 1} 'row {n}'")
    (star := folder / "Refine3D" / "run_data.star").parent.mkdir()
    star.write_text("\n".join(lines) + "\n")
    return star, turns.inv().as_matrix()
