"""Residues, atoms and domains, as options name them."""

import re
from typing import Any, NamedTuple

from jaxsed.settings.fields import integer, interval, number

RESIDUE = integer(-9999, 999_999)
_PLACE = re.compile(r"(?:(\w+):(?=-?\d+(?::|$)))?(-?\d+)(?::([\w']+))?")
_DOMAIN = re.compile(r"(?:(\w+):)??(-?\d+):(-?\d+)|(\w+)")


class Place(NamedTuple):
    """[CHAIN:]RESIDUE[:ATOM]. What was left out is empty."""

    chain: str
    residue: int
    atom: str


class Domain(NamedTuple):
    """CHAIN, LO:HI or CHAIN:LO:HI."""

    chain: str
    residues: tuple[int, int] | None


def joined(value: Any) -> str:
    return ":".join(map(str, value)) if isinstance(value, tuple | list) else str(value).strip()


def place(value: Any) -> Place:
    if isinstance(value, Place):
        return value
    if not (found := _PLACE.fullmatch(joined(value))):
        raise ValueError(f"{value!r} is not [CHAIN:]RESIDUE[:ATOM], such as 17 or A:17:SG.")
    return Place(found[1] or "", int(found[2]), (found[3] or "").upper())


def part_of_structure(value: Any) -> Domain:
    if isinstance(value, Domain):
        return value
    if not (found := _DOMAIN.fullmatch(joined(value))):
        raise ValueError(f"{value!r} is not CHAIN, LO:HI or CHAIN:LO:HI.")
    if found[4]:
        return Domain(found[4], None)
    return Domain(found[1] or "", interval(RESIDUE)((found[2], found[3])))


def position(value: Any) -> Place | tuple[float, ...]:
    if isinstance(value, Place | int) or (isinstance(value, str) and "," not in value):
        return place(value)
    parts = value.split(",") if isinstance(value, str) else list(value)
    if len(parts) != 3:
        raise ValueError(f"{value!r} is neither X,Y,Z nor [CHAIN:]RESIDUE[:ATOM].")
    return tuple(map(number(-1e5, 1e5, "A"), parts))
