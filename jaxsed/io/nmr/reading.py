"""Any file of NMR measurements, whatever its format, and the choice of one set from it."""

import math
import os
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io import checksums
from jaxsed.io.nmr import star, xplor
from jaxsed.io.nmr.amides import has_amides
from jaxsed.io.nmr.rows import Measurements, Row, bond_order, listed
from jaxsed.io.nmr.table import read_table
from jaxsed.io.numerals import LARGEST
from jaxsed.io.sheets import read_table_text

MOST_BYTES = 16 * 2**20
QUANTITIES = {"rdc": "RDCs", "pcs": "PCS", "pre": "PREs", "shift": "chemical shifts"}
_EXPECTED = {
    "rdc": "a PALES, Xplor, NMR-STAR, NEF or PATI file, or rows of residue, coupling and error",
    "pcs": "Xplor restraints, or rows of residue, atom, shift and error",
    "pre": "rows of residue, atom, value and error, or of residue and value",
    "shift": "a Sparky, NMR-STAR or NEF file, or rows of residue, 1H shift and 15N shift",
}


def _checked(row: Row, path: str) -> Row:
    if row.error < 0:
        raise InputError(
            f"{path}, {row.where}: the error {row.error:g} is negative. Correct it or, if that "
            "column is not an error, give the columns titles."
        )
    if not abs(row.value) < LARGEST or row.error > LARGEST:
        raise InputError(f"{path}, {row.where}: a number is out of range. Correct the row.")
    sites = sorted(row.sites, key=lambda site: bond_order(site.atom))
    return row._replace(sites=tuple(sites), error=row.error or math.nan)


def _runs(rows: list[Row]) -> list[list[Row]]:
    """Sets that follow each other under one name are told apart by their repeating each other."""
    if 4 * (len(rows) - len({row.sites for row in rows})) < len(rows):
        return [rows]
    runs: dict[int, list[Row]] = {}
    seen: Counter = Counter()
    current: dict[str, int] = {}
    alternating = 4 * sum(a.sites == b.sites for a, b in pairwise(rows)) >= len(rows)
    for row in rows:
        current[row.kind] = max(0 if alternating else current.get(row.kind, 0), seen[row.sites])
        seen[row.sites] += 1
        runs.setdefault(current[row.kind], []).append(row)
    return list(runs.values())


def _grouped(tables: list[list[Row]]) -> dict[str, list[Row]]:
    sets: list[list[Row]] = []
    for rows in tables:
        by_name: dict[str, list[Row]] = {}
        for row in rows:
            by_name.setdefault(row.group, []).append(row)
        for run in (run for named in by_name.values() for run in _runs(named)):
            last = next((s for s in reversed(sets) if s[0].group == run[0].group), [])
            if last and not {row.sites for row in last} & {row.sites for row in run}:
                last += run  # more bond types, or another chain, under a heading of their own
            else:
                sets.append(run)
    names = Counter(rows[0].group for rows in sets)
    return {
        name if name and names[name] == 1 else f"{name} {k}".strip(): rows
        for k, rows in enumerate(sets, 1)
        for name in [rows[0].group]
    }


def _parse(text: str, path: str, quantity: str, checksum: str) -> Measurements:
    if star.LOOP.search(text):
        form = "NEF" if "_nef_" in text else "NMR-STAR"
        rows, warnings = star.read_star(text, path, quantity)
        tables = [rows]
    elif xplor.STATEMENT.search(text):
        form, atoms = "Xplor", {"rdc": 2, "pcs": 1}.get(quantity)
        rows, warnings = xplor.read_xplor(text, path, atoms) if atoms else ([], [])
        tables = [rows]
    else:
        form = "PALES" if "VARS" in text else "table"
        tables, warnings = read_table(text, path, quantity)
    groups = _grouped([[_checked(row, path) for row in rows] for rows in tables])
    return Measurements(path=path, format=form, groups=groups, warnings=warnings, checksum=checksum)


def _load(path: str | os.PathLike) -> tuple[str, str]:
    text = read_table_text(path, MOST_BYTES)
    if "\nATOM  " in text and not xplor.STATEMENT.search(text):
        raise InputError(f"{path} is a structure. Give the structure first, and then the data.")
    return text, checksums.checksum(path)


def read(path: str | os.PathLike, quantity: str) -> Measurements:
    """Every set of one of the `QUANTITIES` in a file."""
    named = {".npc": "pcs", ".pre": "pre"}.get(Path(path).suffix.lower(), quantity)
    if named != quantity:
        raise InputError(
            f"{path} is named as a file of {QUANTITIES[named]}. Give one of {QUANTITIES[quantity]}."
        )
    text, checksum = _load(path)
    found = _parse(text, str(path), quantity, checksum)
    if not found.groups:
        cause = " ".join([f"{path} holds no {QUANTITIES[quantity]}.", *found.warnings])
        raise InputError(f"{cause} Give {_EXPECTED[quantity]}.")
    return found


def pick(data: Measurements, wanted: str | None, flag: str) -> tuple[str, list[Row], list[str]]:
    """One set by its name or its place from 1, or else the first, with the file's warnings."""
    names = list(data.groups)
    places = [name if name == str(k) else f"{k} ({name})" for k, name in enumerate(names, 1)]
    if wanted is None:
        others = (
            f"{data.path} holds {len(names)} sets: {listed(places, 12)}. Only the first is used; "
            f"{flag} picks another."
        )
        return names[0], data.groups[names[0]], data.warnings + [others] * (len(names) > 1)
    known = {str(k): name for k, name in enumerate(names, 1)} | {n.lower(): n for n in names}
    if (name := known.get(wanted.strip().lower())) is None:
        raise InputError(f"{flag}: {data.path} has no {wanted!r}. It has {listed(places, 30)}.")
    return name, data.groups[name], list(data.warnings)


def _likeliest(text: str, path: str) -> list[str]:
    """The quantities, starting with the one that the file's name or its values point to."""
    name = Path(path).name.lower()
    hints = {"pcs": ("pcs", ".npc"), "pre": (".pre", "pre_", "_pre", "pre-"), "shift": (".list",)}
    first = [quantity for quantity, words in hints.items() if any(w in name for w in words)]
    if not first and not star.LOOP.search(text):
        with suppress(InputError):
            first = ["shift"] * has_amides(_parse(text, path, "shift", ""))
    return first + [quantity for quantity in QUANTITIES if quantity not in first]


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """What `jaxsed info` says of NMR data. ``count`` is the number of values in all sets."""
    text, checksum = _load(path)
    for quantity in _likeliest(text, str(path)):
        data = _parse(text, str(path), quantity, checksum)
        if data.groups:
            groups = [
                {"set": name, "format": data.format, "rows": len(rows), "types": count_kinds(rows)}
                for name, rows in data.groups.items()
            ]
            count = sum(map(len, data.groups.values()))
            return {"kind": quantity, "count": count, "groups": groups, "warnings": data.warnings}
    raise InputError(f"{path} holds no NMR data. Give {_EXPECTED['rdc']}.")


def count_kinds(rows: list[Row]) -> str:
    return listed([f"{kind} ({n})" for kind, n in Counter(r.kind for r in rows).most_common()], 12)
