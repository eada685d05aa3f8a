"""The models beyond c(s), on a mixture of two shapes."""

import jax
import numpy as np
import pytest

import jaxsed
from jaxsed import InputError, kernels, sv
from jaxsed.auc.conditions import conditions
from jaxsed.settings.auc import Sample
from jaxsed.sv.model import Model, SizeShape
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.rotor import Rotor

WATER = conditions(Sample(), 20.0)
SPECIES = [(4.0, 0.6, 1.2), (8.0, 0.4, 1.8)]
S, SIGNAL, FF0 = np.transpose(SPECIES)
MASS = WATER.molar_mass_kda(S, FF0)
GRID = {"s_range": (2, 11), "s_points": 48}


@pytest.fixture(scope="module")
def scans():
    return sv.simulate(species=SPECIES, scans=32)


@pytest.fixture(scope="module")
def plane(scans):
    return sv.fit(scans, model="size-shape", ff0_range=(1, 2.2), ff0_points=13, **GRID)


def assert_recovers(result, shapes):
    major = result.peaks.query("fraction > 0.02")
    assert result.converged
    assert result.rmsd == pytest.approx(0.005, rel=0.03)
    np.testing.assert_allclose(major.s, S, rtol=0.005)
    np.testing.assert_allclose(major.signal, SIGNAL, atol=0.01)
    np.testing.assert_allclose(major.ff0, FF0, rtol=shapes)
    np.testing.assert_allclose(major.molar_mass_kda, MASS, rtol=2 * shapes)


def assert_transforms_keep_the_signal(result):
    for to in ("mass", "stokes_radius", "diffusion"):
        x, c = result.transform(to).to_numpy().T
        assert np.trapezoid(c, x) == pytest.approx(np.trapezoid(result.c, result.s), rel=1e-6)
    mass, c = result.transform("mass").to_numpy().T
    assert mass[np.argmax(c)] == pytest.approx(result.peaks.molar_mass_kda.iloc[0], rel=0.15)


def test_two_frictional_ratios(scans):
    result = sv.fit(scans, model="bimodal")
    assert_recovers(result, 0.02)
    assert 4.5 < result.split_s < 7.5
    assert (result.ff0, result.ff0_fast) == pytest.approx(FF0, rel=0.02)
    assert_transforms_keep_the_signal(result)


def test_size_and_shape(plane, tmp_path):
    assert_recovers(plane, 0.05)
    np.testing.assert_allclose(np.trapezoid(plane.c_size_shape, plane.ff0_grid, axis=0), plane.c)
    assert_transforms_keep_the_signal(plane)
    column = plane.size_shape.query(f"s == {plane.s[np.argmax(plane.c)]}")
    for name in ("molar_mass_kda", "stokes_radius_nm", "d_cm2_s"):
        area = abs(np.trapezoid(column[f"c_{name}"], column[name]))
        assert area == pytest.approx(plane.c.max(), rel=0.01)
    folder = jaxsed.save(plane, tmp_path / "out")
    assert {"size_shape.csv", "size_shape.svg", "mass.csv"} <= {p.name for p in folder.iterdir()}
    np.testing.assert_array_equal(jaxsed.load(folder).c_size_shape, plane.c_size_shape)


def test_a_prior_on_shape_narrows_that_axis(scans, plane):
    prior = sv.GaussianPrior([1.2, 1.8], 0.05, axis="ff0")
    options = {"ff0_range": (1, 2.2), "ff0_points": 13, "resamples": 0}
    known = sv.fit(scans, model="size-shape", prior=prior, **options, **GRID)
    np.testing.assert_allclose(known.c_size_shape_flat, plane.c_size_shape, atol=1e-5)
    on_peaks = [r.c_size_shape[[2, 8]].sum() / r.c_size_shape.sum() for r in (plane, known)]
    assert on_peaks[0] < 0.6 < on_peaks[1]
    assert not known.prior_conflict


@pytest.mark.parametrize("ends", [(1, 2), (1, 6)])
def test_interpolated_shapes_match_solved_ones(ends):
    s, shapes = np.array([0.5, 2, 6, 20]), np.linspace(*ends, 15)
    rotor, at = Rotor(50_000, 150, np.geomspace(300, 20_000, 16)), Parameters(6.1, 7.2, 1.3)

    def profiles(model, sizes, at):
        (tile,) = model.profiles(model.tables(sizes, at), np.linspace(6.11, 7.1, 256))
        return np.concatenate(tile)

    model = SizeShape(rotor, WATER, shapes)
    nodes = profiles(model, s, at)[: 4 * model.mixing.shape[1]].reshape(-1, 4, 16, 256)
    solved = profiles(Model(rotor, WATER), np.tile(s, 15), at._replace(ff0=np.repeat(shapes, 4)))
    mixed = np.tensordot(model.mixing, nodes, 1).reshape(60, 16, 256)
    assert len(nodes) < 10
    error = np.abs(mixed - solved[:60])
    assert np.sqrt(np.mean(error**2)) < 5e-5
    assert error.max() < 2e-3  # where back-diffusion is steep


