"""Speed of the equilibrium fit, beside a plain SciPy one: python benchmarks/equilibrium.py

Both fit one species and the bottom, then c(M) with Tikhonov regularisation to the same F ratio,
then 200 resampled data sets. SciPy is handed the points, the meniscus, the stretch and the grid
that jaxsed has to find, and tests neither for equilibrium nor for a mixture.
"""

from functools import partial

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from threadpoolctl import threadpool_limits
from timing import command_line, public_data, timed, warm

from jaxsed import se

BUFFER = {"vbar": 0.743, "density": 1.00379}
RESAMPLES = 200


def scipy_fit(found: se.EquilibriumResult) -> tuple[float, float]:
    """The one species' mass, and the rmsd of c(M)."""
    rpm, radii, grid = found.point_rpm, found.radius_cm, found.molar_mass_kda
    menisci = {row["rpm"]: row["meniscus_cm"] for row in found.speeds}
    meniscus = np.array([menisci[speed] for speed in rpm])
    kelvin = found.conditions["celsius"]["value"] + 273.15
    per_kda = 1e3 * found.buoyancy * (rpm * np.pi / 30) ** 2 / (2 * 8.314463e7 * kelvin)
    data = found.data - found.data.mean()

    def kernel(masses: NDArray, length: float) -> NDArray:
        k, bottom = masses[:, None] * per_kda, meniscus + length
        rise = k * (bottom**2 - meniscus**2)
        profiles = rise * np.exp(k * (radii**2 - bottom**2)) / -np.expm1(-rise)
        return (profiles - profiles.mean(axis=1, keepdims=True)).T

    def misfit(at: NDArray) -> NDArray:
        return at[2] * kernel(at[:1], at[1])[:, 0] - data

    start = [grid.mean(), radii.max() - meniscus.min() + 0.03, np.ptp(data) / 3]
    mass, length, _ = optimize.least_squares(misfit, start, x_scale=start).x
    matrix, bends = kernel(grid, length), np.diff(np.eye(len(grid)), 2, axis=0)
    solve = partial(optimize.nnls, maxiter=100 * len(grid))
    best, norm = solve(matrix, data)
    allowed = norm**2 * stats.f.ppf(found.confidence, len(data), len(data))

    def chi2(log_weight: float) -> float:
        stacked = np.vstack([matrix, np.exp(log_weight) * bends])
        amounts = solve(stacked, np.pad(data, (0, len(bends))))[0]
        return float(np.sum((matrix @ amounts - data) ** 2))

    log_weight = optimize.brentq(lambda at: chi2(at) - allowed, -5, 15, xtol=1e-3)
    noise = np.random.default_rng(0).normal(0, norm / np.sqrt(len(data)), (RESAMPLES, len(data)))
    for row in noise:
        solve(matrix, matrix @ best + row)
    return mass, np.sqrt(chi2(log_weight) / len(data))


def compare(name: str, fit: partial) -> None:
    result, first = timed(fit)
    ours = warm(fit, 5)
    with threadpool_limits(1):
        mass, rmsd = scipy_fit(result)
        theirs = warm(partial(scipy_fit, result), 5)
    print(f"{name}, {result.n_points:,} points")
    print(f"  SciPy  {theirs}; one species {mass:.2f} kDa, rmsd {rmsd:.6f}")
    own = result.single_species["molar_mass_kda"]
    print(f"  jaxsed {ours}; one species {own:.2f} kDa, rmsd {result.rmsd:.6f}")
    print(f"  ratio  {theirs.cpu / ours.cpu:.1f} in CPU time\n  first call {first}", flush=True)


def main() -> None:
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    folder = public_data("sedphat-dna-protein-se")
    command_line("DNA, command with three wavelengths", "se", "fit", folder, "--cell", 1)
    runs = {
        "DNA at 280 nm": se.read(folder, cell=1, wavelength=280),
        "simulated interference": se.simulate(optics="interference", **BUFFER),
    }
    options = {"regularization": "tp", "noise": "none", "resamples": RESAMPLES} | BUFFER
    for name, scans in runs.items():
        compare(name, partial(se.fit, scans, **options))


if __name__ == "__main__":
    main()
