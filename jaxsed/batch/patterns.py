"""From one entry of a batch file to a job for each run that it matches, and for each cell."""

import glob
import itertools
import os
import re
from collections import Counter
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.batch.names import folded, marked, safe_label
from jaxsed.batch.verb import Verb, located
from jaxsed.batch.verbs import SCANS
from jaxsed.io import beckman, openauc, runs
from jaxsed.io.sources import ARCHIVES
from jaxsed.settings.scans import ScanChoice

_WILDCARD = re.compile(r"(\*\*/|\*+|\?|\[[^/]+?\])")
#: The options that take "*" or a list, each with the way that a job's name shows its value.
_SERIES = {
    "run": "{}",
    "cell": "cell{}",
    "channel": "{}",
    "optics": "{}",
    "wavelength": "{}nm",
    "rpm": "{}rpm",
}
_AUTOMATIC = ("cell", "channel", "optics")


class Match(NamedTuple):
    #: what tells it from the pattern's other matches; "" if there can be none
    label: str
    paths: list[Path]


def _wildcards(pattern: str, path: str) -> str:
    """What the wildcards stood for."""
    pieces = _WILDCARD.split(pattern)
    wild = {"**/": "(.*/)?", "**": "(.*)"}
    expression = "".join(
        wild.get(piece, "([^/]*)" if piece[0] == "*" else "([^/])") if n % 2 else re.escape(piece)
        for n, piece in enumerate(pieces)
    )
    found = re.fullmatch(expression, path, re.IGNORECASE | re.DOTALL)
    return "/".join(filter(None, found.groups())) if found else path


def _label(pattern: PurePath, path: PurePath) -> str:
    """The parts of the path that vary, without an ending that the pattern fixes."""
    wild = [n for n, part in enumerate(pattern.parts) if _WILDCARD.search(part)]
    if not wild:
        return ""
    parts = path.parts[wild[0] : len(path.parts) - (len(pattern.parts) - 1 - wild[-1])]
    ending = _WILDCARD.split(pattern.parts[wild[-1]])[-1].partition(".")
    return "-".join(parts).removesuffix(ending[1] + ending[2])


def _stands_alone(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(ARCHIVES) or openauc.is_scan_name(path.name)


def _matches(verb: Verb, given: str, base: Path, output: Path) -> dict[str, Match]:
    """By what the wildcards stood for. Where a verb takes many files, a folder's are one match."""
    pattern = located(given, Path())
    wanted = pattern.as_posix() + "/" * given.endswith(("/", os.sep))
    names = sorted(glob.glob(wanted, root_dir=base, recursive=True))  # noqa: PTH207
    paths = [Path(name) for name in names if not (base / name).resolve().is_relative_to(output)]
    pools = verb.inputs[0].many and not verb.arrange
    alone = {path for path in paths if not pools or _stands_alone(base / path)}
    if verb.inputs[0] is SCANS and (alone or any(beckman.is_scan_name(p.name) for p in paths)):
        paths = [path for path in paths if path in alone or beckman.is_scan_name(path.name)]
    if not paths:
        raise InputError(f"{given} matches nothing in {base}. Check the pattern.")
    found: dict[str, Match] = {}
    for path in paths:
        shape, own = (pattern, path) if path in alone else (pattern.parent, path.parent)
        key = _wildcards(shape.as_posix(), own.as_posix())
        found.setdefault(key, Match(_label(shape, own), [])).paths.append(base / path)
    return found


def is_pattern(given: str, base: Path) -> bool:
    return bool(_WILDCARD.search(given)) and not os.path.lexists(located(given, base))


def expand_inputs(verb: Verb, inputs: list[str], base: Path, output: Path) -> list[Match]:
    """Several patterns are paired by what their wildcards stand for."""
    found = {each: _matches(verb, each, base, output) for each in inputs if is_pattern(each, base)}
    varying = {each: matches for each, matches in found.items() if set(matches) != {""}}
    for one, other in itertools.permutations(varying, 2):
        for key in sorted(varying[one].keys() - varying[other].keys())[:1]:
            raise InputError(
                f"{varying[one][key].paths[0]} matches {one}, and has no partner in {other}. "
                "Patterns are paired by what their wildcards stand for; give others a job each."
            )

    def paths(each: str, key: str) -> list[Path]:
        return (
            found[each][key * (each in varying)].paths if each in found else [located(each, base)]
        )

    first = next(iter(varying.values()), {"": Match("", [])})
    labels = {key: safe_label(match.label) for key, match in first.items()}
    counts = Counter(map(folded, labels.values()))
    return [
        Match(
            marked(label, key) if counts[folded(label)] > 1 else label,
            [path for each in inputs for path in paths(each, key)],
        )
        for key, label in labels.items()
    ]


def _is_one_series(path: Path) -> bool:
    """By the names of its files alone, so that planning need not read a whole archive."""
    try:
        names = [entry.name for entry in path.iterdir()] if path.is_dir() else [path.name]
    except OSError:
        return True
    kinds = {Path(name).suffix.lower() for name in names if beckman.is_scan_name(name)}
    return len(kinds | set(filter(openauc.is_scan_name, names))) == 1


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else safe_label(str(value).replace("/", "-"))


def variants(verb: Verb, options: dict[str, Any]) -> list[dict[str, Any]]:
    """One set of choices for each combination of those listed. A "*" becomes None."""
    if not verb.inputs or verb.inputs[0] is not SCANS:
        return [{}]
    several = {
        name: [None] if value == "*" else value
        for name in _SERIES
        if (value := options.get(name)) == "*" or isinstance(value, list)
    }
    for name in (name for name, values in several.items() if not values):
        raise InputError(f"{name} is an empty list. Give at least one value.")
    return [dict(zip(several, row, strict=True)) for row in itertools.product(*several.values())]


def expand_series(
    verb: Verb, paths: list[Path], options: dict[str, Any], matched: bool
) -> list[tuple[str, dict[str, Any]]]:
    """The label and the options of each job. A run that a pattern ``matched`` splits by cell."""
    jobs = []
    for variant in variants(verb, options):
        starred = [name for name, value in variant.items() if value is None]
        fields, chosen, rows = list(starred), options | variant, [{}]
        if matched and verb.inputs[0] is SCANS and not _all_alike(paths):
            fields += [name for name in _AUTOMATIC if name not in options]
        if fields:
            choice = ScanChoice(**{name: chosen[name] for name in _SERIES if name in chosen})
            try:
                groups = runs.series(paths, choice)
            except InputError:
                groups = []  # it stays one job, whose row will give the cause
            fields = [f for f in fields if f in starred or len({getattr(g, f) for g in groups}) > 1]
            held = dict.fromkeys(tuple(getattr(g, field) for field in fields) for g in groups)
            rows = [dict(zip(fields, values, strict=True)) for values in held] or rows
        for row in rows:
            own = {name: v for name, v in (variant | row).items() if v not in (None, "")}
            shown = dict(own)
            if "run" in row:
                top = Path(os.path.commonpath(paths))
                own["run"] = own["run"].removeprefix(f"{top.parent.as_posix()}/")
                shown["run"] = own["run"].removeprefix(f"{top.name}/")
            label = "-".join(_SERIES[n].format(_shown(shown[n])) for n in _SERIES if n in own)
            settled = chosen | own
            jobs.append((label, {name: v for name, v in settled.items() if v is not None}))
    return jobs


def _all_alike(paths: list[Path]) -> bool:
    return all(map(_is_one_series, paths)) and len({path.suffix.lower() for path in paths}) == 1
