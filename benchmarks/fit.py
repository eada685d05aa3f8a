"""Speed of the c(s) fit, beside a plain SciPy one: python benchmarks/fit.py

The comparison uses the public serum albumin run, with 120 s values. Both fits refine the meniscus
and f/f0 from the same start, and only ours regularises.
"""

import tempfile
from functools import partial

import jax
import numpy as np
import scipy_baseline
from threadpoolctl import threadpool_limits
from timing import command_line, public_data, timed, warm

import jaxsed
from jaxsed import sv

SETTINGS = {
    "meniscus": 6.228,
    "bottom": 7.2206,
    "ff0": 1.3,
    "fit_range": (6.2397, 7.1658),
    "s_range": (0.5, 11),
    "s_points": 120,
    "noise": "ti,ri",
    "confidence": 0.95,
    "vbar": 0.73,
    "density": 1.005,
    "viscosity_cp": 1.02,
}
SIMULATED = {
    "small": {"species": [(2.1, 0.5, 1.4)], "scans": 12, "meniscus": 6.5},
    "large": {
        "species": [(9, 2, 1.5), (14, 0.6, 1.5), (31, 0.2, 1.5)],
        "optics": "interference",
        "rpm": 36_000,
        "scans": 900,
        "ti_noise": 0.05,
        "ri_noise": 0.2,
    },
}


def compare(scans: sv.Scans) -> None:
    fit = partial(sv.fit, scans, **SETTINGS)
    result, cold = timed(fit)
    ours = warm(fit, 3)
    baseline = partial(
        scipy_baseline.fit,
        scans.seconds,
        result.ti_radius_cm,
        result.data.reshape(len(scans), -1),
        rpm=result.rpm,
        ramp_s=result.ramp_s,
        meniscus_cm=SETTINGS["meniscus"],
        bottom_cm=SETTINGS["bottom"],
        s_svedberg=np.array(result.s),
        ff0=SETTINGS["ff0"],
        vbar=SETTINGS["vbar"],
        density_g_ml=SETTINGS["density"],
        viscosity_cp=SETTINGS["viscosity_cp"],
        kelvin=scans.celsius + 273.15,
    )
    with threadpool_limits(1):  # idle BLAS threads would count against it
        plain, theirs = timed(baseline)
    print("albumin, given settings")
    for name, seconds, rmsd, found in (
        ("SciPy", theirs, plain.rmsd, plain),
        ("jaxsed", ours, result.unregularized_rmsd, result),
    ):
        values = f"rmsd {rmsd:.6f}, {found.meniscus_cm:.5f} cm, f/f0 {found.ff0:.4f}"
        print(f"  {name:<7}{seconds}; {values}")
    cpu, wall = theirs.cpu / ours.cpu, theirs.wall / ours.wall
    print(f"  ratio  {cpu:.1f} in CPU time, {wall:.1f} in wall time")
    print(f"  first call {cold}", flush=True)


def main() -> None:
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    with tempfile.TemporaryDirectory() as scratch:
        runs = {"albumin": public_data("sedfit-bsa-if"), ".auc": public_data("ultrascan-demo1-auc")}
        # Commands come first, since a child's peak memory counts that of its parent.
        for name, folder in runs.items():
            command_line(f"{name}, command with no option", "sv", "fit", folder)
        compare(sv.read(runs["albumin"]))
        for name, options in SIMULATED.items():
            runs[name] = jaxsed.save(sv.simulate(**options), f"{scratch}/{name}")
            command_line(f"{name}, command with no option", "sv", "fit", runs[name])
        for name, folder in runs.items():
            fit = partial(sv.fit, sv.read(folder))
            print(
                f"{name}, Python with no option, {fit().n_points:,} points\n  warm   {warm(fit, 3)}"
            )


if __name__ == "__main__":
    main()
