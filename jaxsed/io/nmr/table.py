"""Tables with a row for each residue or bond: PALES, PATI, ALTENS, CYANA, .npc, .pre and plain.

Titles say what a column is where there are any. Otherwise its content and its place do.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.nmr.cells import Block, Line, blocks, number_in
from jaxsed.io.nmr.rows import Row, Site, atom_name, listed, residue_code, residue_number

MOST_LINES = 50_000
_END = r"(?:[ijab12])?"
#: Matched in this order against a title in lower case, without blanks and punctuation.
_ROLES = {
    "residue_name": rf"(?:res(?:idue)?(?:name|type)|resn|aa|aminoacid|compid){_END}",
    "residue": rf"(?:res(?:i|id|idue)?|seq(?:uence)?|pos(?:ition)?)(?:id|n[or]|num|number)?{_END}",
    "chain": rf"(?:chain|seg(?:ment)?)(?:id|name|code)?{_END}",
    "atom": rf"(?:atom|nucleus|nuc)(?:id|name)?{_END}",
    "group": r"medi(?:um|a)|alignment(?:medium)?|(?:data)?set|orientation|tensor",
    "weight": r"w|weights?",
    "error": r"dd|[sd](?:rdc|pcs|pre)|e|.*(?:(?<!rel)err|uncert|sigma|stdev|std|plusminus).*"
    r"|sd.{0,6}|.*sd(?:hz|ppm)?",
    "other": r"di|fc|index|row|id|no?|observable|.*(?:calc|pred|diff|residuals?$|relerr|height"
    r"|volume|deltaexp|outlier|comment|note).*|fit(?:ted)?.*",
}
_QUANTITIES = {
    "rdc": r"rdc|coupling|^1?d(?:obs|exp|nh|hn|hz)*$",
    "pcs": r"pcs|pseudocontact",
    "pre": r"^pre|gamma|ratio|ipara|iox|γ",  # noqa: RUF001
}
_SHIFT = r"(?:[dδ]|delta|cs|(?:chem(?:ical)?)?shifts?|amide|pos(?:ition)?|ppm|pcs|pre)*"
#: Titles of values that name their nucleus, and "" for an axis of a spectrum
_NUCLEI = {
    atom: re.compile(rf"{_SHIFT}(?:{names}){_SHIFT}")
    for atom, names in {"H": "1?hn?|h1", "N": "(?:15)?n|n15", "": r"[wfω][123]|[xy]"}.items()
}
_ATOM_NAME = re.compile(r"\d*[HCNOSPQM][A-Z]{0,2}\d{0,2}['\"]{0,2}[#*%+]?", re.IGNORECASE)
_PATI_TITLES = "residue chain atom residue chain atom rdc calculated"


class _Columns(NamedTuple):
    roles: list[str]
    #: the name, the column and the error's column of each set of values
    values: list[tuple[str, int, int | None]]


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"\+/?-|\N{PLUS-MINUS SIGN}", "plusminus", title.lower()))


def _nucleus(title: str) -> str | None:
    return next((atom for atom, names in _NUCLEI.items() if names.fullmatch(_key(title))), None)


def _by_content(cells: list[str]) -> str:
    def mostly(test: Callable[[str], object]) -> bool:
        return 5 * sum(bool(test(cell)) for cell in cells) >= 4 * len(cells)

    if not cells:
        return "empty"
    if mostly(residue_number):
        return "whole"
    if 2 * sum(number_in(cell) is not None for cell in cells) >= len(cells):
        return "number"
    letters = max(map(len, cells)) == 1
    # N, H and C are also the letters of amino acids, but a column of atoms has few kinds.
    varied = letters and len(set(cells)) > 5
    if mostly(lambda cell: (varied or len(cell) > 1) and residue_code(cell)):
        return "residue_name"
    if all(map(_ATOM_NAME.fullmatch, cells)):
        return "atom"
    if mostly(lambda cell: re.fullmatch(r"D?[ACGUT]|ADE|CYT|GUA|URA|THY", cell)) and not letters:
        return "residue_name"
    return "chain" if max(map(len, cells)) <= 4 else "other"


def _roles(block: Block) -> list[str]:
    width = max(len(block.titles), *(len(line.cells) for line in block.lines))
    columns = [
        [line.cells[k] for line in block.lines if line.cells[k:] and line.cells[k]]
        for k in range(width)
    ]
    contents = [_by_content(cells) for cells in columns]
    if block.lines[0].added:  # an assignment in one word, whose parts are known by their places
        start = max(next(k for k, c in enumerate(block.lines[0].cells) if residue_number(c)) - 1, 0)
        known = {start: "chain", start + 2: "residue_name"}
        contents = [known.get(k, content) for k, content in enumerate(contents)]
    titled = [
        next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, _key(title))), "")
        for title in block.titles
    ]
    titled += [""] * (width - len(titled))
    names = [k for k, content in enumerate(contents) if content in ("atom", "residue_name")]
    roles = []
    for k, (content, role) in enumerate(zip(contents, titled, strict=True)):
        if role == "residue" and content != "whole":
            role = ""
        if role == "other" and content == "number" and _nucleus(block.titles[k]):
            role = ""  # N counts rows only in whole numbers
        if not role and content == "whole":
            wanted = "residue" not in [*roles, *titled[k + 1 :]]
            role = "residue" if wanted or (k < max(names, default=0) and "residue" in roles) else ""
        roles.append(role or {"whole": "value", "number": "value"}.get(content, content))
    if "residue" not in roles and "whole" in contents:
        roles[contents.index("whole")] = "residue"
    # A chain called C or H reads like an atom, but stands before the atom's own column.
    for k in range(width - 1):
        before_atom = roles[k + 1] == "atom" and roles.count("atom") > 2
        before_residue = "residue" not in roles[: k + 1] and "atom" in roles[k + 1 :]
        if roles[k] == "atom" and not titled[k] and (before_atom or before_residue):
            roles[k] = "chain"
    return roles


def _untitled(block: Block, roles: list[str], path: str, quantity: str) -> _Columns:
    numbers = [k for k, role in enumerate(roles) if role == "value"]
    if quantity == "shift":
        return _Columns(roles, [(f"column {k + 1}", k, None) for k in numbers])
    named = "atom" in roles
    second = [line.cells[numbers[0]] for line in block.lines if line.cells[numbers[0] :]]
    order = [found[0] for found in map(residue_number, second) if found]
    counting = len(order) == len(second) > 5 and order == sorted(set(order))
    if not named and (len(numbers) > 2 or (counting and len(numbers) > 1)):
        raise InputError(
            f"{path} has {len(numbers) + 1} columns of numbers and no titles, so it is unclear "
            f"which is which. Add a first line such as 'residue {quantity} error'."
        )
    if quantity == "rdc" and len(numbers) == 4:  # CYANA: value, error, weight, tensor
        cells = {line.cells[numbers[3]] for line in block.lines if line.cells[numbers[3] :]}
        roles[numbers[3]] = "group" if all(map(str.isdigit, cells)) else "other"
    return _Columns(roles, [("", numbers[0], numbers[1] if numbers[1:] else None)])


def _columns(block: Block, path: str, quantity: str) -> _Columns:
    known = any(re.fullmatch(_ROLES["residue"], _key(title)) for title in block.titles)
    if not (known or block.aligned or block.lines[0].added):
        block = block._replace(titles=[])  # the words above it were a heading
    roles = _roles(block)
    values = [k for k, role in enumerate(roles) if role == "value"]
    if not values or "residue" not in roles:
        return _Columns(roles, [])
    if not block.titles:
        return _untitled(block, roles, path, quantity)
    titles = block.titles + [""] * (len(roles) - len(block.titles))
    keys = list(map(_key, titles))
    errors = [k for k, role in enumerate(roles) if role == "error"]
    told = [k for k in values if any(re.search(p, keys[k]) for p in _QUANTITIES.values())]
    if "dobs" in keys:  # PALES's output, where D is the prediction
        chosen = [keys.index("dobs")]
    elif quantity == "shift":  # and not the heights, widths or other nuclei beside them
        named = [k for k in values if _nucleus(titles[k]) is not None]
        chosen = named if len(named) > 1 else []
    else:
        chosen = [k for k in told if re.search(_QUANTITIES.get(quantity, "^$"), keys[k])]
    found = []
    for k in chosen or [k for k in values if k not in told]:
        following = min((j for j in values if j > k and "dobs" not in keys), default=len(roles))
        error = next((j for j in errors if k < j < following), None)
        found.append((titles[k], k, errors[0] if errors and values == [k] else error))
    return _Columns(roles, found)


def _sites(
    line: Line, cells: dict[str, list[str]], path: str, quantity: str, nucleus: str | None
) -> tuple[Site, ...]:
    """``nucleus`` is the one that the title of the values names."""
    atoms = [atom_name(atom) for atom in cells.get("atom", [])]
    if quantity == "rdc" and len(atoms) < 2:
        if atoms and atoms[0] not in ("N", "H"):
            raise InputError(
                f"{path}, line {line.number}: a coupling needs two atoms, and only {atoms[0]} is "
                "named. Add a column for the other, or the title 'chain' if this is a chain."
            )
        atoms = ["N", "H"]
    elif quantity != "rdc" and len(atoms) != 1:
        if atoms and sorted(atoms) != ["H", "N"]:
            return ()
        atoms = [nucleus or ("" if quantity == "shift" else "H")]
    sites = []
    for k, atom in enumerate(atoms):
        chain, residue, name = (
            (found := cells.get(role, [""]))[min(k, len(found) - 1)]
            for role in ("chain", "residue", "residue_name")
        )
        if (number := residue_number(residue)) is None:
            raise InputError(
                f"{path}, line {line.number}: {residue[:30]!r} is not a residue number. "
                "Correct the line."
            )
        stepped = line.added and k and number[0] != sites[0].residue
        sites.append(Site(chain, *number, "" if stepped else name.upper(), atom))
    return tuple(sites)


def _read_block(block: Block, path: str, quantity: str) -> list[Row]:
    roles, values = _columns(block, path, quantity)
    rows, nuclei = [], {name: _nucleus(name) for name, *_ in values}
    for line in block.lines if values else ():
        cells = line.cells + [""] * (len(roles) - len(line.cells))
        where = f"line {line.number}"
        if (
            len(values) > 1
            and not block.aligned
            and values[0][1] < len(line.cells) <= values[-1][1]
        ):
            raise InputError(
                f"{path}, {where}: a value is missing, and it is unclear from which column. "
                "Write NaN in its place."
            )
        by_role: dict[str, list[str]] = {}
        for role, cell in zip(roles, cells, strict=True):
            by_role.setdefault(role, []).append(cell)
        if by_role.get("weight") and number_in(by_role["weight"][0]) == 0:
            continue
        for name, *places in values:
            texts = ["" if k is None else cells[k] for k in places]
            value, error = numbers = [number_in(text) for text in texts]
            if value is None or error is None:
                raise InputError(
                    f"{path}, {where}: {texts[numbers.index(None)][:30]!r} is not a number. "
                    "Correct the line, and use one kind of decimal mark."
                )
            if math.isnan(value):
                continue
            if sites := _sites(line, by_role, path, quantity, nuclei[name]):
                medium = by_role.get("group", [])
                group = " ".join([*medium, *([name] if len(values) > 1 or not medium else [])])
                rows.append(Row(sites, value, error, group, where))
    order = [name for name, *_ in values]
    return sorted(rows, key=lambda row: order.index(row.group) if row.group in order else 0)


def _pati_results(text: str) -> str:
    """The first table of PATI's output, with titles, and on the lines that it had."""
    lines = text.splitlines()
    start = next(k for k, line in enumerate(lines) if "<rdc_exp>" in line)
    end = next((k for k in range(start, len(lines)) if not lines[k].strip()), len(lines))
    rows = [" ".join(line.lstrip(" *").split()[:8]) for line in lines[start + 1 : end]]
    return "\n".join([""] * start + [_PATI_TITLES, *rows])


def read_table(text: str, path: str, quantity: str) -> tuple[list[list[Row]], list[str]]:
    """The rows under each line of titles."""
    if text.count("\n") > MOST_LINES:
        raise InputError(
            f"{path} is over the limit of {MOST_LINES:,} lines. Give one molecule's data."
        )
    found, passed = blocks(_pati_results(text) if "<rdc_exp>" in text else text, path)
    warning = (
        f"These lines are unlike the rest, and were not read: {listed(list(map(str, passed)))}."
    )
    return [_read_block(block, path, quantity) for block in found], [warning] * bool(passed)
