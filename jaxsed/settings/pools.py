"""Settings of sampling a pool of conformers, and of predicting data for one."""

import re
from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import Settings, integer, number, option, text

MAX_CONFORMERS = 1_000_000
MAX_CANDIDATES = 5_000_000
_CHAIN = r"(?:(?P<chain>[^\s:,]+):)??"
_RESIDUES = re.compile(_CHAIN + r"(?P<low>-?\d+)(?:[:-](?P<high>-?\d+))?")
_SITE = re.compile(
    _CHAIN + r"(?P<number>-?\d+)(?P<code>[A-Za-z]?)(?::(?P<name>\d?[A-Za-z][\w'*]*))?"
)


def _written(value: Any) -> str:
    return ":".join(map(str, value)) if isinstance(value, tuple | list) else str(value).strip()


def residue_range(value: str) -> tuple[str | None, int, int]:
    """[CHAIN:]LO[:HI]."""
    if not (found := _RESIDUES.fullmatch(value)):
        raise ValueError(f"{value!r} is not [CHAIN:]LO:HI or [CHAIN:]RESIDUE, such as A:73:76.")
    low, high = int(found["low"]), int(found["high"] or found["low"])
    if low > high:
        raise ValueError(f"the range {low}:{high} is empty. Give the lower end first.")
    return found["chain"], low, high


def sites(value: str) -> list[tuple[str | None, int, str, str]]:
    """The chain, residue, insertion code and name of each [CHAIN:]RESIDUE[:NAME] in a list."""
    found = [_SITE.fullmatch(part.strip()) for part in value.split(",")]
    if not all(found):
        raise ValueError(f"{value!r} is not made of [CHAIN:]RESIDUE:NAME, such as A:72:psi.")
    return [
        (m["chain"], int(m["number"]), m["code"], (m["name"] or "").upper()) for m in found if m
    ]


def _range(value: Any) -> str:
    residue_range(_written(value))
    return _written(value)


def _torsion(value: Any) -> str:
    found = sites(_written(value))
    if len(found) > 2 or not all(site[3] for site in found):
        raise ValueError(f"{value!r} is neither an angle (A:72:psi) nor a bond (A:76:C,B:48:NZ).")
    return _written(value)


def _link(value: Any) -> str:
    if len(sites(str(value))) != 2:
        raise ValueError(f"{value!r} does not name two residues, as A:76,B:48 does.")
    return str(value)


def _models(value: Any) -> int | str:
    return "all" if str(value).lower() == "all" else integer(0, MAX_CONFORMERS)(value)


@dataclass(frozen=True, kw_only=True)
class PoolSample(Settings):
    """Options of `jaxsed.ensemble.sample`."""

    linker: tuple[str, ...] = option(
        (),
        _range,
        "[CHAIN:]LO:HI",
        "Turn the backbone of these residues. Repeats. If no torsion is named: the side chain and "
        "the four residues that lead to each isopeptide link.",
        repeats=True,
    )
    chi: tuple[str, ...] = option(
        (), _range, "[CHAIN:]LO[:HI]", "Turn these residues' side chains. Repeats.", repeats=True
    )
    torsion: tuple[str, ...] = option(
        (),
        _torsion,
        "ANGLE",
        "Turn one angle, as A:72:psi or B:48:chi2, or one bond, as A:76:C,B:48:NZ. Repeats.",
        repeats=True,
    )
    link: tuple[str, ...] = option(
        (),
        _link,
        "A:76,B:48",
        "An isopeptide link, whose side chain turns. If the two are apart, the first chain is "
        "moved to make it. Repeats.",
        repeats=True,
    )
    conformers: int = option(
        2000, integer(2, MAX_CONFORMERS), "N", "Size of the pool: the best-scoring clusters."
    )
    candidates: int | None = option(
        None,
        integer(2, MAX_CANDIDATES),
        "N",
        "Clash-free conformations to cluster. Default: five for each conformer.",
    )
    rmsd: float | None = option(
        None,
        number(0, 100, "A"),
        "A",
        "Radius of a cluster, in C-alpha RMSD; 0 keeps every candidate. Default: 2, then less "
        "until there are enough clusters.",
    )
    overlap: float = option(
        0.6,
        number(0, 1, "A"),
        "A",
        "The van der Waals overlap above which two heavy atoms clash.",
    )
    step: float = option(
        30.0, number(1, 180, "degrees"), "DEGREES", "The longest step, as RMS over the torsions."
    )
    model: int = option(0, integer(0, 10**9), "N", "The model to start from, counted from 0.")
    write_models: int | str | None = option(
        None,
        _models,
        "N|all",
        "Conformers in the multi-model file. Default: as many as fit in about 20 MB.",
    )
    seed: int = option(0, integer(0, 2**32 - 1), "N", "Of the random numbers.")


def _files(what: str) -> Any:
    return option((), text, "FILE", f"{what}. Repeats.", repeats=True)


@dataclass(frozen=True, kw_only=True)
class PoolPredict(Settings):
    """Options of `jaxsed.ensemble.predict`, besides those of each kind of data."""

    rdc: tuple[str, ...] = _files("Residual dipolar couplings in a steric medium")
    saxs: tuple[str, ...] = _files("A scattering curve")
    pcs: tuple[str, ...] = _files("Pseudocontact shifts")
    pre: tuple[str, ...] = _files("Paramagnetic relaxation enhancements")
    topology: str | None = option(
        None, text, "FILE", "The atoms of a trajectory: a PDB, mmCIF, GRO, PSF or prmtop file."
    )
