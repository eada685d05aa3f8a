"""The lines of a table of residues, cut into cells, and which of them hold data."""

import re
from collections import Counter
from typing import NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.delimited import split_line
from jaxsed.io.nmr.rows import residue_code, residue_number
from jaxsed.io.numerals import decimal_mark, read_number

_LONGEST_LINE = 4000
_COMMENT = re.compile(r"""^[\s"]*(?:[#%!]+|//)|\s(?:[#!]|%(?=\s)|//)(?!N/A|[A-Z/0]+[!?])""")
_KEYWORDS = re.compile(r"\s*(?:DATA|REMARK|FORMAT|(?i:data sequence|format(?= +%)))\s")
_TWO_NUMBERS = re.compile(r"^\D*+\d[^\s,;|]*+[\s,;|]\D*+\d")
_UNIT = re.compile(r"(?<=\d) ?(?:Hz|ppm)(?![\w)])")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_ATOM = r"[HCN][A-Z]*\d*['#*]*"
#: Assignments in one word, as Sparky and mollib write them: 3N-H, A.14N-C-1, G10N-H, Gln2, A:2
_ASSIGNMENT = re.compile(
    r"(?:(\w)[.:])?([A-Z]{3}|[A-Z])?[-_]?(\d{1,7})"
    rf"(?:[-.]?({_ATOM})-(?:\2?\3)?({_ATOM})([-+]\d)?)?",
    re.I,
)
#: Titles that would pass for a residue with an insertion code
_ISOTOPES = {"1H", "13C", "15N"}
_NO_VALUE = re.compile(r"n\.?[ad]\.?|\.|overlap\w*|missing|unassigned|broad\w*|x|\u2013", re.I)


class Line(NamedTuple):
    number: int
    cells: list[str]
    #: how many more cells an assignment in one word became
    added: int = 0


class Block(NamedTuple):
    titles: list[str]  # one for each column, or none
    lines: list[Line]
    #: whether delimiters hold the place of a missing cell
    aligned: bool


def number_in(cell: str) -> float | None:
    """NaN for a missing value, and None for a word."""
    try:
        return read_number("" if _NO_VALUE.fullmatch(cell) else cell)
    except ValueError:
        return None


def _delimiter(lines: list[str]) -> str | None:
    """None for blanks, which include tabs that only line things up."""
    rows = [re.sub(r'"[^"]*"', '"0"', line) for line in lines if _TWO_NUMBERS.search(line)]
    for mark in ";|\t,":
        having = [row for row in rows if mark in row]
        if not 2 * len(having) > len(rows):
            continue
        spaced = sum(
            bool(re.search(r'[^\s,;|"] +[-+\d]', row.replace(mark, ","))) for row in having
        )
        gaps = [row.count(mark) for row in having if "\t\t" in row.rstrip()]
        full = [row.count(mark) for row in having if "\t\t" not in row.rstrip()]
        if mark == "\t" and gaps and full and min(gaps) > max(full):
            continue  # a gap is an empty cell only if it leaves the row as wide as the others
        if mark == "," and any("\t" in row.strip() for row in having):
            continue
        if 4 * spaced <= len(having):
            return mark
    return None


def _split(text: str, delimiter: str | None, path: str) -> list[str]:
    if delimiter is None:
        cells = [cell.strip('"') for cell in text.split()]
    else:
        cells = split_line(text, delimiter, path)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _expand(number: int, cells: list[str]) -> Line:
    start = next((k for k, cell in enumerate(cells) if cell), 0)
    found = _ASSIGNMENT.fullmatch(cells[start]) if cells else None
    if not found or number_in(cells[start]) is not None:
        return Line(number, cells)
    if found[2] and not residue_code(found[2]):
        return Line(number, cells)
    chain, name, residue, first, second, step = found.groups("")
    parts = [chain, residue, name]
    if first:
        parts += [first, str(int(residue) + int(step or 0)), second]
    return Line(number, cells[:start] + parts + cells[start + 1 :], len(parts) - 1)


def _numbered(cells: list[str]) -> list[int]:
    """The places of the cells that may be a residue's number."""
    titles = _ISOTOPES if len(_ISOTOPES.intersection(cells)) > 1 else ()
    return [k for k, cell in enumerate(cells) if residue_number(cell) and cell not in titles]


def _shape(line: Line) -> tuple[tuple[int, ...], int] | None:
    """Where a row has words, and its first whole number. None if it cannot be a row of data."""
    whole = _numbered(line.cells)
    words = tuple(
        k for k, cell in enumerate(line.cells) if number_in(cell) is None and k not in whole
    )
    return (words, whole[0]) if whole else None


