import jax
import numpy as np
import pytest
from blob_particles import FIELD, WIDTH, blobs, density
from scipy.spatial.transform import Rotation

from jaxsed import cryoem
from jaxsed.cryoem.angular import double_filtered
from jaxsed.cryoem.geometry import resampled
from jaxsed.cryoem.polar import Rings
from jaxsed.cryoem.spectra import Band
from jaxsed.io.mrc import read_map
from jaxsed.kernels import half_spectra, projection, slices
from jaxsed.kernels.ctf import Optics, contrast_transfer

POSES = Rotation.random(4, np.random.default_rng(0)).as_matrix()
project_map = jax.jit(projection.project_map)


def correlations(first, second):
    return [np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(first, second, strict=True)]


def test_relions_ctf_value():
    optics = Optics(10000, 12000, 90, 300, 2.7, 0.1)
    found = jax.jit(contrast_transfer)(np.array([[10.0, 10.0]]), optics)
    assert found[0] == pytest.approx(0.59154, abs=1e-5)


@pytest.mark.parametrize("name", ["64_centered", "64_shifted", "65_centered", "65_shifted"])
def test_relions_projections(reference, name):
    folder = reference("data/snapshots/aspire-70s")
    volume = read_map(folder / "clean70SRibosome_vol_65p.mrc").values
    particles = cryoem.read(folder / f"rln_proj_{name}.star")
    volume = volume if "65" in name else resampled(volume, 64)
    found = project_map(volume, particles.poses, shifts_px=particles.shifts_px)
    assert min(correlations(np.asarray(found), particles.images())) > 0.999


def test_atoms_and_their_map_give_the_same_images():
    optics = Optics(np.linspace(1e4, 3e4, 4), 2e4, 30.0)
    shared = {"shifts_px": np.tile([1.5, -2], (4, 1)), "optics": optics, "pixel_a": FIELD / 32}
    project = jax.jit(projection.project_atoms, static_argnames="size")
    exact = project(blobs(), np.ones(24), POSES, size=32, sigma_a=WIDTH, **shared)
    found = project_map(density(blobs()), POSES, **shared)
    assert min(correlations(np.asarray(exact), np.asarray(found))) > 0.999


def test_cropping_is_the_fourier_transform():
    images, band = np.random.default_rng(0).normal(3, 1, (2, 21, 21)), Band(12)
    found = jax.jit(projection.cropped_spectra)(images, 10, np.arange(6) / 21, band.pixels)
    x, y = band.pixels.astype(int).T
    wanted = np.fft.fft2(np.fft.ifftshift(images, (1, 2)))[:, y, x]
    np.testing.assert_allclose(found, np.stack([wanted.real, wanted.imag], 1), atol=1e-9)


def test_double_filtering_cancels_defocus_turns_and_mirrors():
    rings, turn = Rings(Band(32), 0.44), Rotation.from_euler("z", 1.1).as_matrix()
    poses = np.array([POSES[0], turn @ POSES[0], turn @ np.diag([1, -1, -1]) @ POSES[0], POSES[1]])
    places = (blobs() @ poses.mT)[..., :2] / FIELD
    along = np.array([rings.x, rings.y]).T
    squares = np.sum((places[:, :, None] - along) ** 2, axis=-1) * (FIELD / WIDTH) ** 2
    ctf = np.random.default_rng(0).uniform(0.2, 1, (4, 16))
    seen = rings.coefficients(np.exp(-squares / 2).sum(1).astype("f4")) * ctf[:, rings.ring]
    powers = np.abs(seen) ** 2 @ (rings.ring[:, None] == np.arange(16))
    both = seen * ctf[:, rings.ring]
    items = poses, both.real, both.imag, powers, ctf**2, np.zeros(4)
    found = jax.jit(lambda own: double_filtered(own, own, rings.order))(items)[0]
    assert found[:3].max() < 1e-3 * found[3]


def test_the_steps_of_the_sorter_lower_for_a_gpu():
    grid, pixels = np.zeros((*half_spectra.grid_shape(8), 8), "f4"), Band(8).pixels
    images, poses = np.zeros((4, 2, len(pixels)), "f4"), POSES.astype("f4")
    ctf = images[:, 0]
    placement = slices.Placement(poses, ctf[:, :2], ctf[:, 0], ctf[:, 0])
    for step, arguments in {
        slices.align_slices: (grid[..., :3], grid, images, ctf, placement, pixels, ctf[0]),
        slices.vary_slices: (grid, grid, images, ctf, poses, pixels),
    }.items():
        text = jax.jit(step).trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
        assert "callback" not in text
