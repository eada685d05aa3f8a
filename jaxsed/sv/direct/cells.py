"""The cells of a series, each with the points, walls and noise that its c(s) fit settled on."""

import os
import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.auc.conditions import Conditions, conditions
from jaxsed.auc.noise import Offsets
from jaxsed.auc.points import Points
from jaxsed.io import runs, store
from jaxsed.io.scans import Scans
from jaxsed.io.series import Row, Series
from jaxsed.settings.auc import Sample
from jaxsed.settings.direct import MOST_SAMPLES, ReactionFit
from jaxsed.sv.binding.samples import checked_rows, located, opened
from jaxsed.sv.fitting import fit
from jaxsed.sv.result import VelocityResult

#: Wavelengths that differ by no more than this, nm, share their molar signals.
_SAME_COLOUR = 3


@dataclass(frozen=True)
class Cell:
    source: str
    loading_um: NDArray
    survey: VelocityResult
    conditions: Conditions
    offsets: Offsets
    #: cells with one number share their molar signals
    detector: int


def _source(row: Row, series: Series, choice: dict[str, Any]) -> Scans | VelocityResult:
    entry = row.values.get("result", row.values.get("scans"))
    if isinstance(entry, str | os.PathLike) and not store.find(
        path := located(entry, series.folder)
    ):
        if "cell" in row.values:
            found = re.fullmatch(r"(\d)(?:\.0)?\s*([A-Za-z])?", str(row.values["cell"]).strip())
            if not found:
                raise InputError(
                    f"{row.where}: give the cell as a number, or as 2A with a channel."
                )
            choice = choice | {"cell": found[1]} | ({"channel": found[2]} if found[2] else {})
        try:
            return runs.read(path, **choice)
        except InputError as error:
            raise InputError(
                f"{row.where}: {error} Paths count from the table's folder, and a column 'cell' "
                "picks each sample's cell."
            ) from None
    if entry is None:
        raise InputError(
            f"{row.where} names no scans. Add a column 'scans' with each sample's folder. For "
            "values of sw alone, use sv isotherm."
        )
    if isinstance(entry, Scans):
        return entry
    return opened(row._replace(values={"result": entry}), series.folder)


def _surveyed(scans: Scans, where: str, buffer: dict[str, Any]) -> VelocityResult:
    try:
        survey = fit(scans, resamples=0, **buffer)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if not survey.peak_rows:
        raise InputError(f"{where} shows no sedimenting signal. Remove it from the table.")
    return survey


def _conditions(survey: VelocityResult, buffer: dict[str, Any]) -> Conditions:
    """What is given now comes before what was given to the earlier fit."""
    earlier = {
        name: entry["value"]
        for name, entry in survey.conditions.items()
        if name != "celsius" and not entry["origin"].startswith("assumed")
    }
    if "sequence" in buffer:
        earlier.pop("vbar", None)
    return conditions(Sample(**earlier | buffer), survey.conditions["celsius"]["value"])


def _detector(survey: VelocityResult, before: list[Cell]) -> int:
    for cell in before:
        gap = abs((cell.survey.wavelength_nm or 0) - (survey.wavelength_nm or 0))
        unknown = None in (cell.survey.wavelength_nm, survey.wavelength_nm)
        if cell.survey.unit == survey.unit and (unknown or gap <= _SAME_COLOUR):
            return cell.detector
    return len({cell.detector for cell in before})


def gather(
    series: Series, settings: ReactionFit, choice: dict[str, Any], progress: Progress
) -> list[Cell]:
    """Every file is opened before the first fit, so that a mistake costs no wait."""
    rows, components = checked_rows(series, settings)
    if len(rows) > MOST_SAMPLES:
        raise InputError(f"The series has {len(rows)} samples. Give at most {MOST_SAMPLES}.")
    if settings.mass_kda and len(settings.mass_kda) != len(components):
        wanted = ("one number, the monomer's", "two numbers, for A and B")[len(components) - 1]
        raise InputError(f"For this series --mass-kda takes {wanted}.")
    loadings = np.array([[values[name] for name in components] for values in rows], float)
    if not (loadings > 0).all(axis=1).any():
        raise InputError("No sample holds both A and B, so nothing reacts. Add mixtures.")
    sources = [_source(row, series, choice) for row in series.rows]
    marks = [(own[-1].signal if isinstance(own, Scans) else own.data).tobytes() for own in sources]
    for k, row in enumerate(series.rows):
        if marks[k] in marks[:k]:
            first = series.rows[marks.index(marks[k])].where
            raise InputError(f"{row.where} has the same scans as {first}. Give each sample's own.")

    given = {field.name: getattr(settings, field.name) for field in fields(Sample)}
    buffer, cells = {name: value for name, value in given.items() if value is not None}, []
    for row, loading, survey in zip(series.rows, loadings, sources, strict=True):
        if isinstance(survey, Scans):
            progress(f"Finding the column and the noise of sample {len(cells) + 1} of {len(rows)}")
            survey = _surveyed(survey, row.where, buffer)
        sample = _conditions(survey, buffer)
        if sample.buoyancy < 0 or survey.overall["s"] < 0:
            raise InputError(f"{row.where} floats, and this fit needs species that sink.")
        points = Points(survey.point_scan, survey.radius_cm, survey.data)
        entry = row.values.get("result", row.values.get("scans"))
        name = os.fspath(entry) if isinstance(entry, str | os.PathLike) else survey.label
        name += f", cell {row.values['cell']}" if "cell" in row.values else ""
        offsets = Offsets(points, tuple(survey.noise))
        cells.append(Cell(name, loading, survey, sample, offsets, _detector(survey, cells)))
    if settings.signal_per_um and any(cell.detector for cell in cells):
        raise InputError(
            "The samples differ in detector or wavelength, so one --signal-per-um cannot hold for "
            "all. Leave it out, and each gets its own."
        )
    return cells
