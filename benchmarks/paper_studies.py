"""The simulated studies of "Using prior knowledge in the determination of macromolecular size
distributions by analytical ultracentrifugation". Each returns its fits by name.

The paper gives neither scan times nor radial steps. Velocity runs here have 50 scans in steps of
0.001 cm, until the slowest species has crossed a 10 mm column whose ends are known.
"""

from functools import partial
from typing import Any

from jaxsed import se, sv
from jaxsed.sv import GaussianPrior

type Fits = dict[str, Any]

_COLUMN = {"meniscus": 6.2, "bottom": 7.2}
_run = partial(sv.simulate, **_COLUMN, scans=50, radial_step=0.001, ideal=True)
_fit = partial(
    sv.fit,
    **_COLUMN,
    fix="meniscus",
    fit_range=(6.21, 7.1),
    noise="none",
    confidence=0.7,
    resamples=0,
)
UNLIKE = [(7.0, 0.5, 1.32), (7.5, 0.5, 1.74)]


def equilibrium(seed: int) -> Fits:
    column = {"meniscus": 6.75, "bottom": 7.18}
    scans = se.simulate(
        species=[(30, 0.2), (50, 0.15), (80, 0.15)],
        rpm=[10_000, 12_000, 15_000, 20_000],
        **column,
        radial_step=0.001,
        noise=0.01,
        scans=1,
        ideal=True,
        seed=seed,
    )
    options = {"fit_range": (6.75, 7.18), "confidence": 0.7, "resamples": 0}
    fit = partial(se.fit, scans, **column, **options, prior=GaussianPrior([30, 50], 1))
    return {method: fit(regularization=method) for method in ("me", "tp")}


def similar_proteins(seed: int) -> Fits:
    """Stands in for the measured mixture of IgG and aldolase."""
    species = {"IgG": (7.2, 0.3, 1.5), "aldolase": (8.2, 0.3, 1.3)}
    fit = partial(_fit, s_range=(4, 12), s_points=161)
    run = partial(_run, celsius=26, noise=0.02, radial_step=0.003, scans=25, seed=seed)
    mixture = run(species=list(species.values()))
    return {name: fit(run(species=[own])) for name, own in species.items()} | {
        "unregularised": fit(mixture, regularization="none"),
        "mixture": fit(mixture, prior=GaussianPrior([7.2, 8.2], 0.3)),
    }


def impostors(seed: int) -> Fits:
    fit, found = partial(_fit, s_range=(6, 8.5), s_points=126, confidence=0.68), {}
    for panel, true, supposed, noise in (
        ("A", [7.0, 7.1], [7.0, 7.1], 0.01),
        ("B", [7.0, 7.5], [7.0, 7.5], 0.005),
        ("C", [7.5], [7.25, 7.75], 0.005),
    ):
        scans = _run(species=[(s, 1 / len(true), 1.45) for s in true], noise=noise, seed=seed)
        one, two = fit(scans, prior="delta"), fit(scans, prior=GaussianPrior(supposed, 0.02, 1000))
        found |= {
            f"{panel} correct": two if len(true) == 2 else one,
            f"{panel} impostor": one if len(true) == 2 else two,
            f"{panel} unregularised": fit(scans, regularization="none"),
            f"{panel} ls-g": _fit(scans, model="ls-g", s_range=(3, 12)),
        }
    return found


def two_shapes(seed: int) -> Fits:
    scans = _run(species=UNLIKE, rpm=45_000, seed=seed)
    grid = {"s_range": (6, 8.5), "s_points": 101, "integrate": ["6.5:7.25", "7.25:8"]}
    fit = partial(_fit, scans, **grid, prior=GaussianPrior([7, 7.5], 0.05))
    return {"one": fit(), "two": fit(model="bimodal")}


def size_and_shape(seed: int) -> Fits:
    fit = partial(
        _fit,
        _run(species=UNLIKE, rpm=45_000, seed=seed),
        model="size-shape",
        s_range=(6, 8.5),
        s_points=51,
        ff0_range=(1, 2),
        ff0_points=21,
        regularization="tp",
        integrate=["6.5:7.25", "7.25:8"],
    )
    sizes, shapes = GaussianPrior([7, 7.5], 0.2, 10), GaussianPrior([1.3, 1.7], 0.1, 10, "ff0")
    return {
        "A: unregularised": fit(regularization="none"),
        "B: flat prior": fit(),
        "C: prior on s": fit(prior=sizes),
        "D: prior on s and f/f0": fit(prior=[sizes, shapes]),
    }


def trace_dimer(seed: int) -> Fits:
    scans = _run(species=[(7, 0.9975), (10, 0.0025)], seed=seed)
    ranges = ["10:15", "8.5:15"]
    fit = partial(_fit, scans, s_range=(4, 15), s_points=221, noise="ti,ri", integrate=ranges)
    return {
        "flat": fit(),
        "prior": fit(prior=GaussianPrior([7, 10], [0.1, 0.5])),
        "ls-g": fit(model="ls-g", s_points=100),
    }


def slow_complex(seed: int) -> Fits:
    """Stands in for the measured mixture of two peptides with a long-lived complex."""
    run = partial(_run, optics="interference", rpm=59_000, noise=0.01, interval=900, seed=seed)
    fit = partial(_fit, s_range=(0.3, 2.5), s_points=111, fit_range=(6.21, 7.05))
    alone = {
        name: fit(run(species=[(s, 0.5, ff0)]), prior="delta")
        for name, s, ff0 in (("7.4 kDa", 0.8, 1.71), ("11.7 kDa", 1.05, 1.77))
    }
    reaction = {"reacting_s": (0.8, 1.05, 1.45), "mass_kda": (7.4, 11.7), "loading_um": (15, 15)}
    mixture = run(**reaction, kd_um=10, koff_per_s=1e-5)
    known = [result.as_prior() for result in alone.values()]
    return alone | {
        "mixture": fit(mixture, prior=known),
        "sharpened": fit(mixture, prior=[*known, "delta"]),
    }


def fast_complex(seed: int) -> Fits:
    found = {}
    for um in (0.3, 1, 3, 10, 30):
        reaction = {"reacting_s": (2.5, 3.5, 5), "mass_kda": (25, 40), "loading_um": (um, um)}
        scans = _run(**reaction, kd_um=3, optics="interference", noise=0.01, seed=seed)
        prior = f"gilbert:kd=3,sa=2.5,sb=3.5,sab=5,a={um},b={um},ea=25,eb=40"
        found[f"{um} µM"] = _fit(scans, s_range=(1, 6), s_points=101, confidence=0.9, prior=prior)
    return found


def fast_dimer(seed: int) -> Fits:
    """The paper gives no s values, so these are of compact proteins. Each signal is 0.5 OD."""
    found, prior = {}, GaussianPrior([5.8, 9.2], 0.2)
    for um in (0.2, 0.5, 1, 2, 5, 10):
        reaction = {"reacting_s": (5.8, 9.2), "mass_kda": [100], "loading_um": [um], "kd_um": 2}
        scans = _run(**reaction, signal_per_um=[0.5 / um], noise=0.01, seed=seed)
        found[f"{um} µM"] = _fit(scans, s_range=(4, 11), regularization="tp", prior=prior)
    return found
