"""Direct fits of simulated concentration series: python benchmarks/direct.py [--series N]

The first system is that of Fig. 7 in Brown, Balbo and Schuck, Biomacromolecules 8:2011 (2007).
Scans have both kinds of systematic noise, and the fit is given nothing but the concentrations.
"""

import argparse
from typing import Any

import numpy as np
from timing import timed

from jaxsed import sv

RUN = {"optics": "interference", "noise": 0.01, "ti_noise": 0.02, "ri_noise": 0.02, "meniscus": 6.2}
#: By name: the sample, its loadings, and the options of the fit.
SYSTEMS: dict[str, tuple[dict[str, Any], list[tuple[float, ...]], dict[str, Any]]] = {
    "equimolar": (
        {"reacting_s": (2.5, 3.5, 5), "mass_kda": (25, 40), "kd_um": 3},
        [(c, c) for c in (0.3, 1, 3, 10, 30)],
        {},
    ),
    "titration": (
        {"reacting_s": (5, 3.5, 6.5), "mass_kda": (80, 45), "kd_um": 0.7},
        [(2, c) for c in (0.5, 2, 8)],
        {},
    ),
    "slow-dimer": (
        {"reacting_s": (5, 8), "kd_um": 2, "koff_per_s": 2e-4},
        [(0.5,), (2,), (8,)],
        {"fit_koff": True},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", default=list(SYSTEMS))
    parser.add_argument("--series", type=int, default=3)
    parser.add_argument("--pipetting", type=float, default=0.03, help="error of each loading")
    options = parser.parse_args()
    for name in options.systems:
        sample, loadings, given = SYSTEMS[name]
        print(name, sample)
        for series in range(options.series):
            random = np.random.default_rng(series)
            actual = loadings * np.exp(random.normal(0, options.pipetting, np.shape(loadings)))
            scans = [
                sv.simulate(**sample, **RUN, loading_um=own, seed=100 * series + k)
                for k, own in enumerate(actual)
            ]
            found, seconds = timed(lambda: sv.reaction(scans, loading_um=loadings, **given))  # noqa: B023
            shown = [
                "{name} {value:.4g} ({ci_low:.4g} to {ci_high:.4g})".format(**row)
                for row in found.parameters.to_dict("records")
                if row["name"] in ("kd_um", "s_ab", "koff_per_s")
            ]
            print(f"  {', '.join(shown)}; {seconds}", flush=True)
            print("".join(f"    {warning}\n" for warning in found.warnings), end="")


if __name__ == "__main__":
    main()
