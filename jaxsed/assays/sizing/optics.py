"""The conditions that turn a decay rate into a radius, and what had to be assumed about them."""

import statistics
from typing import NamedTuple

from jaxsed.assays.sizing.correlogram import Cumulants
from jaxsed.io.exports.records import Measurement
from jaxsed.kernels.correlograms import decay_rate_per_s, scattering_vector_per_nm
from jaxsed.kernels.hydrodynamics import Solvent, water
from jaxsed.settings.assays import Dls

_CELSIUS, _INDEX = 25.0, 1.333
#: A Zetasizer's export has neither its laser nor its angle, which is one of these.
_ZETASIZER_NM, _ZETASIZER_DEGREES = 632.8, (173.0, 90.0, 12.8)
_MISSING = (
    "The file does not give the laser's wavelength and the scattering angle, so there are decay "
    "rates but no sizes. Give --wavelength and --angle, and --temperature if it was not 25 C."
)


class Optics(NamedTuple):
    solvent: Solvent
    refractive_index: float
    wavelength: float | None
    angle: float | None
    q_per_nm: float | None = None

    def with_q(self) -> "Optics":
        if self.wavelength is None or self.angle is None:
            return self
        q = scattering_vector_per_nm(
            wavelength_nm=self.wavelength,
            degrees=self.angle,
            refractive_index=self.refractive_index,
        )
        return self._replace(q_per_nm=float(q))

    def radius_nm(self, rate_per_s: float) -> float:
        return decay_rate_per_s(rate_per_s, q_per_nm=self.q_per_nm, solvent=self.solvent)


def _stated(one: Measurement, settings: Dls, assumed: dict[str, None]) -> Optics:
    def value(name: str, low: float, high: float, option: str = "") -> float | None:
        given, own = getattr(settings, option or name), one.values.get(name)
        return (
            given if given is not None else own if own is not None and low <= own <= high else None
        )

    if (celsius := value("celsius", -20, 150, "temperature")) is None:
        celsius, assumed[f"{_CELSIUS:g} C (--temperature)"] = _CELSIUS, None
    solvent = water(celsius)
    if viscosity := value("viscosity_cp", 0.1, 1e4):
        solvent = solvent._replace(viscosity_cp=viscosity)
    else:
        assumed["the viscosity of water (--viscosity-cp)"] = None
    if not (index := value("refractive_index", 1, 2)):
        index, assumed[f"a refractive index of {_INDEX} (--refractive-index)"] = _INDEX, None
    return Optics(solvent, index, value("wavelength", 200, 2000), value("angle", 1, 180)).with_q()


def _mismatch(optics: list[Optics], known: list[tuple[int, float, float]]) -> float:
    """Our cumulant radius over the instrument's, in the median."""
    return statistics.median(optics[n].radius_nm(rate) / radius for n, rate, radius in known)


def optics_of(
    fitted: list[tuple[Measurement, Cumulants]], layout: str, settings: Dls
) -> tuple[list[Optics], list[str]]:
    """For each measurement, and warnings."""
    assumed: dict[str, None] = {}
    found = [_stated(one, settings, assumed) for one, _ in fitted]
    known = [
        (number, cumulants.rate_per_s, radius)
        for number, (one, cumulants) in enumerate(fitted)
        if (radius := one.values.get("radius_nm", 0)) > 0
    ]
    warnings = []
    if any(own.q_per_nm is None for own in found):
        if layout == "Zetasizer":
            trials = [
                [
                    o._replace(
                        wavelength=o.wavelength or _ZETASIZER_NM, angle=o.angle or angle
                    ).with_q()
                    for o in found
                ]
                for angle in _ZETASIZER_DEGREES
            ]
            found = (
                min(trials, key=lambda t: abs(_mismatch(t, known) ** 0.5 - 1))
                if known
                else trials[0]
            )
            assumed[
                f"{found[0].wavelength:g} nm and {found[0].angle:g} degrees (--wavelength, --angle)"
            ] = None
        elif known:
            q = _mismatch([own._replace(q_per_nm=1.0) for own in found], known) ** -0.5
            found = [own._replace(q_per_nm=q) for own in found]
            warnings.append(
                f"The export has no wavelength or angle, so q = {q:.4g} /nm was chosen to match "
                "the instrument's own radii in the median. Give --wavelength and --angle for "
                "sizes that owe nothing to them."
            )
        else:
            return found, [_MISSING]
    return found, warnings + ([f"Assumed: {'; '.join(assumed)}."] if assumed else [])
