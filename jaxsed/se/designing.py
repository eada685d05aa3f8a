"""The speeds and the column that measure one quantity best, in the time that there is."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.auc import planning
from jaxsed.auc.conditions import Conditions, conditions
from jaxsed.auc.design import EquilibriumDesignResult, Run, at_limit, design_fields
from jaxsed.auc.detector import Detector
from jaxsed.auc.planning import Forecast
from jaxsed.io.scans import UNITS
from jaxsed.kernels import boltzmann_profile
from jaxsed.se import physics
from jaxsed.settings.design import SPEED_RATIO, EquilibriumDesign

_RADII = 128
#: Each speed is held for so many time constants, which leaves 0.1% of the change still to come.
_PACES = 7.0
#: Of the fit range, from the meniscus and from the bottom, cm.
_MARGINS = (0.025, 0.025)


class _Setup(NamedTuple):
    buoyant_da: NDArray
    signals: NDArray
    kelvin: float
    bottom: float
    diffusion: NDArray
    #: of each species, the slope of ln c at 1 rpm
    drift_per_cm: NDArray
    longest_hold_s: float
    ceilings: NDArray
    readings_per_cm: float
    offsets: NDArray
    widths: NDArray
    gradients: NDArray


@jax.jit
def _forecast(design: Array, setup: _Setup) -> Forecast:
    """For a fit of each species' signal and mass, and of the bottom, to one scan per speed.

    A column that would not settle in time is shortened until it does.
    """
    rpm, drift = design[:-1], (setup.drift_per_cm * design[:-1].min() ** 2 / 2) ** 2
    needed = jnp.max(_PACES / (setup.longest_hold_s * setup.diffusion) - drift)
    column = jnp.minimum(design[-1], jnp.pi / jnp.sqrt(jnp.maximum(needed, 1e-3)))
    hold = _PACES / jnp.min(setup.diffusion * ((jnp.pi / column) ** 2 + drift))
    # A column too short to read is still given a span, so that the search finds its way out.
    meniscus, span = setup.bottom - column, jnp.maximum(column - sum(_MARGINS), column / 5)
    radii = meniscus + (column - span) / 2 + span * (np.arange(_RADII) + 0.5) / _RADII

    def model(change: Array) -> Array:
        gains, growth = jnp.exp(change[:-1]).reshape(2, -1)
        unit = boltzmann_profile(
            (setup.buoyant_da * growth)[:, None, None],
            radii,
            meniscus_cm=meniscus,
            bottom_cm=setup.bottom + change[-1],
            rpm=rpm[:, None],
            kelvin=setup.kelvin,
        )
        return jnp.tensordot(setup.signals * gains, unit, 1)

    signals, derivative = jax.linearize(model, jnp.zeros(len(setup.widths)))
    gradient = jnp.asarray(jnp.gradient(signals, axis=1)) * _RADII / span
    kept = planning.usable(signals, setup.ceilings[0])
    kept *= planning.usable(jnp.abs(gradient), setup.ceilings[1])
    known = planning.information(
        jax.vmap(derivative)(jnp.eye(len(setup.widths))),
        (kept + 1e-30) * setup.readings_per_cm * span / _RADII,
        jnp.asarray(setup.offsets),
    )
    errors = planning.relative_errors(known, *map(jnp.asarray, (setup.widths, setup.gradients)))
    return Forecast(
        errors, column, len(rpm) * hold / 3600, radii, jnp.where(kept > 0.5, signals, jnp.nan)
    )


def _setup(
    settings: EquilibriumDesign, sample: Conditions, systematic: tuple[str, ...]
) -> tuple[_Setup, planning.Quantities]:
    masses, signals = np.transpose(settings.species)
    found = planning.quantities(signals, {"mass": (masses, [1])}, 1)
    vague = {"signal": 10, "mass": 1, "bottom": 0.05}
    widths = [planning.KNOWN if name in settings.fix else width for name, width in vague.items()]
    ceilings = {"absorbance": [1.5, 1e30], "interference": [1e30, planning.STEEPEST_FRINGES_PER_CM]}
    step = Detector(settings.optics, settings.radial_step, True).step
    walls = 2 * settings.bottom - settings.column_range[1]
    setup = _Setup(
        buoyant_da=1e3 * sample.buoyancy * masses,
        signals=signals,
        kelvin=sample.solvent.kelvin,
        bottom=settings.bottom,
        diffusion=physics.diffusion(sample, masses, settings.ff0),
        drift_per_cm=masses * physics.steepness(sample, 1.0) * walls,
        longest_hold_s=3600 * settings.max_hours / settings.speeds,
        ceilings=np.array(ceilings.get(settings.optics, [1e30, 1e30])),
        readings_per_cm=1 / (step * settings.noise**2),
        offsets=np.array(
            ["ti" in systematic, "ri" in systematic, "baseline" not in settings.fix], float
        ),
        widths=np.repeat(np.array(widths, float), [len(masses)] * 2 + [1]),
        gradients=found.gradients,
    )
    return jax.tree.map(np.asarray, setup), found


def _spaced(rpm: NDArray, low: float, high: float) -> NDArray:
    """In order, apart and within the limits."""
    ladder = SPEED_RATIO ** np.arange(len(rpm))
    return ladder * np.clip(np.maximum.accumulate(np.sort(rpm) / ladder), low, high / ladder[-1])


def _too_slow(settings: EquilibriumDesign) -> InputError:
    return InputError(
        f"Even a column of {settings.column_range[0]:g} cm does not settle at {settings.speeds} "
        f"useful speeds in {settings.max_hours:g} h. Raise --max-hours, or lower --speeds or "
        "--column-range."
    )


@serial_blas()
def design(*, progress: Progress = silent, **options: Any) -> EquilibriumDesignResult:
    """Choose the run that measures ``target`` best. The options are of `EquilibriumDesign`.

    ``jaxsed.se.simulate(**result.simulation)`` gives the scans of that run.
    """
    settings = EquilibriumDesign(**options)
    sample, systematic = conditions(settings, settings.celsius), settings.systematic
    if systematic is None:
        systematic = ("ri",) * (
            settings.optics == "interference" and "baseline" not in settings.fix
        )
    setup, found = _setup(settings, sample, systematic)
    target, (shortest, longest) = planning.target_index(settings, found), settings.column_range

    def allowed(values: NDArray) -> NDArray:
        column = np.clip(values[-1], shortest, longest)
        return np.append(_spaced(values[:-1], *settings.rpm_range), column)

    def forecast(values: NDArray, hours: float = settings.max_hours) -> Forecast:
        timed = setup._replace(longest_hold_s=np.asarray(3600 * hours / (len(values) - 1)))
        return jax.device_get(_forecast(values, timed))

    def settled(rpm: NDArray, column: float) -> NDArray:
        """On a scale that a person can set, with the column that settles in time."""
        rpm = np.clip(np.round(rpm, -2), *settings.rpm_range)
        column = float(forecast(np.append(rpm, column)).column_cm)
        return np.append(rpm, max(math.floor(100 * column + 1e-6) / 100, min(column, shortest)))

    def run(values: NDArray) -> Run:
        expected, count = forecast(values, 1e9), len(values) - 1
        hold = math.ceil(10 * expected.hours / count - 1e-6) / 10
        chosen = {"rpm": values[:-1].tolist(), "hours": hold, "ff0": settings.ff0}
        return Run(expected, count * hold, chosen)

    def textbook(column: float, steeper: float = 1.0) -> NDArray:
        mass = float(np.average(np.transpose(settings.species)[0], weights=setup.signals))
        ends = settings.bottom - column, settings.bottom
        rpm = steeper * physics.usual_speeds(sample, mass, ends, settings.speeds)
        return _spaced(rpm, *settings.rpm_range)

    column = settings.compare_column or float(np.clip(0.4, shortest, longest))
    for _ in range(0 if settings.compare_column else 3):
        column = float(settled(textbook(column), column)[-1])
    given = settings.compare_rpm
    usual = np.append(np.unique(given) if given else settled(textbook(column), column)[:-1], column)
    starts = [
        np.append(textbook(length, steeper), length)
        for length in (column, longest)
        for steeper in 2 ** np.linspace(-1, 1.5, 11)
    ]
    best = planning.minimise(forecast, target, starts, allowed, progress)
    # A faster rotor settles sooner.
    while (rounded := settled(best[:-1], best[-1]))[-1] < shortest:
        best, before = allowed(np.append(1.02 * best[0], best[1:])), best
        if best[0] < 1.001 * before[0]:
            raise _too_slow(settings)
    best = rounded

    curves: dict[str, list[tuple[float, Forecast]]] = {}
    for k, value in enumerate(best):
        is_speed = k < settings.speeds
        ends = settings.rpm_range if is_speed else settings.column_range
        if len(tried := np.unique(np.clip(value * 2 ** np.linspace(-1, 1, 21), *ends))) > 1:
            moved = (np.where(np.arange(len(best)) == k, x, best) for x in tried)
            points = [(values[k], forecast(values)) for values in moved]
            curves[f"rpm_{k}" if is_speed else "column_cm"] = points
    runs, warnings = (run(best), run(usual)), []
    if runs[1].hours > 1.01 * settings.max_hours + 1:
        warnings.append(f"The conventional run needs {runs[1].hours:.0f} h, beyond --max-hours.")
    return EquilibriumDesignResult(
        **design_fields(settings, found, target, runs, curves, warnings),
        at_limit=at_limit(
            rpm_range=(best[:-1], settings.rpm_range), column_range=(best[-1], (shortest, longest))
        )
        + ["max_hours"] * (runs[0].hours > 0.93 * settings.max_hours),
        unit=UNITS[settings.optics],
        systematic=list(systematic),
        conditions=sample.origins
        | {"celsius": {"value": settings.celsius, "origin": "as planned"}},
    )
