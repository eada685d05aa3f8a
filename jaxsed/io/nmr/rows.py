"""Measurements with the names of their atoms, as every NMR reader returns them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from jaxsed.io.structures.naming import AMINO_ACIDS, parent

_LETTERS = dict(zip(sorted(AMINO_ACIDS), "ARNDCQEGHILKMFPSTWYV", strict=True)) | {"MSE": "M"}
_SYNONYMS = {"HN": "H", "D": "H", "1H": "H", "15N": "N", "NH": "N", "CO": "C", "C'": "C"}


class Site(NamedTuple):
    """What a file does not say is empty. In ``atom``, # stands for any ending."""

    chain: str
    residue: int
    insertion: str
    residue_name: str
    atom: str

    def __str__(self) -> str:
        return f"{self.chain} {self.residue}{self.insertion} {self.atom}".strip()


class Row(NamedTuple):
    sites: tuple[Site, ...]  # two for a coupling, else one
    value: float
    error: float  # NaN if there is none
    group: str  # the medium, or the data set
    where: str  # such as "line 12"

    @property
    def label(self) -> str:
        first, last = self.sites[0], self.sites[-1]
        if len(self.sites) == 1:
            return str(first)
        return f"{first}-{last.atom if first[:3] == last[:3] else last}"

    @property
    def kind(self) -> str:
        """The bond type, such as N-H, or the atom."""
        return "-".join(site.atom.rstrip("#") for site in self.sites)


@dataclass(frozen=True, kw_only=True)
class Measurements:
    path: str
    format: str
    #: by medium or data set, in the order of the file
    groups: dict[str, list[Row]]
    warnings: list[str]
    checksum: str


def atom_name(name: str) -> str:
    """One spelling for HN and H, 1HB and HB1, and for the wildcards of Xplor, NEF and CYANA."""
    name = name.strip().strip('"').upper()
    name = _SYNONYMS.get(name, name)
    name = re.sub(r"^(\d)(H.+)", r"\2\1", name)
    name = re.sub(r"^[QM]([ABGDEZ]\d?)$", r"H\1#", name)
    return re.sub(r"[#*%+]+$", "#", name)


def residue_code(name: str) -> str:
    """The letter of an amino acid, or "" for anything else."""
    name = name.upper().rstrip("+-")
    return name if name in _LETTERS.values() else _LETTERS.get(parent(name), "")


def residue_number(text: str) -> tuple[int, str] | None:
    """The number and insertion code in 52, 52A or 5.2e+001."""
    if found := re.fullmatch(r"(-?\d{1,7})([A-Za-z]?)", text):
        return int(found[1]), found[2].upper()
    try:
        value = float(text)
    except ValueError:
        return None
    return (int(value), "") if value.is_integer() and abs(value) < 1e7 else None


def bond_order(atom: str) -> tuple[bool, bool, int, str]:
    """A sort key that spells bonds as N-H, CA-HA, CA-C and C-N."""
    return atom.startswith("H"), atom.startswith("N"), atom == "C", atom


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more
