"""Values of the Lamm kernel, against stored solutions, finite volumes and closed forms."""

import json
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import simpson

from jaxsed.kernels import diffusion_cm2_s, lamm_profiles, lamm_table, sample_lamm, water

BASELINE = Path(__file__).parents[1] / "benchmarks" / "scipy_baseline.py"
converged_profiles = runpy.run_path(str(BASELINE))["converged_profiles"]

RUN = dict(rpm=50_000.0, meniscus_cm=6.0, bottom_cm=7.2, ramp_s=150.0)
TIMES = np.geomspace(20, 20_000, 16)
RADII = np.linspace(6.0, 7.2, 401)


def profile(s, d, *, times_s=TIMES, radii_cm=RADII, **run):
    """[time, radius] for one species, padded so that every test shares one compiled program."""
    times, radii = np.resize(times_s, len(TIMES)), np.resize(radii_cm, len(RADII))
    c = np.asarray(lamm_profiles(s, d, times_s=times, radii_cm=radii, **RUN | run))
    return c[0, : len(times_s), : len(radii_cm)]


def assert_accurate(s, d, run, expected):
    error = np.abs(profile(s, d, **run) - expected)
    near = np.abs(run["radii_cm"] - run["bottom_cm" if s > 0 else "meniscus_cm"]) <= 0.1
    assert error[:, ~near].max() <= 1e-4
    assert (error / np.maximum(1, expected))[:, near].max() <= 1e-3


def rate(s, rpm=RUN["rpm"]):
    return 1e-13 * s * (rpm * np.pi / 30) ** 2


def growth(s, times):
    """The factor by which a particle's radius has grown in `RUN`."""
    in_ramp = np.minimum(times, RUN["ramp_s"])
    return np.exp(rate(s) * (in_ramp**3 / (3 * RUN["ramp_s"] ** 2) + times - in_ramp))[:, None]


def stored_cases(reference):
    cases = json.loads(reference("reference/lamm_profiles.json").read_text())
    names = dict(rpm="rpm", meniscus_cm="meniscus", bottom_cm="bottom", ramp_s="ramp")
    names |= dict(times_s="times", radii_cm="radii")
    for case in cases:
        run = {ours: np.array(case[theirs], float) for ours, theirs in names.items()}
        yield case["s"], case["D"], run, np.array(case["c"])


def random_case(seed):
    """From a peptide to a capsid, at any speed and column, until pelleting or equilibrium."""
    rng = np.random.default_rng(seed)
    s = np.exp(rng.uniform(np.log(0.4), np.log(100))) * rng.choice([1, 1, 1, -1])
    d = diffusion_cm2_s(s, rng.uniform(1.1, 2), vbar=0.73, solvent=water(20.0))
    rpm, meniscus = rng.uniform(12_000, 60_000), rng.uniform(5.95, 6.85)
    ramp = rng.choice([0, 1, 1]) * rpm / rng.uniform(250, 400)
    end = min(ramp + 1.5 * np.log(7.2 / meniscus) / abs(rate(s, rpm)), 200_000)
    times = np.r_[np.geomspace(min(30, end / 20), end / 8, 6), np.linspace(end / 5, end, 10)]
    run = dict(rpm=rpm, meniscus_cm=meniscus, bottom_cm=7.2, ramp_s=ramp)
    return s, d, run | dict(times_s=times, radii_cm=np.linspace(meniscus, 7.2, len(RADII)))


def test_stored_solutions(reference):
    cases = list(stored_cases(reference))
    assert len(cases) == 9
    for case in cases:
        assert_accurate(*case)


