"""The reduced least-squares problem against the same problem written out in full."""

import jax
import numpy as np
import pytest

from jaxsed import kernels, solvers, sv
from jaxsed._core.together import merged
from jaxsed.auc.conditions import conditions
from jaxsed.auc.noise import Offsets, radial_bins
from jaxsed.auc.points import Points
from jaxsed.settings.auc import Sample
from jaxsed.sv import grids, reduction
from jaxsed.sv.model import Model
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.rotor import read_rotor
from jaxsed.sv.trial import Trial

S = np.linspace(2, 9.5, 16)
AT = Parameters(meniscus=6.102, bottom=7.19, ff0=1.35)


def make_trial(optics, terms):
    step = {"absorbance": 0.004, "interference": 0.005}[optics]
    scans = sv.simulate(optics=optics, scans=10, radial_step=step, ti_noise=0.02, ri_noise=0.1)
    points = Points.of(scans).within(6.12, 7.16)
    points = points.where((points.scan != 3) | (points.radius < 6.7))
    model = Model(read_rotor(scans)[0], conditions(Sample(), 20.0))
    edges = grids.element_edges(model, AT, S, 6.12, 7.16)
    return Trial(model, reduction.Reduced(Offsets(points, terms), edges), S, AT)


def written_out(trial):
    """The kernel at every measured point, and the data, with the noise regressed away."""
    points, rotor, terms = trial.data.points, trial.model.rotor, trial.data.offsets.terms
    bins = radial_bins(points)
    noise = [np.ones((len(bins), 1))]
    noise += [np.eye(bins.max() + 1)[bins]] * ("ti" in terms)
    noise += [np.eye(points.scan.max() + 1)[points.scan]] * ("ri" in terms)
    left, strengths, _ = np.linalg.svd(np.hstack(noise), full_matrices=False)
    basis = left[:, strengths > 1e-8]
    radii, index = np.unique(points.radius, return_inverse=True)

    def kernel(meniscus, bottom, ff0):
        diffusion = trial.model.conditions.diffusion(S, ff0)
        table = kernels.lamm_table(
            S, diffusion, rpm=rotor.rpm, meniscus_cm=meniscus, bottom_cm=bottom, ramp_s=rotor.ramp_s
        )
        values = kernels.sample_lamm(table, times_s=rotor.times_s, radii_cm=radii)
        values = values[:, points.scan, index]
        return values - values @ basis @ basis.T

    return kernel, points.signal - basis @ (basis.T @ points.signal), basis.shape[1]


@pytest.mark.parametrize("terms", [(), ("ti",), ("ri",), ("ti", "ri")])
@pytest.mark.parametrize("optics", ["absorbance", "interference"])
def test_matches_regression_on_every_point(optics, terms):
    trial = make_trial(optics, terms)
    kernel, data, noise_terms = written_out(trial)
    columns = np.asarray(kernel(*AT.vector))
    expected = solvers.normal_equations(columns, data)
    for ours, theirs in zip(trial.equations, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())
    np.testing.assert_allclose(
        trial.residuals(trial.amounts), data - trial.amounts @ columns, atol=5e-5
    )
    assert trial.data.offsets.degrees_of_freedom == len(data) - noise_terms


def test_gradient_matches_automatic_differentiation_through_kernel_and_solver():
    trial = make_trial("interference", ("ti", "ri"))
    kernel, data, _ = written_out(trial)

    def chi2(at):
        return solvers.nnls(solvers.normal_equations(kernel(*at), data)).chi2

    step = trial.step(-np.ones(3), np.ones(3), np.zeros(3))
    np.testing.assert_allclose(step.gradient, jax.jacfwd(chi2)(AT.vector), rtol=2e-3)


def test_large_runs_stream_to_the_same_answer(monkeypatch):
    kept = make_trial("absorbance", ("ti",))
    monkeypatch.setattr("jaxsed.sv.trial._MOST_KEPT", 0)
    np.testing.assert_array_equal(make_trial("absorbance", ("ti",)).amounts, kept.amounts)


def test_scans_with_their_own_radii_share_offsets():
    rng = np.random.default_rng(0)
    radii = np.sort(rng.uniform(6, 7, (8, 300)).round(4))
    bins = radial_bins(Points(np.repeat(range(8), 300), radii.ravel(), radii.ravel()))
    assert 3 <= np.bincount(bins).mean() < 6


def test_products_lower_for_cuda():
    trial = make_trial("absorbance", ("ti", "ri"))
    tile, profiles = trial.data._tiles[0], next(iter(trial._profiles()))
    traced = merged(reduction._products.__wrapped__).trace([((tile, profiles[0]), {})] * 2)
    assert "dot_general" in traced.lower(lowering_platforms=("cuda",)).as_text()
