"""The amide 1H and 15N shifts among the measurements of a file."""

from statistics import median

from jaxsed._core.errors import InputError
from jaxsed.io.nmr.rows import Measurements, Row, Site

_RANGES_PPM = {"H": (3, 15), "N": (85, 150)}


def _by_nucleus(data: Measurements) -> dict[str, list[Row]]:
    """Where the file does not name the nucleus, the size of a set's shifts tells it."""
    found: dict[str, list[Row]] = {atom: [] for atom in _RANGES_PPM}
    for rows in data.groups.values():
        middle = median(row.value for row in rows)
        sized = next((a for a, (low, high) in _RANGES_PPM.items() if low < middle < high), "")
        for row in rows:
            found.get(row.sites[0].atom or sized, []).append(row)
    return {
        atom: rows
        for (atom, rows), (low, high) in zip(found.items(), _RANGES_PPM.values(), strict=True)
        if rows and low < median(row.value for row in rows) < high
    }


def has_amides(data: Measurements) -> bool:
    return len(_by_nucleus(data)) == len(_RANGES_PPM)


def amide_shifts(data: Measurements) -> dict[tuple, tuple[Site, float, float]]:
    """By residue, the 1H and 15N shifts. Chains count only if the file has several."""
    shifts: dict[str, dict[tuple, Row]] = {atom: {} for atom in _RANGES_PPM}
    for atom, rows in _by_nucleus(data).items():
        for row in rows:
            if shifts[atom].setdefault(row.sites[0][:3], row) is not row:
                raise InputError(
                    f"{data.path}, {row.where}: residue {row.sites[0].residue} has a second amide "
                    "shift. Give one state in each file, and title the two columns H and N."
                )
    both = [key for key in shifts["H"] if key in shifts["N"]]
    if not both:
        raise InputError(
            f"No residue in {data.path} has both a 1H and a 15N amide shift in ppm. Give a peak "
            "list, or columns titled residue, H and N."
        )
    start = 0 if len({key[0] for key in both}) > 1 else 1
    return {
        key[start:]: (shifts["H"][key].sites[0], shifts["H"][key].value, shifts["N"][key].value)
        for key in both
    }
