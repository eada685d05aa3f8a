"""Xplor and CNS restraints: four pseudo-atoms for the tensor's axes, then the atoms measured."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.nmr.rows import Row, Site, atom_name, residue_number

STATEMENT = re.compile(r"\bassi\w*\s*(?=\()", re.IGNORECASE)
_COMMENT = re.compile(r"![^\n]*|^\*[^\n]*|\{", re.MULTILINE)
_BRACE = re.compile(r"[{}]")
_ATOM = re.compile(r'\batom\s+("[^"]*"|[^\s()]+)\s+([^\s()]+)\s+([^\s()]+)', re.IGNORECASE)
_KEYWORD = re.compile(r'\b(segi|resi|resn|name)\w*\s+("[^"]*"|[^\s()]+)', re.IGNORECASE)
_NUMBER = re.compile(r"\s*([-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)")
_SLIP = re.compile(r"\s*+([-+.]*+\d\S*)")
_OR = re.compile(r"\bor\s*\(", re.IGNORECASE)
_ORIGIN = re.compile(r'\bname\s+"?OO\b', re.IGNORECASE)
_MOST_PARTNERS = 5  # residues to which one nucleus has measured couplings
_OPEN_BOUND = 99.0  # Hz; this much room on one side makes the value a limit


def _without_comments(text: str) -> str:
    """Braces nest. Line breaks stay, so that lines keep their numbers."""
    kept, position = [], 0
    while start := _COMMENT.search(text, position):
        end, depth = start.end(), int(start[0] == "{")
        while depth:
            brace = _BRACE.search(text, end)
            end = brace.end() if brace else len(text)
            depth = depth + (1 if brace[0] == "{" else -1) if brace else 0
        kept += text[position : start.start()], " " + "\n" * text.count("\n", start.start(), end)
        position = end
    return "".join(kept) + text[position:]


def _selections(statement: str) -> tuple[list[str], str]:
    """The outermost brackets at the start, and what follows them."""
    found, depth, start, end = [], 0, 0, 0
    for bracket in re.finditer(r"[()]", statement):
        if depth == 0:
            if statement[end : bracket.start()].strip():
                break
            start = bracket.end()
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            found.append(statement[start : bracket.start()])
            end = bracket.end()
    return found, statement[end:]


def _words(selection: str) -> dict[str, list[str]]:
    words: dict[str, list[str]] = {"segi": [], "resi": [], "resn": [], "name": []}
    for key, word in _KEYWORD.findall(_ATOM.sub(r"segi \1 resi \2 name \3", selection)):
        words[key.lower()].append(word.strip('" '))
    words["segi"] = [name for name in words["segi"] if name != "*"]
    return words


def _site(selection: str) -> Site | None:
    """None unless it names one residue, and one atom or the protons of one group."""
    words = _words(selection)
    names = sorted({atom_name(name) for name in words["name"]})
    if len(names) > 1 and len({name[:-1] for name in names}) == 1:
        names = [names[0][:-1] + "#"]
    number = residue_number(words["resi"][0]) if len(set(words["resi"])) == 1 else None
    if number is None or len(names) != 1:
        return None
    return Site("".join(words["segi"][:1]), *number, "".join(words["resn"][:1]), names[0])


def _numbers(text: str, where: str) -> Iterator[float]:
    position = 0
    while found := _NUMBER.match(text, position):
        yield float(found[1])
        position = found.end()
    if slip := _SLIP.match(text, position):
        raise InputError(f"{where}: {slip[1][:30]!r} is not a number. Correct the restraint.")


class _Restraint(NamedTuple):
    selections: list[str]  # after those of the axes
    numbers: list[float]
    ambiguous: bool
    medium: str
    where: str


def _refuse_stray(text: str, line: int, path: str) -> None:
    """Axes and a value outside any statement are a restraint whose keyword is damaged."""
    for origin in _ORIGIN.finditer(text):
        start = text.rfind("(", max(origin.start() - 200, 0), origin.start())
        selections, rest = _selections(text[start : start + 2000] if start >= 0 else "")
        if len(selections) >= 5 and _NUMBER.match(rest):
            line += text.count("\n", 0, origin.start())
            raise InputError(f"{path}, line {line}: the restraint lacks its 'assign'. Correct it.")


def _restraints(text: str, path: str) -> Iterator[_Restraint]:
    """Those with axes, which Xplor-NIH lets be empty. Distances and angles have none."""
    head, *statements = STATEMENT.split(_without_comments(text))
    _refuse_stray(head, 1, path)
    line = head.count("\n") + 1
    for statement in statements:
        where, line = f"line {line}", line + statement.count("\n")
        selections, rest = _selections(statement)
        if not _OR.search(rest):
            _refuse_stray(rest, line - rest.count("\n"), path)
        if len(selections) < 5:
            if selections and _ORIGIN.search(selections[0]) and "(" in rest:
                raise InputError(
                    f"{path}, {where}: the restraint is damaged. Correct or delete it."
                )
            continue
        origin = _words(selections[0])
        if selections[0].strip() and not "".join(origin["name"]).upper().startswith("OO"):
            continue
        if not (numbers := list(_numbers(rest, f"{path}, {where}"))):
            raise InputError(f"{path}, {where}: the restraint has no value. Complete or delete it.")
        medium = " ".join(origin["segi"][:1] + origin["resi"][:1]).strip()
        yield _Restraint(selections[4:], numbers, bool(_OR.search(rest)), medium, where)


def _without_centres(restraints: list[_Restraint]) -> list[_Restraint]:
    """Xplor-NIH writes a PCS as a coupling to the metal, which is known by its many partners."""
    partners: dict[str, set] = {}
    for first, *others in (restraint.selections for restraint in restraints):
        if len(others) == 1 and (site := _site(others[0])):
            partners.setdefault("".join(first.split()), set()).add(site[:3])
    centres = {name for name, residues in partners.items() if len(residues) > _MOST_PARTNERS}
    return [
        each._replace(selections=each.selections[1:])
        if "".join(each.selections[0].split()) in centres
        else each
        for each in restraints
    ]


def read_xplor(text: str, path: str, atoms: int) -> tuple[list[Row], list[str]]:
    """Restraints on ``atoms`` atoms."""
    rows, limits, unclear = [], 0, 0
    for each in _without_centres(list(_restraints(text, path))):
        if len(each.selections) != atoms:
            continue
        sites = tuple(site for site in map(_site, each.selections) if site)
        value, bounds = each.numbers[0], each.numbers[1:3]
        if len(sites) < atoms or each.ambiguous:
            unclear += 1
        elif bounds and max(bounds) >= _OPEN_BOUND:
            limits += 1
        else:
            error = math.nan if not bounds else min(bounds)
            error = sum(bounds) / len(bounds) if error >= 0 else error
            rows.append(Row(sites, value, error, each.medium, each.where))
    counts = {"only bound the value": limits, "do not name their atoms uniquely": unclear}
    return rows, [f"{n} restraints {why}, and were not read." for why, n in counts.items() if n]
