"""The speed, column and run time that measure one quantity of a mixture best."""

from itertools import product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed._core.blocking import serial_blas
from jaxsed._core.progress import Progress, silent
from jaxsed.auc import planning
from jaxsed.auc.conditions import Conditions, conditions
from jaxsed.auc.design import Run, VelocityDesignResult, at_limit, design_fields
from jaxsed.auc.detector import Detector
from jaxsed.auc.planning import Forecast
from jaxsed.io.scans import UNITS
from jaxsed.settings.design import VelocityDesign
from jaxsed.sv.rotor import USUAL_RPM_PER_S, Rotor
from jaxsed.sv.simulation import require_buoyancy

#: The sums over scans and radii are taken over so many of each.
_SCANS, _RADII = 50, 160
_NUDGE = 1e-5
_NAMES = ("rpm", "column_cm", "hours")


class _Setup(NamedTuple):
    s: NDArray
    d: NDArray
    signals: NDArray
    bottom: float
    #: of the fit range, from the meniscus and from the bottom
    margins: NDArray
    #: the most signal, and signal per cm, that the detector follows
    ceilings: NDArray
    readings_per_cm: float  # over their variance
    most_scans: float
    interval_s: float
    offsets: NDArray
    widths: NDArray
    gradients: NDArray


@jax.jit
def _forecast(design: Array, setup: _Setup) -> Forecast:
    """For a fit of each species' signal, s and f/f0, and of both walls."""
    rpm, column, hours = design
    scans = jnp.minimum(3600 * hours / setup.interval_s, setup.most_scans)
    ramp, meniscus = rpm / USUAL_RPM_PER_S, setup.bottom - column
    times = ramp + 3600 * hours * ((np.arange(_SCANS) + 0.5) / _SCANS + 0.5 / scans)
    span = column - setup.margins.sum()
    radii = meniscus + setup.margins[0] + span * (np.arange(_RADII) + 0.5) / _RADII

    def nudged(by: Array) -> Array:
        walls = {"meniscus_cm": meniscus + by[2], "bottom_cm": setup.bottom + by[3]}
        # At a fixed f/f0, D goes as 1 / sqrt(s).
        s, d = setup.s * jnp.exp(by[0]), setup.d * jnp.exp(-by[0] / 2 - 1.5 * by[1])
        unit = kernels.lamm_profiles(
            s, d, rpm=rpm, **walls, ramp_s=ramp, times_s=times, radii_cm=radii
        )
        return unit * setup.signals[:, None, None]

    # The fit's derivatives are differences, since second derivatives take long to compile.
    own, *others = jax.vmap(nudged)(_NUDGE * jnp.eye(5, 4, -1))
    by_s, by_ff0, *by_wall = ((other - own) / _NUDGE for other in others)
    slopes = jnp.concatenate([own, by_s, by_ff0, jnp.stack(by_wall).sum(axis=1)])
    signals = own.sum(axis=0)
    gradient = jnp.asarray(jnp.gradient(signals[3 * _SCANS // 4])) * _RADII / span
    kept = planning.usable(signals.max(axis=0), setup.ceilings[0])
    kept *= planning.usable(jnp.abs(gradient), setup.ceilings[1])
    weights = kept * jnp.full((_SCANS, 1), setup.readings_per_cm * span / _RADII * scans / _SCANS)
    known = planning.information(slopes, weights, jnp.asarray(setup.offsets))
    errors = planning.relative_errors(known, *map(jnp.asarray, (setup.widths, setup.gradients)))
    return Forecast(errors, column, hours, radii, signals)


def _setup(
    settings: VelocityDesign, sample: Conditions, systematic: tuple[str, ...]
) -> tuple[_Setup, planning.Quantities]:
    s, signals, ff0 = np.transpose(settings.species)
    require_buoyancy(s, sample)
    sizes = {"s": (s, [1, 0]), "mass": (sample.molar_mass_kda(s, ff0), [1.5, 1.5])}
    found, fringes = planning.quantities(signals, sizes, 2), settings.optics == "interference"
    vague = {"signal": 10, "s": 1, "ff0": 1, "meniscus": 0.05, "bottom": 0.005}
    widths = [planning.KNOWN if name in settings.fix else width for name, width in vague.items()]
    most = max(1.8, 1.3 * signals.sum()) if settings.optics == "absorbance" else 1e30
    step = Detector(settings.optics, settings.radial_step, True).step
    setup = _Setup(
        s=s,
        d=sample.diffusion(s, ff0),
        signals=signals,
        bottom=settings.bottom,
        margins=np.array([0.05 if s[0] < 0 else 0.01 if fringes else 0.02, 0.05]),
        ceilings=np.array([most, planning.STEEPEST_FRINGES_PER_CM if fringes else 1e30]),
        readings_per_cm=1 / (step * settings.noise**2),
        most_scans=float(settings.scans),
        interval_s=float(settings.interval or 0),
        offsets=np.array(["ti" in systematic, "ri" in systematic, True], float),
        widths=np.repeat(np.array(widths, float), [len(s)] * 3 + [1, 1]),
        gradients=found.gradients,
    )
    return jax.tree.map(np.asarray, setup), found


def _crossing_h(setup: _Setup, s: float, rpm: float, column: float) -> float:
    rate = 1e-13 * abs(s) * Rotor(rpm, 0.0, np.zeros(0)).omega2
    return float(-np.log1p(-column / setup.bottom) / rate / 3600)


def _conventional(settings: VelocityDesign, setup: _Setup, limits: NDArray) -> NDArray:
    """50,000 rpm and 12 mm until all has pelleted; slower if the main species would need it."""
    column = settings.compare_column or np.clip(1.2, *limits[1])
    hours = _crossing_h(setup, setup.s[np.argmax(setup.signals)], 50_000, column)
    rpm = settings.compare_rpm or np.clip(round(5e4 * min(hours / 2, 1) ** 0.5, -3), *limits[0])
    hours = round(_crossing_h(setup, np.abs(setup.s).min(), rpm, column), 1)
    return np.array([rpm, column, settings.compare_hours or np.clip(hours, *limits[2])], float)


@serial_blas()
def design(*, progress: Progress = silent, **options: Any) -> VelocityDesignResult:
    """Choose the run that measures ``target`` best. The options are those of `VelocityDesign`.

    ``jaxsed.sv.simulate(**result.simulation)`` gives the scans of that run.
    """
    settings = VelocityDesign(**options)
    sample, systematic = conditions(settings, settings.celsius), settings.systematic
    if systematic is None:
        systematic = ("ti", "ri") if settings.optics == "interference" else ("ti",)
    setup, found = _setup(settings, sample, systematic)
    target = planning.target_index(settings, found)
    limits = np.array([settings.rpm_range, settings.column_range, settings.hours_range])
    limits[2, 0] = max(limits[2, 0], 5 * setup.interval_s / 3600)

    def allowed(values: NDArray) -> NDArray:
        return np.clip(values, *limits.T)

    def forecast(values: NDArray) -> Forecast:
        return jax.device_get(_forecast(values, setup))

    def run(values: NDArray) -> Run:
        rpm, _, hours = values.tolist()
        scans = int(min(3600 * hours / setup.interval_s + 1e-9, settings.scans))
        timing = {"scans": scans, "interval": round(3600 * hours / scans, 1)}
        return Run(forecast(values), hours, {"rpm": rpm} | timing)

    progress("Solving the Lamm equation (the first time, this compiles it)")
    usual, column, slowest = (
        _conventional(settings, setup, limits),
        limits[1, 1],
        abs(setup.s).min(),
    )
    starts = [usual] + [
        np.array([rpm, column, share * _crossing_h(setup, slowest, rpm, column)])
        for rpm, share in product(np.geomspace(limits[0, 0], limits[0, 1], 6), (0.8, 1.6))
    ]
    best = planning.minimise(forecast, target, starts, allowed, progress)
    rounded = allowed(np.array([round(x, n) for x, n in zip(best, (-2, 2, 1), strict=True)]))
    best = min(rounded, allowed(usual), key=lambda values: forecast(values).errors[target])

    progress("Varying each choice")
    curves = {}
    for k, name in enumerate(_NAMES):
        near = np.clip(best[k] * 2.5 ** np.linspace(-1, 1, 9), *limits[k])
        if len(tried := np.unique(near)) > 1:
            curves[name] = [(x, forecast(np.where(np.arange(3) == k, x, best))) for x in tried]
    return VelocityDesignResult(
        **design_fields(settings, found, target, (run(best), run(usual)), curves, []),
        at_limit=at_limit(
            rpm_range=(best[0], settings.rpm_range),
            column_range=(best[1], settings.column_range),
            hours_range=(best[2], settings.hours_range),
        ),
        unit=UNITS[settings.optics],
        systematic=list(systematic),
        conditions=sample.origins
        | {"celsius": {"value": settings.celsius, "origin": "as planned"}},
    )
