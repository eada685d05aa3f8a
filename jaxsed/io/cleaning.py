"""From the rows of scan files to measured points. Points are dropped, and never made up."""

import dataclasses
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.fringes import repair_jumps
from jaxsed.io.listing import Listed, Readings
from jaxsed.io.scans import Scan, counted

RADIAL_LIMITS_CM = (1.0, 20.0)
CEILING_OD = 4.0
CEILING_COUNTS = 4095.0  # of the 12-bit fluorescence detector
_SHORT_CM = 0.05

# For each kind of fault, what is counted and the warning.
_WARNINGS = {
    "interpolated": ("point", "Dropped {count} flagged as interpolated in {scans}."),
    "truncated": ("scan", "Kept the complete rows of {scans}, cut off before the end."),
    "non-finite": ("reading", "Dropped {count} with a missing or non-finite value in {scans}."),
    "stray": ("reading", "Dropped {count} with an impossible radius in {scans}."),
    "dark": ("reading", "Dropped {count} with no light in {scans}."),
    "clipped": ("reading", "Dropped {count} clipped at the detector's limit in {scans}."),
    "unordered": ("scan", "Sorted the rows of {scans} by radius."),
    "repeated": ("reading", "Dropped {count} at a repeated radius in {scans}."),
    "empty": ("scan", "Skipped {scans} with no usable reading."),
    "jump": ("whole-fringe jump", "Repaired {count} in {scans}."),
}


class _Tally:
    """How often each kind of fault was met, by scan."""

    def __init__(self) -> None:
        self._found: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def add(self, kind: str, scan: Scan, count: int = 1) -> None:
        if count:
            self._found[kind].append((scan.number, int(count)))

    def drop(self, kind: str, scan: Scan, bad: NDArray) -> Scan:
        self.add(kind, scan, int(np.count_nonzero(bad)))
        return _take(scan, ~bad) if bad.any() else scan

    def warnings(self) -> list[str]:
        sentences = []
        for kind, (noun, sentence) in _WARNINGS.items():
            if found := self._found[kind]:
                numbers, counts = zip(*found, strict=True)
                scans = counted(len(numbers), "scan")
                if len(numbers) <= 5:
                    scans = f"{scans.split()[1]} {', '.join(map(str, numbers))}"
                sentences.append(sentence.format(count=counted(sum(counts), noun), scans=scans))
        return sentences


def clean(
    listed: list[Listed], sector: str | None, where: str
) -> tuple[list[Scan], str, list[str]]:
    """The usable scans, the type of their signal, and a warning for each kind of fault."""
    tally = _Tally()
    scans = _load(listed, tally)
    signal_type = scans[0].optics
    if signal_type == "intensity":
        scans, signal_type = _from_intensity(scans, sector, tally, where)
    elif sector is not None:
        raise InputError(
            f"--sector is for intensity scans, and {where} gives {signal_type} scans. Leave it out."
        )
    elif signal_type != "interference":
        ceiling = _ceiling(scans) - 1e-9  # OpenAUC's scaling rounds
        scans = [tally.drop("clipped", scan, np.abs(scan.signal) >= ceiling) for scan in scans]
    for scan in scans:
        tally.add("empty", scan, not len(scan.signal))
    scans = [_by_radius(scan, tally) for scan in scans if len(scan.signal)]
    if not scans:
        raise InputError(
            f"{where} has no usable reading: every scan is empty, non-finite, dark or clipped. "
            "Check the files, or choose another cell or wavelength."
        )
    if signal_type == "interference":
        repairs = [repair_jumps(scans, index) for index in range(len(scans))]
        for scan, count in repairs:
            tally.add("jump", scan, count)
        scans = [scan for scan, _ in repairs]
    return scans, signal_type, tally.warnings()


def _take(scan: Scan, rows: NDArray) -> Scan:
    reference = None if scan.reference is None else scan.reference[rows]
    return dataclasses.replace(
        scan, radii_cm=scan.radii_cm[rows], signal=scan.signal[rows], reference=reference
    )