def test_finite_volumes_match_stored_solutions(reference):
    for s, d, run, expected in stored_cases(reference):
        assert_allclose(converged_profiles(s, d, **run), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_random_runs(seed):
    s, d, run = random_case(seed)
    assert_accurate(s, d, run, converged_profiles(s, d, **run))


@pytest.mark.parametrize("ramp", [0.01, 0.1, 0.3, 0.45, 0.55, 1.0, 3.0, 1500.0, 3000.0])
@pytest.mark.parametrize(("s", "d"), [(4.3, 6e-7), (15.0, 3.4e-7)])
def test_unusual_ramps(s, d, ramp):
    run = RUN | dict(ramp_s=ramp, times_s=TIMES, radii_cm=RADII)
    assert_accurate(s, d, run, converged_profiles(s, d, **run))


@pytest.mark.parametrize(
    ("s", "d", "rpm"), [(3.5, 7e-7, 12_000), (-2.0, 1e-6, 20_000), (0.4, 2e-6, 60_000)]
)
def test_equilibrium_is_boltzmann(s, d, rpm):
    radii = np.linspace(6.9, 7.2, 301)
    run = dict(rpm=rpm, meniscus_cm=6.9, bottom_cm=7.2, times_s=[1e7, 1e12], radii_cm=radii)
    exponent = rate(s, rpm) / d * (radii**2 - 6.9**2) / 2
    expected = exponent[-1] * np.exp(exponent) / np.expm1(exponent[-1])
    assert_accurate(s, d, run, expected)


@pytest.mark.parametrize(("s", "d"), [(0.5, 2e-6), (2.0, 1e-6), (-1.5, 1e-6)])
def test_mass_is_conserved(s, d):
    radii = 6.0 + 1.2 * np.sin(np.linspace(0, np.pi / 2, len(RADII))) ** 2
    mass = simpson(profile(s, d, radii_cm=radii) * radii, x=radii)
    assert_allclose(mass, (7.2**2 - 6.0**2) / 2, rtol=1e-4)


@pytest.mark.parametrize("s", [5.0, 80.0, -20.0])
def test_without_diffusion_a_step_moves_and_dilutes(s):
    c, grown = profile(s, 0.0, radii_cm=RADII[1:-1]), growth(s, TIMES)
    ahead = np.sign(s) * (RADII[1:-1] - (6.0 if s > 0 else 7.2) * grown)
    clear = np.abs(ahead) > 1e-3
    assert_allclose(c[clear], ((ahead > 0) / grown**2)[clear], atol=1e-4)


def test_plateau_follows_radial_dilution():
    times = np.linspace(10, 3000, 16)
    assert_allclose(
        profile(6.0, 5e-7, times_s=times, radii_cm=[6.9]), growth(6.0, times) ** -2, atol=1e-5
    )


@pytest.mark.parametrize(
    ("s", "d", "rpm"), [(0.0, 1e-6, 5e4), (0.0, 0.0, 5e4), (1e-9, 1e-5, 5e4), (4.0, 6e-7, 0.0)]
)
def test_without_drift_nothing_changes(s, d, rpm):
    assert_allclose(profile(s, d, rpm=rpm), 1, atol=1e-7)


@pytest.mark.parametrize("ramp", [0.0, 0.2, 150.0])
def test_the_column_starts_uniform(ramp):
    assert_allclose(profile(4.3, 6e-7, ramp_s=ramp, times_s=[-5, 0, 1e-9]), 1, atol=1e-5)


def test_times_and_radii_come_in_any_order():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(len(TIMES), size=16), rng.permutation(len(RADII))
    shuffled = profile(4.3, 6e-7, times_s=TIMES[rows], radii_cm=RADII[columns])
    assert_allclose(shuffled, profile(4.3, 6e-7)[np.ix_(rows, columns)], rtol=1e-10, atol=1e-12)


def test_values_are_constant_outside_the_column():
    c = profile(4.3, 6e-7, radii_cm=[0.0, 5.999, 7.201, 9.0])
    assert np.isfinite(c).all()
    assert_allclose(c[:, [0, 2]], c[:, [1, 3]])


@pytest.mark.parametrize(
    "change",
    [
        dict(d=-1e-7),
        dict(s=np.nan),
        dict(ramp_s=-1.0),
        dict(bottom_cm=6.0),
        dict(meniscus_cm=7.3),
        dict(meniscus_cm=0.0),
    ],
    ids=str,
)
def test_impossible_runs_give_nan(change):
    assert np.isnan(profile(**dict(s=4.3, d=6e-7) | change)).all()


def test_a_batch_equals_its_members():
    s = np.linspace(-20, 60, 41)  # more than one block, and the last one padded
    c = sample_lamm(lamm_table(s, 5e-7, **RUN), times_s=TIMES, radii_cm=RADII)
    assert c.shape == (len(s), len(TIMES), len(RADII))
    assert_allclose(c, [profile(one, 5e-7) for one in s], rtol=1e-7, atol=1e-7)


def test_new_values_reuse_the_program():
    profile(4.3, 6e-7)
    with jax.no_tracing():
        profile(-7, 0, rpm=30_000, meniscus_cm=6, bottom_cm=7.1, ramp_s=0, times_s=2 * TIMES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(s_svedberg=np.ones((2, 2))), "s_svedberg must be"),
        (dict(s_svedberg=[]), "non-empty"),
        (dict(s_svedberg=[1, 2], d_cm2_s=[1e-6] * 3), "2 entries and d_cm2_s has 3"),
        (dict(rpm=[4e4, 5e4]), "must be scalars"),
        (dict(times_s=np.ones((2, 2))), "times_s must be"),
        (dict(radii_cm=[]), "radii_cm must be"),
    ],
)
def test_wrong_shapes_are_named(change, message):
    arguments = RUN | dict(s_svedberg=4.3, d_cm2_s=6e-7, times_s=TIMES, radii_cm=RADII)
    with pytest.raises(ValueError, match=message):
        lamm_profiles(**arguments | change)


def test_single_precision_is_refused():
    with jax.enable_x64(False), pytest.raises(RuntimeError, match="64-bit"):
        profile(4.3, 6e-7)