@pytest.mark.parametrize("start", [{}, {"species": ["4.5,70", 7]}])
def test_discrete_species(scans, start):
    result = sv.fit(scans, model="discrete", **start)
    assert_recovers(result, 0.01)
    peaks = result.peaks
    assert np.trapezoid(result.c, result.s) == pytest.approx(peaks.signal.sum())
    width = peaks.molar_mass_kda_ci_high - peaks.molar_mass_kda_ci_low
    assert np.all(np.abs(peaks.molar_mass_kda - MASS) < width)
    assert np.all(width < 0.05 * MASS)


def test_discrete_species_can_be_held(scans):
    given = list(zip(S, MASS, strict=True))
    peaks = sv.fit(scans, model="discrete", species=given, fix="s,ff0").peaks
    np.testing.assert_allclose(peaks[["s", "molar_mass_kda"]], given)


def test_apparent_distribution_is_broadened_by_diffusion():
    scans = sv.simulate(species=[(20, 1.0)], rpm=40_000, scans=32)
    result = sv.fit(scans, model="ls-g")
    (peak,) = result.peaks.query("fraction > 0.02").to_dict("records")
    assert (peak["s"], peak["signal"]) == pytest.approx((20, 1), rel=0.01)
    # A boundary sqrt(2 D t) wide, in units of s.
    seconds = np.median(result.scan_seconds)
    spread = np.sqrt(2 * WATER.diffusion(20.0, 1.3) / seconds) / (1e-13 * 4189**2 * 6.6)
    assert result.c.max() == pytest.approx(1 / (np.sqrt(2 * np.pi) * spread), rel=0.1)
    assert np.isnan(peak["molar_mass_kda"])
    with pytest.raises(InputError, match="transformed"):
        result.transform("mass")


@pytest.mark.parametrize("sign", [1, -1])
def test_steps_match_a_sum_of_sharp_boundaries(sign):
    hat, omega2t, radii = (
        np.sort(sign * np.array([4.4, 4.5, 4.7])),
        1.5e11,
        np.linspace(6, 7.2, 200),
    )
    s = np.linspace(*hat[[0, -1]], 4001)[:, None]
    weight, shift = np.interp(s, hat, [0, 1, 0]), np.exp(1e-13 * s * omega2t)
    expected = (weight / shift**2 * (radii > 6 * shift) * (radii < 7.2 * shift)).sum(
        0
    ) / weight.sum()

    def profile(meniscus):
        column = {"meniscus_cm": meniscus, "bottom_cm": 7.2, "radii_cm": radii}
        return kernels.step_profiles(hat[None], omega2t=np.array([omega2t]), **column)[0, 0]

    np.testing.assert_allclose(profile(6.0), expected, atol=1.5e-3)
    difference = (profile(6 + 1e-7) - profile(6 - 1e-7)) / 2e-7
    np.testing.assert_allclose(jax.jacfwd(profile)(6.0), difference, atol=1e-3)
    jax.jit(profile).trace(6.0).lower(lowering_platforms=("cuda",))


def test_stokes_radius_of_a_sphere_is_its_radius():
    volume_nm3 = WATER.molar_mass_kda(5.0, 1.0) * 0.73 / 0.602214076
    radius = kernels.stokes_radius_nm(WATER.diffusion(5.0, 1.0), solvent=WATER.solvent)
    assert 4 / 3 * np.pi * radius**3 == pytest.approx(volume_nm3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": 5}, "belongs to --model bimodal"),
        ({"model": "bimodal", "split": 50}, "outside the grid"),
        ({"model": "discrete", "species": ["4,64000"]}, "would have f/f0"),
        ({"model": "discrete", "prior": "delta"}, "take no --prior"),
        ({"model": "size-shape", "s_points": 500, "ff0_points": 20}, "limited to"),
    ],
)
def test_bad_model_options_are_named(scans, options, message):
    with pytest.raises(InputError, match=message):
        sv.fit(scans, **GRID | options)
