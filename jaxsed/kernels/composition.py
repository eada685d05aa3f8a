"""Properties of a protein that follow from its amino acids."""

from collections import Counter

#: Residue mass (Da) and partial specific volume at 25 C (mL/g), after Cohn and Edsall (1943).
_RESIDUES = {
    "A": (71.08, 0.74), "R": (156.19, 0.70), "N": (114.10, 0.62), "D": (115.09, 0.60),
    "C": (103.14, 0.63), "Q": (128.13, 0.67), "E": (129.12, 0.66), "G": (57.05, 0.64),
    "H": (137.14, 0.67), "I": (113.16, 0.90), "L": (113.16, 0.90), "K": (128.17, 0.82),
    "M": (131.19, 0.75), "F": (147.18, 0.77), "P": (97.12, 0.76), "S": (87.08, 0.63),
    "T": (101.10, 0.70), "W": (186.21, 0.74), "Y": (163.18, 0.71), "V": (99.13, 0.86),
    "B": (114.60, 0.61), "Z": (128.62, 0.665), "J": (113.16, 0.90),
}  # fmt: skip
_EXPANSION = 4.25e-4  # mL/g per kelvin


def protein_vbar(sequence: str, celsius: float = 20.0) -> float:
    """Partial specific volume in mL/g. X stands for a residue like the rest."""
    counts = Counter(sequence.upper().replace("X", ""))
    if unknown := sorted(set(counts) - set(_RESIDUES)):
        raise ValueError(f"no volume is tabulated for the residue code {', '.join(unknown)}.")
    if not counts:
        raise ValueError("the sequence names no residue.")
    parts = [(count * _RESIDUES[code][0], _RESIDUES[code][1]) for code, count in counts.items()]
    at_25 = sum(mass * vbar for mass, vbar in parts) / sum(mass for mass, _ in parts)
    return at_25 + _EXPANSION * (celsius - 25)
