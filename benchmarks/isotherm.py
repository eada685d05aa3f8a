"""Accuracy of the isotherm fit: python benchmarks/isotherm.py [--tables N] [--series N]

Tables are exact isotherms with noise. Series are simulated scans, fitted with c(s) first.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np

from jaxsed import sv
from jaxsed.sv.binding.model import predict


class System(NamedTuple):
    s: tuple[float, ...]
    mass_kda: tuple[float, ...]
    kd_um: float
    loading_um: list[tuple[float, ...]]

    @property
    def known(self) -> dict[str, Any]:
        """What runs of each component alone would give."""
        pair = {"s_b": self.s[1], "signal_per_um": self.mass_kda} if len(self.s) == 3 else {}
        return {"s_a": self.s[0]} | pair


SYSTEMS = {
    "equimolar": System((2.5, 3.5, 5), (25, 40), 3, [(c, c) for c in (0.3, 1, 3, 10, 30)]),
    "titration": System((3.5, 5, 6.5), (40, 70), 1, [(a, 2) for a in (0.5, 1, 2, 4, 8, 16)]),
    "dimer": System((5, 8), (100,), 2, [(c,) for c in (0.2, 0.5, 1, 2, 5, 10)]),
}


def report(name: str, system: System, fits: list[sv.IsothermResult]) -> None:
    print(f"{name}: {sum(fit.converged for fit in fits)} of {len(fits)} pass their checks")
    for key, truth in (("kd_um", system.kd_um), ("s_ab", system.s[-1])):
        rows = [[getattr(fit, key + end) for end in ("", "_ci_low", "_ci_high")] for fit in fits]
        value, low, high = np.array(rows, float).T
        print(
            f"  {key} {truth:g}: median {np.median(value):.3f} ({value.min():.3f} to "
            f"{value.max():.3f}), covered {np.sum((low < truth) & (truth < high))}",
            flush=True,
        )


def from_table(system: System, seed: int) -> sv.IsothermResult:
    loading = np.array(system.loading_um, float)
    sw = predict(np.log([system.kd_um, *system.s]), np.array(system.mass_kda, float), loading)[:, 0]
    table = dict(zip("AB", loading.T, strict=False))
    noise = np.random.default_rng(seed).normal(0, 0.02, len(sw))
    return sv.isotherm(table | {"sw": sw + noise}, **system.known)


def from_scans(system: System, seed: int) -> sv.IsothermResult:
    run = {"optics": "interference", "noise": 0.01, "meniscus": 6.2, "radial_step": 0.002}
    run |= {"reacting_s": system.s, "mass_kda": system.mass_kda, "kd_um": system.kd_um}
    fits = [
        sv.fit(sv.simulate(**run, loading_um=loading, seed=100 * seed + k), resamples=40)
        for k, loading in enumerate(system.loading_um)
    ]
    return sv.isotherm(fits, loading_um=system.loading_um, **system.known)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, metavar="N")
    parser.add_argument("--series", type=int, default=5, metavar="N")
    counts = parser.parse_args()
    for kind, fit in (("tables", from_table), ("series", from_scans)):
        for name, system in SYSTEMS.items():
            if fits := [fit(system, seed) for seed in range(getattr(counts, kind))]:
                report(f"{name} {kind}", system, fits)


if __name__ == "__main__":
    main()
