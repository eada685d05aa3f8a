import csv
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsed
from jaxsed import assays
from jaxsed.kernels import field_correlations

DELAYS_US = np.geomspace(0.5, 1e6, 200)
OPTICS = {"wavelength": 830, "angle": 90, "temperature": 20, "viscosity_cp": 1.0}


def correlogram(*species, noise=0.0, seed=0):
    """g2 of (radius in nm, intensity) pairs, in SI units throughout."""
    q = 4 * np.pi * 1.333 / 830e-9 * np.sin(np.pi / 4)
    rate = q**2 * 1.380649e-23 * 293.15 / (6 * np.pi * 1e-3 * 1e-9)
    field = sum(share * np.exp(-rate / radius * 1e-6 * DELAYS_US) for radius, share in species)
    return 1 + 0.8 * field**2 + np.random.default_rng(seed).normal(0, noise, len(field))


@pytest.fixture
def table(tmp_path):
    def write(title="Delay (us)", scale=1.0, **curves):
        path = tmp_path / "curves.csv"
        rows = np.column_stack([scale * DELAYS_US, *curves.values()])
        np.savetxt(path, rows, "%.10g", ",", header=",".join([title, *curves]), comments="")
        return path

    return write


def test_closed_forms_give_their_variables(table):
    radii = 4 * np.exp(0.4 * np.linspace(-4, 4, 81))
    bell = np.exp(-(np.linspace(-4, 4, 81) ** 2) / 2)
    path = table(
        one=correlogram((3.0, 1)),
        two=correlogram((3.0, 0.7), (60.0, 0.3)),
        broad=correlogram(*zip(radii, bell / bell.sum(), strict=True)),
        salt=correlogram((0.5, 0.1), (5.0, 0.9)),
        empty=1 + 0 * DELAYS_US,
    )
    one, two, broad, salt, empty = assays.dls(path, monomer_kda=22, **OPTICS).samples
    assert (one["radius_nm"], one["pdi"], one["intercept"]) == pytest.approx((3, 0, 0.8), abs=1e-4)
    assert one["dls_mw"] == pytest.approx((1.68 * 3) ** 2.3398, rel=0.02)
    assert (one["dls_mr"], one["dls_i"], one["dls_sc"]) == pytest.approx((2, 100, 4), rel=0.02)
    assert one["dls_p"] < 8
    assert (two["dls_radius_nm"], two["dls_i"], two["dls_sc"]) == pytest.approx(
        (3, 70, 2), rel=0.01
    )
    assert (broad["dls_p"], broad["dls_sc"]) == pytest.approx(
        (100 * np.expm1(0.16) ** 0.5, 3), rel=0.06
    )
    assert (salt["dls_radius_nm"], salt["dls_i"]) == pytest.approx((5, 100), rel=0.02)
    assert (empty["radius_nm"], empty["dls_sc"], empty["flags"]) == (None, 1, ["no decay"])


def test_noise_makes_no_second_peak(table):
    curves = {f"s{seed}": correlogram((4.0, 1), noise=2e-3, seed=seed) for seed in range(12)}
    for sample in assays.dls(table(**curves), **OPTICS).samples:
        assert (sample["radius_nm"], sample["dls_radius_nm"]) == pytest.approx((4, 4), rel=0.04)
        assert sample["dls_sc"] == 4


def test_priors_resolve_what_the_data_allow_and_are_checked(table):
    path = table(mix=correlogram((3.0, 0.5), (5.0, 0.5), noise=1e-3))
    assert len(assays.dls(path, **OPTICS).samples[0]["peaks"]) == 1
    informed = assays.dls(path, prior=["gaussian:3,0.1,1000", "gaussian:5,0.1,1000"], **OPTICS)
    peaks = informed.samples[0]["peaks"]
    assert [peak["radius_nm"] for peak in peaks] == pytest.approx([3, 5], rel=0.06)
    assert not informed.prior_conflict
    (sharpened,) = assays.dls(path, prior="delta", **OPTICS).samples
    assert sharpened["dls_radius_nm"] == pytest.approx(4, rel=0.05)
    assert len(assays.dls(path, regularization="none", **OPTICS).samples[0]["peaks"]) > 1
    path = table(mix=correlogram((3.0, 0.5), (5.0, 0.5), noise=1e-4))
    assert assays.dls(path, prior="gaussian:40,2,100", **OPTICS).prior_conflict
    with pytest.raises(jaxsed.InputError, match="--radius-range"):
        assays.dls(path, prior="gaussian:90000,2", **OPTICS)


