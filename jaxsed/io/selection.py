"""Picks the one group of scans that the options ask for, or says what there is to pick from."""

import dataclasses
import itertools
import math
import shlex
from collections import Counter

from jaxsed._core.errors import InputError
from jaxsed.io.grouping import EARLIEST_EQUILIBRIUM_S, Group, tolerance
from jaxsed.io.listing import Listed
from jaxsed.io.scans import counted
from jaxsed.settings.fields import flag_name
from jaxsed.settings.scans import EquilibriumChoice, ScanChoice

_PLURALS = {
    "run": "runs",
    "cell": "cells",
    "channel": "channels",
    "optics": "detectors",
    "wavelength": "wavelengths",
    "rpm": "speeds",
}
_MOST_LISTED = 24
_MOST_WAVELENGTHS = 12
_LONGEST_RAMP_S = 600
_CHECKING_RPM = 3020


def select(groups: list[Group], choice: ScanChoice, where: str) -> tuple[list[Listed], list[str]]:
    """The chosen scans in order, and warnings."""
    chosen, warnings = narrow(groups, choice, where)
    if len(chosen) > 1:
        held = [group for group in groups if not _is_accelerating(group, groups)]
        advice = "\nIf this is a sedimentation equilibrium run, use jaxsed se fit instead."
        stepped = len({(g.cell, g.rpm) for g in held}) > len({g.cell for g in held})
        late = min(g.scans[0].header.seconds for g in chosen) > EARLIEST_EQUILIBRIUM_S
        raise InputError(_several(chosen, list(_PLURALS), where) + advice * (stepped or late))
    _check_sequence(chosen[0].scans)
    return list(chosen[0].scans[:: choice.stride]), warnings


def select_speeds(
    groups: list[Group], choice: EquilibriumChoice, where: str
) -> tuple[list[list[Listed]], list[str]]:
    """For each wavelength of one cell, the scans at every speed in order of time; and warnings."""
    groups, warnings = narrow(groups, choice, where)
    if choice.speeds:
        asked = [_asked(groups, "rpm", rpm, where) for rpm in choice.speeds]
        groups = [group for group in groups if any(group in matching for matching in asked)]
    elif checks := [group for group in groups if _is_first_look(group, groups)]:
        groups = [group for group in groups if group not in checks]
        warnings.append(f"Skipped the scans at {checks[0].rpm:,.0f} rpm from the start of the run.")
    fields = ["run", "cell", "channel", "optics"]
    if _is_one_run_in_parts(groups):
        fields.remove("run")
        names = ", ".join(sorted({group.run for group in groups}))
        warnings.append(f"These were taken as the speeds of one run: {names}. --run picks one.")
    if any(_differ(groups, field) for field in fields):
        raise InputError(_several(groups, fields, where))
    colours: dict[float, list[Listed]] = {}
    for group in groups:
        _check_sequence(group.scans)
        # Counted from the last scan, which is the one that is fitted.
        colours.setdefault(group.wavelength, []).extend(group.scans[:: -choice.stride][::-1])
    if len(colours) > _MOST_WAVELENGTHS:
        raise InputError(
            f"{where} holds {len(colours)} wavelengths, and at most {_MOST_WAVELENGTHS} are "
            f"compared. Choose with:{_menu(groups, ['wavelength'])}"
        )
    return [sorted(one, key=lambda s: s.header.seconds) for one in colours.values()], warnings


def narrow(groups: list[Group], choice: ScanChoice, where: str) -> tuple[list[Group], list[str]]:
    for field in _PLURALS:
        if (asked := getattr(choice, field)) is not None:
            groups = _asked(groups, field, asked, where)
    if choice.scan_range:
        groups = _within(groups, *choice.scan_range, where)
    groups = _one_of_pairs(groups, "absorbance" if choice.sector is None else "intensity")
    ramp = [group for group in groups if _is_accelerating(group, groups)]
    warnings = [f"Skipped {counted(len(ramp), 'scan')} recorded while the rotor was accelerating."]
    return [group for group in groups if group not in ramp], warnings if ramp else []


def _asked(groups: list[Group], field: str, asked: str | float, where: str) -> list[Group]:
    if not (matching := _matching(groups, field, asked)):
        raise InputError(
            f"{where} has no scans for {_option(field, asked)}. "
            f"Choose from:{_menu(groups, [field])}"
        )
    return matching


def _several(groups: list[Group], fields: list[str], where: str) -> str:
    mixed = [field for field in fields if _differ(groups, field)]
    kinds = " and ".join(", ".join(_PLURALS[field] for field in mixed).rsplit(", ", 1))
    return (
        f"{where} holds several {kinds}, which cannot be analysed as one. "
        f"Choose with:{_menu(groups, mixed)}"
    )


def _is_first_look(group: Group, groups: list[Group]) -> bool:
    """Whether these are the slow scans that check a cell before the run proper."""
    return (
        group.rpm <= _CHECKING_RPM
        and group.scans[-1].header.seconds < EARLIEST_EQUILIBRIUM_S / 4
        and any(other.scans[-1].header.seconds > EARLIEST_EQUILIBRIUM_S for other in groups)
    )


