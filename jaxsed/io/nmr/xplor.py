"""Xplor and CNS restraints: four pseudo-atoms for the tensor's axes, then the atoms measured."""

import math
import re
from collections.abc import Iterator

from jaxsed._core.errors import InputError
from jaxsed.io.nmr.rows import Row, Site, atom_name, residue_number

STATEMENT = re.compile(r"\bassi\w*\s*(?=\()", re.IGNORECASE)
_COMMENT = re.compile(r"![^\n]*|\{[^}]*+(?:\}|\Z)|^\*[^\n]*", re.MULTILINE)
_KEYWORD = re.compile(r'\b(segi|resi|resn|name)\w*\s+("[^"]*"|[^\s()]+)', re.IGNORECASE)
_NUMBER = re.compile(r"\s*([-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)")
_OPEN_BOUND = 99.0  # Hz; this much room on one side makes the value a limit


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


def _site(selection: str) -> Site | None:
    """None unless it names one residue, and one atom or the protons of one group."""
    words: dict[str, list[str]] = {"segi": [], "resi": [], "resn": [], "name": []}
    for key, word in _KEYWORD.findall(selection):
        words[key.lower()].append(word.strip('" '))
    names = sorted({atom_name(name) for name in words["name"]})
    if len(names) > 1 and len({name[:-1] for name in names}) == 1:
        names = [names[0][:-1] + "#"]
    number = residue_number(words["resi"][0]) if len(set(words["resi"])) == 1 else None
    if number is None or len(names) != 1:
        return None
    return Site("".join(words["segi"][:1]), *number, "".join(words["resn"][:1]), names[0])


def _numbers(text: str) -> Iterator[float]:
    position = 0
    while found := _NUMBER.match(text, position):
        yield float(found[1])
        position = found.end()


def read_xplor(text: str, path: str, atoms: int) -> tuple[list[Row], list[str]]:
    """Restraints on ``atoms`` atoms. Distances, angles and the like are passed over."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    head, *statements = STATEMENT.split(text)
    rows, limits, unclear, line = [], 0, 0, head.count("\n") + 1
    for statement in statements:
        where, line = f"line {line}", line + statement.count("\n")
        selections, rest = _selections(statement)
        origin = _site(selections[0]) if len(selections) >= 4 else None
        if origin is None or not origin.atom.startswith("OO"):
            continue
        numbers = list(_numbers(rest))
        if not numbers:
            raise InputError(f"{path}, {where}: the restraint has no value. Complete or delete it.")
        if len(selections) != 4 + atoms:
            continue
        sites = tuple(site for site in map(_site, selections[4:]) if site)
        value, bounds = numbers[0], numbers[1:3]
        if len(sites) < atoms:
            unclear += 1
        elif bounds and max(bounds) >= _OPEN_BOUND:
            limits += 1
        else:
            error = math.nan if not bounds else min(bounds)
            error = sum(bounds) / len(bounds) if error >= 0 else error
            rows.append(Row(sites, value, error, f"{origin.chain} {origin.residue}".strip(), where))
    counts = {"only bound the value": limits, "do not name their atoms uniquely": unclear}
    return rows, [f"{n} restraints {why}, and were not read." for why, n in counts.items() if n]