def test_units_baselines_and_missing_optics(table):
    g2 = correlogram((3.0, 1))
    for title, scale, values in [
        ("Lag time [ms]", 1e-3, g2 - 1),
        ("tau_s", 1e-6, g2),
        ("x", 1e-6, g2),
    ]:
        (sample,) = assays.dls(table(title, scale, a=values), **OPTICS).samples
        assert sample["radius_nm"] == pytest.approx(3)
    with pytest.raises(jaxsed.InputError, match="--delay-unit"):
        assays.dls(table("Delay", 1e-3, a=g2), **OPTICS)
    result = assays.dls(table(a=g2))
    assert result.samples[0]["radius_nm"] is None
    assert "--wavelength" in result.warnings[0]


def test_a_table_with_a_row_per_peak(tmp_path):
    (path := tmp_path / "peaks.csv").write_text(
        "Item,Radius (nm),%Pd,Mw-R (kDa),%Intensity,%Mass\n"
        "Peak 1,0.4,5,0,5,60\nPeak 2,3.5,18,63,76,39.9\nPeak 3,80,30,95000,19,0.1\n"
    )
    (sample,) = assays.dls(path).samples
    assert [sample[key] for key in ("dls_p", "dls_i", "dls_sc")] == pytest.approx([18, 80, 2])


def test_the_kernel_has_its_gradient_and_lowers_for_cuda():
    rates, delays = jnp.array([2.0]), jnp.array([0.5])
    slope = jax.grad(lambda r: field_correlations(r, delays).sum())(rates)
    assert slope[0] == pytest.approx(-0.5 * np.exp(-1))
    jax.jit(field_correlations).trace(rates, delays).lower(lowering_platforms=("cuda",))


def test_the_instruments_cumulant_radii(run, reference):
    alv = assays.dls(reference("data/assays/dls-alv/080622_3_0027_0001.ASC"))
    assert alv.samples[0]["radius_nm"] == pytest.approx(149.42, rel=0.03)
    for name in ("7_2021_MW002-030000_averaged.ASC", "7_2021_MW002-030001_averaged.ASC"):
        angles = assays.dls(reference(f"data/assays/dls-alv/{name}"))
        assert angles.radius_all_angles_nm == pytest.approx(63.98, abs=2)
    path = reference("data/assays/dls-zetasizer/chc_particleSize.txt")
    status, out, _ = run("assay", "dls", path, "--json")
    first, *others = json.loads(out)["samples"]
    assert (status, len(others), first["dls_p"], first["dls_sc"]) == (0, 3, 28.4, 4)
    assert first["radius_nm"] == pytest.approx(54.0, rel=0.03)
    assert first["decay_rate_per_s"] > 0


def test_wyatts_masses_and_correlograms(reference):
    path = reference("data/assays/dls-dynapro/0830_as_1_Datalog.csv")
    rows = list(csv.DictReader(path.read_text("cp1252").splitlines()))
    samples = assays.dls(path).samples
    for row, sample in zip(rows, samples, strict=True):
        assert sample["mw_r_kda"] == pytest.approx(float(row["Mw-R (kDa)"]), rel=1e-12)
        ranges = [n for n in range(1, 6) if row[f"Range{n} %Mass (I)"] != "--"]
        main = max(ranges, key=lambda n: float(row[f"Range{n} %Mass (I)"]))
        assert sample["dls_mw"] == pytest.approx(
            float(row[f"Range{main} Mw-R (I) (kDa)"]), rel=1e-12
        )
    assert (samples[0]["flags"], samples[0]["dls_sc"]) == (["peaks unlisted"], 2)
    raw = assays.dls(path.with_name("0830_as_1_Raw.csv")).samples
    assert raw[4]["dls_radius_nm"] == pytest.approx(samples[4]["dls_radius_nm"], rel=0.1)