def _is_one_run_in_parts(groups: list[Group]) -> bool:
    """Whether each folder or file prefix holds other speeds of the same cell."""
    parts = {(group.run, group.rpm) for group in groups}
    speeds = sorted(rpm for _, rpm in parts)
    return (
        _differ(groups, "run")
        and all(high - low > tolerance("rpm", high) for low, high in itertools.pairwise(speeds))
        and len({group.detector[1:] for group in groups}) == 1
    )


def _matching(groups: list[Group], field: str, asked: str | float) -> list[Group]:
    if field == "run":
        name = str(asked).replace("\\", "/").rstrip("/")
        return [group for group in groups if f"/{group.run}".endswith(f"/{name}")] or [
            group for group in groups if name.lower() in group.run.lower()
        ]
    if isinstance(asked, str | int):
        return [g for g in groups if str(getattr(g, field)).lower() == str(asked).strip().lower()]
    # Only the nearest of rival values, since a multi-wavelength run steps by as little as 1 nm.
    rivals = [g.detector if field == "rpm" else (g.run, g.cell, g.channel) for g in groups]
    errors = [abs(getattr(group, field) - asked) for group in groups]
    least = dict.fromkeys(rivals, tolerance(field, asked))
    for key, error in zip(rivals, errors, strict=True):
        least[key] = min(least[key], error)
    return [g for g, key, error in zip(groups, rivals, errors, strict=True) if error <= least[key]]


def _within(groups: list[Group], low: int, high: int, where: str) -> list[Group]:
    kept = [
        dataclasses.replace(group, scans=scans)
        for group in groups
        if (scans := tuple(scan for scan in group.scans if low <= scan.header.number <= high))
    ]
    if not kept:
        numbers = [scan.header.number for group in groups for scan in group.scans]
        raise InputError(
            f"{where} has no scans for --scan-range {low}:{high}. "
            f"Its scans are numbered {min(numbers)} to {max(numbers)}."
        )
    return kept


def _one_of_pairs(groups: list[Group], preferred: str) -> list[Group]:
    """The Optima saves each scan twice, as absorbance and as intensity."""

    def measurements(group: Group) -> set[tuple]:
        return {(group.run, group.cell, scan.order, scan.header.seconds) for scan in group.scans}

    other = "intensity" if preferred == "absorbance" else "absorbance"
    covered = set().union(*(measurements(group) for group in groups if group.optics == preferred))
    return [g for g in groups if g.optics != other or not measurements(g) <= covered]


def _is_accelerating(group: Group, groups: list[Group]) -> bool:
    """Whether this is a lone scan from the start of a run, below a speed that is then held."""
    scan = group.scans[0].header
    if len(group.scans) > 1:
        return False
    # During a ramp from rest, omega^2 t is about a third of what a steady speed gives.
    steady = (scan.rpm * math.pi / 30) ** 2 * scan.seconds
    return (scan.seconds <= _LONGEST_RAMP_S or scan.omega2t < steady / 2) and any(
        held.detector == group.detector
        and held.rpm > group.rpm
        and len(held.scans) > 1
        and held.scans[0].header.seconds >= scan.seconds
        for held in groups
    )


def _check_sequence(scans: tuple[Listed, ...]) -> None:
    for before, after in itertools.pairwise(scans):
        if before.order == after.order:
            raise InputError(
                f"{before.path} and {after.path} differ, but both are scan {after.header.number}, "
                "so they may be from different runs. Name the files of one run, or move the "
                "others away."
            )
    for before, after in itertools.pairwise(scans):
        old, new = before.header, after.header
        if new.seconds < old.seconds or new.omega2t < old.omega2t:
            change = (
                f"{old.seconds:.0f} s to {new.seconds:.0f} s"
                if new.seconds < old.seconds
                else f"omega^2 t = {old.omega2t:g} to {new.omega2t:g}"
            )
            raise InputError(
                f"{after.path}: the clock runs backward after scan {old.number} (from {change}), "
                "as it does after a power cut or in a second run. Use the scans before it with "
                f"--scan-range {scans[0].header.number}:{old.number}."
            )


def _differ(groups: list[Group], field: str) -> bool:
    values = {getattr(group, field) for group in groups}
    if field not in ("wavelength", "rpm"):
        return len(values) > 1
    # Two cells at 280 and 281 nm differ only in the cell.
    settings = {(group.detector, getattr(group, field)) for group in groups}
    several = len(settings) > len({group.detector for group in groups})
    return several or max(values) - min(values) > tolerance(field, max(values))


def _option(field: str, value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else shlex.quote(str(value)).replace("'", '"')
    return f"{flag_name(field)} {text}"


def _menu(groups: list[Group], fields: list[str]) -> str:
    """One line for each choice: the options that make it, and how many scans it has."""
    counts = Counter()
    for group in groups:
        options = " ".join(_option(field, getattr(group, field)) for field in fields)
        counts[options] += len(group.scans)
    lines = [f"{options}  ({counted(count, 'scan')})" for options, count in counts.items()]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more; jaxsed info lists them"]
    return "".join(f"\n  {line}" for line in lines)
