"""Sorts scans into groups that may be analysed together."""

import dataclasses
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from jaxsed.io.listing import Listed
from jaxsed.io.scans import Scan, Scans, counted

#: Even a 1 mm column takes about this long.
EARLIEST_EQUILIBRIUM_S = 4 * 3600


@dataclass(frozen=True, kw_only=True)
class Group:
    """The scans of one run, cell, channel, detector, wavelength and speed, in the run's order."""

    run: str
    cell: int
    channel: str
    optics: str
    wavelength: float
    rpm: float
    scans: tuple[Listed, ...]

    @property
    def detector(self) -> tuple[str, int, str, str]:
        """What is left when wavelength and speed are put aside."""
        return self.run, self.cell, self.channel, self.optics


@dataclass(frozen=True, kw_only=True, repr=False)
class SpeedSeries(Scans):
    """The scans of one cell and detector at any number of speeds and wavelengths."""

    #: the same scans by wavelength. No fit mixes two of these.
    parts: tuple[Scans, ...]

    def __repr__(self) -> str:
        colours = ", ".join(f"{part.wavelength_nm:.0f}" for part in self.parts)
        speeds = ", ".join(f"{same[-1].rpm:.0f}" for same in by_speed(self))
        return (
            f"<Scans: {counted(len(self), self.signal_type + ' scan')} of cell "
            f"{self[0].cell}{self[0].channel}, {colours} nm, {speeds} rpm, {self.celsius:.1f} C, "
            f"{self.seconds.min() / 3600:.1f} to {self.seconds.max() / 3600:.1f} h>"
        )


def tolerance(field: str, value: float) -> float:
    """How far a recorded wavelength or speed may lie from another and still be the same one."""
    return 2.0 if field == "wavelength" else max(20.0, 0.005 * value)


def group_scans(listed: Iterable[Listed]) -> list[Group]:
    families = defaultdict(list)
    for scan in listed:
        head = scan.header
        key = scan.run, head.cell, head.channel, head.optics, scan.set_wavelength_nm or 0.0
        families[key].append(scan)
    groups = []
    for (run, cell, channel, optics, set_nm), family in sorted(families.items()):
        family = _in_order(family)
        colours = (
            [(set_nm, family)]
            if set_nm
            else _cluster(family, "wavelength", lambda scan: scan.header.wavelength_nm)
        )
        groups += [
            Group(
                run=run,
                cell=cell,
                channel=channel,
                optics=optics,
                wavelength=wavelength,
                rpm=rpm,
                scans=tuple(scans),
            )
            for wavelength, same_colour in colours
            for rpm, scans in _cluster(same_colour, "rpm", lambda scan: scan.header.rpm)
        ]
    return groups


def by_speed(scans: Scans) -> list[list[Scan]]:
    """The scans of each speed, slowest first."""
    return [same for _, same in _cluster(list(scans), "rpm", lambda scan: scan.rpm)]


def _in_order(scans: list[Listed]) -> list[Listed]:
    """Without copies, by number; numbered by time if a file name has no number."""
    unique: dict[object, Listed] = {}
    for scan in sorted(scans, key=lambda scan: len(scan.path)):
        unique.setdefault((scan.checksum, scan.order), scan)
    if all(scan.order for scan in scans):
        return sorted(unique.values(), key=lambda scan: scan.order or ())
    by_time = sorted(unique.values(), key=lambda scan: scan.header.seconds)
    return [
        dataclasses.replace(
            scan, order=(number,), header=dataclasses.replace(scan.header, number=number)
        )
        for number, scan in enumerate(by_time, 1)
    ]


def _cluster[Item](
    scans: list[Item], field: str, value: Callable[[Item], float]
) -> list[tuple[float, list[Item]]]:
    """Gathers scans around the commonest values, so that a slow drift cannot chain two settings."""
    centres: list[float] = []
    centre_of = {}
    for seen, _ in Counter(map(value, scans)).most_common():
        near = (centre for centre in centres if abs(seen - centre) <= tolerance(field, centre))
        centre_of[seen] = next(near, seen)
        if centre_of[seen] == seen:
            centres.append(seen)
    clusters = defaultdict(list)
    for scan in scans:
        clusters[centre_of[value(scan)]].append(scan)
    return [
        (_nominal(field, [value(scan) for scan in members]), members)
        for _, members in sorted(clusters.items())
    ]


def _nominal(field: str, values: list[float]) -> float:
    """The setting behind values that wander: a multiple of ten if they allow it."""
    middle = statistics.median_low(values)
    rounded = round(middle, -1)
    return rounded if field == "rpm" or min(values) <= rounded <= max(values) else middle