def _load(listed: list[Listed], tally: _Tally) -> list[Scan]:
    loaded = [entry.load() for entry in listed]
    ends = [np.fmax.reduce(rows.radii_cm, initial=0.0) for rows in loaded]
    usual_end = sorted(ends)[len(ends) // 2]
    scans = []
    for entry, rows, end in zip(listed, loaded, ends, strict=True):
        tally.add("interpolated", entry.header, rows.interpolated)
        tally.add("truncated", entry.header, rows.cut or 0 < end < usual_end - _SHORT_CM)
        scans.append(_measured(entry, rows, tally))
    return scans


def _measured(entry: Listed, rows: Readings, tally: _Tally) -> Scan:
    # A third column of zeros says nothing.
    extra = rows.extra if rows.extra is not None and rows.extra.any() else None
    scan = dataclasses.replace(
        entry.header,
        radii_cm=np.ascontiguousarray(rows.radii_cm),
        signal=np.ascontiguousarray(rows.signal),
        reference=extra if entry.header.optics == "intensity" else None,
    )
    if scan.optics == "absorbance" and extra is not None:
        # Where neither sector passes light, the XL-A writes exactly 1 OD with no scatter.
        scan = tally.drop("dark", scan, (scan.signal == 1) & (extra == 0))
    scan = tally.drop("non-finite", scan, ~(np.isfinite(scan.radii_cm) & np.isfinite(scan.signal)))
    stray = (scan.radii_cm < RADIAL_LIMITS_CM[0]) | (scan.radii_cm > RADIAL_LIMITS_CM[1])
    if 2 * np.count_nonzero(stray) > len(stray):
        raise InputError(
            f"{entry.path}: its radii run from {scan.radii_cm.min():g} to {scan.radii_cm.max():g}, "
            "where a cell lies near 5.8 to 7.2 cm. Give the radius in cm, in the first column."
        )
    return tally.drop("stray", scan, stray)


def _from_intensity(
    scans: list[Scan], sector: str | None, tally: _Tally, where: str
) -> tuple[list[Scan], str]:
    paired = any(scan.reference is not None for scan in scans)
    if sector == "reference" and not paired:
        raise InputError(
            f"{where} gives the intensity of one sector only. Leave --sector out, and pick the "
            "other sector's file or --channel."
        )
    ratio = paired and sector is None
    lit = []
    for scan in scans:
        reference = np.zeros_like(scan.signal) if scan.reference is None else scan.reference
        counts = reference if sector == "reference" else scan.signal
        incident = reference if ratio else np.ones_like(counts)
        least = np.minimum(counts, incident)
        finite = np.isfinite(counts) & np.isfinite(incident)
        scan = dataclasses.replace(scan, signal=counts, reference=incident)
        scan = tally.drop("dark", tally.drop("non-finite", scan, ~finite), least[finite] <= 0)
        assert scan.reference is not None
        absorbance = np.log10(scan.reference) - np.log10(scan.signal)
        lit.append(dataclasses.replace(scan, signal=absorbance, reference=None))
    if ratio:
        return lit, "absorbance"
    # One constant for the run, near its brightest readings, so that clear solvent is near zero.
    signals = np.concatenate([scan.signal for scan in lit])
    zero = np.quantile(signals, 0.05) if len(signals) else 0.0
    return [dataclasses.replace(s, signal=s.signal - zero) for s in lit], "pseudo-absorbance"


def _ceiling(scans: list[Scan]) -> float:
    """The size from which readings are clipped: the usual limit, or a lower one that they meet."""
    signals = np.concatenate([scan.signal for scan in scans])
    top = signals.max(initial=0.0)
    absorbance = scans[0].optics == "absorbance"
    limit = CEILING_OD if absorbance else CEILING_COUNTS
    # A plateau dilutes from scan to scan, so the same flat top in several is the detector's.
    flat_tops = sum(np.count_nonzero(scan.signal == top) >= 3 for scan in scans)
    flat = flat_tops >= 2 and top >= limit / 2 and signals.min() < top
    # Other signals are at times saved as absorbance, and fluorescence at times is rescaled.
    if (2 * np.count_nonzero(signals > limit) > len(signals)) if absorbance else top > limit + 1:
        limit = np.inf
    return min(limit, top) if flat else limit


def _by_radius(scan: Scan, tally: _Tally) -> Scan:
    steps = np.diff(scan.radii_cm)
    if (steps > 0).all():
        return scan
    tally.add("unordered", scan, bool((steps < 0).any()))
    scan = _take(scan, np.argsort(scan.radii_cm, kind="stable"))
    return tally.drop("repeated", scan, np.diff(scan.radii_cm, prepend=0.0) == 0)