def _titles(candidates: list[list[str]], lines: list[Line], aligned: bool) -> list[str]:
    """The nearest line of words that has a title for each column."""
    width, added = max(len(line.cells) for line in lines), lines[0].added
    for cells in reversed(candidates):
        if added:
            cells = [""] * (added + 1) + cells[1:]
        numbers = _numbered(cells) or any(c and number_in(c) is not None for c in cells)
        # Between blanks, more words than columns would shift the titles, except in PALES's VARS.
        spare = aligned or "RESID_I" in map(str.upper, cells)
        if (len(cells) == width or (len(cells) > width and spare)) and not numbers:
            return cells
    return []


def _join_units(cells: list[str]) -> list[str]:
    """Titles that blanks cut apart: RDC (Hz), residue number, and Sparky's Data Height."""
    pairs = r"data height|(?:res|residue|atom|chain)\.? (?:number|num|no|nr|id|name|type)\b\.?"
    return re.findall(rf"{pairs}|\S+(?: ppm\b| [(\[][^)\]]*[)\]])?", " ".join(cells), re.IGNORECASE)


def _lines(text: str, path: str) -> tuple[list[tuple[Line, bool]], bool]:
    """Each line with whether it is a comment, and whether the table has delimiters."""
    parts = []
    for line in text.replace("\xa0", " ").split("\n"):
        if len(line) > _LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {_LONGEST_LINE:,} characters. Give a table with a row "
                "for each residue."
            )
        line = re.sub(r"^\s*(?:\*\s*(?=\d)|(?i:vars)\s)", "", line)  # PATI marks mobile rows with *
        if re.match(r"[\s\"]*[-+\w]?\d", line):
            line = _UNIT.sub("", line)
        mark = _COMMENT.search(line)
        if mark and not line[: mark.start()].strip(' \t"'):
            parts.append((line[mark.end() :], True))
        else:
            parts.append(("" if _KEYWORDS.match(line) else line[: mark and mark.start()], False))
    delimiter = _delimiter([line for line, comment in parts if not comment])
    rows = [_split(line, delimiter, path) for line, _ in parts]
    data = [cell for k, cells in enumerate(rows) if not parts[k][1] for cell in cells]
    decimal_mark(data, path)
    points = any(re.fullmatch(r"[-+]?\d*\.\d+(?:[eE].*)?", cell) for cell in data)
    found = []
    for number, (cells, (_, comment)) in enumerate(zip(rows, parts, strict=True), 1):
        if not points:
            cells = [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]
        if cells:
            found.append((_expand(number, cells), comment))
    return found, delimiter is not None


def blocks(text: str, path: str) -> tuple[list[Block], list[int]]:
    """Runs of rows under their titles, and the numbers of other lines that look like rows."""
    lines, aligned = _lines(text, path)
    shapes = [None if comment else _shape(line) for line, comment in lines]
    counts = Counter(s for s, (line, _) in zip(shapes, lines, strict=True) if s and line.cells[1:])
    if not counts:
        return [], []
    words, residue = usual = counts.most_common(1)[0][0]
    # A value that happens to be whole may stand before the residue's number.
    shapes = [
        usual if s and s[0] == words and s[1] < residue < len(line.cells) and aligned else s
        for s, (line, _) in zip(shapes, lines, strict=True)
    ]
    first, *_, last = [k for k, shape in enumerate(shapes) if shape == usual] * 2
    width = max(len(lines[k][0].cells) for k in (first, last))
    runs: list[tuple[list[list[str]], list[Line]]] = [([], [])]
    passed = []
    for k, ((line, comment), shape) in enumerate(zip(lines, shapes, strict=True)):
        if shape and shape[1] == residue:
            # A row with a slip in it is still a row, so that the slip is reported.
            slips = [line.cells[j] for j in set(shape[0]) - set(words)]
            like = len(line.cells) == width and len(slips) == 1 and re.search(r"\d", slips[0])
            if shape == usual or like or first < k < last:
                runs[-1][1].append(line)
                continue
        if shape and (first < k < last or shape[1] == residue):
            passed.append(line.number)
        elif not (comment and runs[-1][1]):
            if runs[-1][1]:
                runs.append(([], []))
            runs[-1][0].append(line.cells if aligned else _join_units(line.cells))
    found: list[Block] = []
    for candidates, rows in runs:
        if rows:
            titles = _titles(candidates, rows, aligned) or (found[-1].titles if found else [])
            found.append(Block(titles, rows, aligned))
    return found, passed
