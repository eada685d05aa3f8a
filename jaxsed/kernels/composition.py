"""Properties of a protein that follow from its amino acids."""

from collections import Counter

#: Average mass (Da), partial specific volume at 25 C (mL/g) after Cohn and Edsall (1943), and
#: hydropathy after Kyte and Doolittle (1982). B, Z and J are the means of their two readings.
_RESIDUES = {
    "A": (71.0788, 0.74, 1.8), "R": (156.1875, 0.70, -4.5), "N": (114.1038, 0.62, -3.5),
    "D": (115.0886, 0.60, -3.5), "C": (103.1388, 0.63, 2.5), "Q": (128.1307, 0.67, -3.5),
    "E": (129.1155, 0.66, -3.5), "G": (57.0519, 0.64, -0.4), "H": (137.1411, 0.67, -3.2),
    "I": (113.1594, 0.90, 4.5), "L": (113.1594, 0.90, 3.8), "K": (128.1741, 0.82, -3.9),
    "M": (131.1926, 0.75, 1.9), "F": (147.1766, 0.77, 2.8), "P": (97.1167, 0.76, -1.6),
    "S": (87.0782, 0.63, -0.8), "T": (101.1051, 0.70, -0.7), "W": (186.2132, 0.74, -0.9),
    "Y": (163.1760, 0.71, -1.3), "V": (99.1326, 0.86, 4.2), "B": (114.5962, 0.61, -3.5),
    "Z": (128.6231, 0.665, -3.5), "J": (113.1594, 0.90, 4.15),
}  # fmt: skip
#: Selenocysteine, pyrrolysine, and a typical residue for an unknown one.
_OTHER_MASSES = {"U": 150.0388, "O": 237.3018, "X": 110.0}
_WATER = 18.01524
VBAR_PER_KELVIN = 4.25e-4  # mL/g per kelvin


def protein_vbar(sequence: str, celsius: float = 20.0) -> float:
    """Partial specific volume in mL/g. X stands for a residue like the rest."""
    counts = Counter(sequence.upper().replace("X", ""))
    if unknown := sorted(set(counts) - set(_RESIDUES)):
        raise ValueError(f"no volume is tabulated for the residue code {', '.join(unknown)}.")
    if not counts:
        raise ValueError("the sequence names no residue.")
    parts = [(count * _RESIDUES[code][0], _RESIDUES[code][1]) for code, count in counts.items()]
    at_25 = sum(mass * vbar for mass, vbar in parts) / sum(mass for mass, _ in parts)
    return at_25 + VBAR_PER_KELVIN * (celsius - 25)


def protein_mass(sequence: str) -> float:
    """Average mass in Da of the reduced, unmodified chain."""
    masses = {code: row[0] for code, row in _RESIDUES.items()} | _OTHER_MASSES
    return _WATER + sum(masses[code] * count for code, count in Counter(sequence).items())


def hydropathy(sequence: str) -> float:
    """The mean over the residues that have a value (GRAVY), or 0 if none has."""
    counts = {code: count for code, count in Counter(sequence).items() if code in _RESIDUES}
    total = sum(_RESIDUES[code][2] * count for code, count in counts.items())
    return total / max(sum(counts.values()), 1)
