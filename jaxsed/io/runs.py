"""Reads and describes ultracentrifuge runs, from any source and in any format."""

import dataclasses
import statistics
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import beckman, mwrs, openauc, sources
from jaxsed.io.cleaning import clean
from jaxsed.io.grouping import Group, SpeedSeries, group_scans
from jaxsed.io.listing import Listed
from jaxsed.io.scans import Scans
from jaxsed.io.selection import narrow, select, select_speeds
from jaxsed.io.sources import Source
from jaxsed.settings.scans import EquilibriumChoice, ScanChoice

MAX_POINTS = 20_000_000


def read(source: Source, **options: Any) -> Scans:
    """The scans of one cell, detector, wavelength and speed.

    ``source`` is a folder, an archive, a file, a pattern or a list of them, holding Beckman text
    scans, OpenAUC or .mwrs files. ``options`` are the fields of `ScanChoice`. A source with more
    than one series raises `InputError`, which lists the options that pick each.
    """
    choice = ScanChoice(**options)
    groups, where = _survey(source)
    listed, skipped = select(groups, choice, where)
    return _load(listed, choice, where, skipped)


def read_speeds(source: Source, **options: Any) -> SpeedSeries:
    """The scans of one cell and detector at every speed, and at each wavelength not ruled out.

    ``source`` is as for `read`, and ``options`` are the fields of `EquilibriumChoice`.
    """
    choice = EquilibriumChoice(**options)
    groups, where = _survey(source)
    colours, skipped = select_speeds(groups, choice, where)
    _check_size([entry for listed in colours for entry in listed], where)
    parts, errors = [], []
    for listed in colours:
        try:
            parts.append(_load(listed, choice, where, skipped))
        except InputError as error:
            errors.append(error)
    if not parts:
        raise errors[0]
    unread = tuple(f"A wavelength was left out. {error}" for error in errors)
    return SpeedSeries(
        scans=tuple(sorted((s for part in parts for s in part), key=lambda scan: scan.seconds)),
        signal_type=parts[0].signal_type,
        checksums={name: digest for part in parts for name, digest in part.checksums.items()},
        choice=parts[0].choice,
        warnings=(*dict.fromkeys(line for part in parts for line in part.warnings), *unread),
        parts=tuple(dataclasses.replace(p, warnings=p.warnings + unread) for p in parts),
    )


def series(source: Source, choice: ScanChoice) -> list[Group]:
    """Those of a source that ``choice`` leaves to pick from. No reading is parsed."""
    groups, where = _survey(source)
    return narrow(groups, choice, where)[0]


def _check_size(listed: list[Listed], where: str) -> None:
    if (points := sum(entry.rows for entry in listed)) > MAX_POINTS:
        raise InputError(
            f"{where} has {points:,} points, over the limit of {MAX_POINTS:,}. "
            "Use fewer scans with --stride or --scan-range."
        )


def _load(listed: list[Listed], choice: ScanChoice, where: str, skipped: list[str]) -> Scans:
    _check_size(listed, where)
    scans, signal_type, faults = clean(listed, choice.sector, where)
    factor = choice.time_factor
    return Scans(
        scans=tuple(
            dataclasses.replace(scan, seconds=scan.seconds * factor, omega2t=scan.omega2t * factor)
            for scan in scans
        ),
        signal_type=signal_type,
        checksums={entry.header.name: entry.checksum for entry in listed},
        choice={
            field.name: getattr(choice, field.name)
            for field in dataclasses.fields(choice)
            if getattr(choice, field.name) != field.default
        },
        warnings=(*skipped, *faults),
    )


def describe(source: Source) -> dict[str, Any]:
    """What a source holds, ready for JSON: each series that `read` could pick from it."""
    groups = [_describe(group) for group in _survey(source)[0]]
    return {"kind": "scans", "count": sum(group["count"] for group in groups), "groups": groups}


def _describe(group: Group) -> dict[str, Any]:
    headers = [entry.header for entry in group.scans]
    numbers, seconds = [scan.number for scan in headers], [scan.seconds for scan in headers]
    sampled = {0, len(headers) // 2, len(headers) - 1}
    radii = np.concatenate([group.scans[index].load().radii_cm for index in sampled])
    radii = radii[np.isfinite(radii)]
    return {
        "run": group.run,
        "cell": group.cell,
        "channel": group.channel,
        "optics": group.optics,
        "wavelength_nm": group.wavelength,
        "rpm": group.rpm,
        "count": len(headers),
        "scan_range": [min(numbers), max(numbers)],
        "seconds": [min(seconds), max(seconds)],
        "celsius": round(statistics.fmean(scan.celsius for scan in headers), 2),
        "radii_cm": [float(radii.min()), float(radii.max())] if len(radii) else None,
        "label": headers[0].label,
    }


def _is_scan_name(name: str) -> bool:
    return any(form.is_scan_name(name) for form in (beckman, openauc, mwrs))


def is_run(path: Path) -> bool:
    """Whether it has the name of a scan, or is a folder with such files."""
    with suppress(OSError):
        return any(_is_scan_name(own.name) for own in (path.iterdir() if path.is_dir() else [path]))
    return False


def _survey(source: Source) -> tuple[list[Group], str]:
    """The source's scans by their headers, and how messages name the source."""
    paths = sources.paths_of(source)
    where = (
        str(paths[0]) if len(paths) == 1 else f"The input ({paths[0]} and {len(paths) - 1} more)"
    )
    listed: list[Listed] = []
    spectra, multiple = False, []
    for file in sources.files(paths, _is_scan_name):
        if mwrs.is_scan_name(file.name):
            multiple.append(file)
            continue
        binary = file.raw.startswith(openauc.MAGIC) or openauc.is_scan_name(file.name)
        found = (openauc if binary else beckman).list_scans(file)
        spectra = spectra or not found
        listed += found
    if listed := listed + mwrs.list_scans(multiple):
        return group_scans(listed), where
    if spectra:
        raise InputError(
            f"{where} holds only wavelength scans, which are spectra at one radius. "
            "Give radial scans (.RA1, .IP1, .RI1, .FI1 or .auc)."
        )
    raise InputError(
        f"{where} holds no scans. Give a folder or an archive of files named like 00001.RA1, "
        ".IP1, .RI1, .FI1, run.auc or *.mwrs, or name the files themselves."
    )
