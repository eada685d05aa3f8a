"""Reads a batch file, and checks all of it before any work starts."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jaxsed
from jaxsed._core.errors import InputError
from jaxsed.batch import patterns
from jaxsed.batch.names import check_name, folded, safe_label
from jaxsed.batch.verb import Verb
from jaxsed.batch.verbs import VERBS
from jaxsed.io.checksums import checksum
from jaxsed.io.text import read_text

#: A TOML file; or what it would hold; or the list of its jobs alone.
type Source = str | os.PathLike | Mapping[str, Any] | Iterable[Mapping[str, Any]]

MOST_JOBS = 100_000
_MOST_BYTES, _MOST_SHOWN = 16 * 2**20, 20
_KEYS = {"name": str, "command": str, "inputs": list, "options": dict, "group": str}
_FORMS = {str: "text in quotes", list: "a list of paths", dict: "a table"}


@dataclass(frozen=True)
class Job:
    name: str
    command: str
    inputs: tuple[Path, ...]
    #: as written: their paths start from ``base``
    options: dict[str, Any]
    base: Path
    group: str = ""

    @property
    def verb(self) -> Verb:
        return VERBS[self.command]

    @property
    def paths(self) -> list[Path]:
        """Its inputs, and the files that its options name."""
        return [*self.inputs, *self.verb.paths(self.options, self.base)]

    def relative(self, path: Path) -> str:
        """So that moving the batch file together with its data changes nothing."""
        return (path.relative_to(self.base) if path.is_relative_to(self.base) else path).as_posix()

    @property
    def fingerprint(self) -> str:
        """Of the version and of every setting, however it was spelt or defaulted."""
        settings = sorted(self.verb.checked(self.options).items())
        facts = jaxsed.__version__, self.command, [*map(self.relative, self.inputs)], settings
        return checksum(ascii(facts).encode())


def _unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    known = list(known)
    close = difflib.get_close_matches(str(name), known, 1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."
    return InputError(f"{name!r} is not {what}. {advice}")


def _plain(value: Any) -> Any:
    """What TOML could have held, since anything else could change unseen between two runs."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise InputError(f"{str(value)[:40]!r} is not text, a number, true or false, or a list.")
    return value


def _table(given: Any, keys: Mapping[str, type]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError('This is not a table. Write [[job]], then lines like command = "sv fit".')
    table = _plain(given)
    if isinstance(table.get("inputs"), str):
        table["inputs"] = [table["inputs"]]
    for key, value in table.items():
        if key not in keys:
            raise _unknown("a key here", key, keys)
        paths = key != "inputs" or not isinstance(value, list) or all(map(_is_text, value))
        if not isinstance(value, keys[key]) or not paths:
            raise InputError(f"{key} must be {_FORMS[keys[key]]}.")
    return table


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def _spelt(options: dict[str, Any]) -> dict[str, Any]:
    """s-range, s_range and --s-range are one option."""
    spelt = {name.lstrip("-").replace("-", "_"): value for name, value in options.items()}
    if len(spelt) < len(options):
        raise InputError("An option is given twice, in two spellings. Keep one.")
    return spelt


def _known(verb: Verb, options: dict[str, Any]) -> dict[str, Any]:
    for name in sorted(options.keys() - verb.fields.keys())[:1]:
        known = (field.replace("_", "-") for field in verb.fields)
        raise _unknown(f"an option of {verb.command}", name.replace("_", "-"), known)
    return options


def _verb(entry: dict[str, Any]) -> Verb:
    if "command" not in entry:
        raise InputError('It has no command. Add one, such as command = "sv fit".')
    if (command := " ".join(entry["command"].split())) not in VERBS:
        raise _unknown("a command", command, VERBS)
    return VERBS[command]


def _check_count(verb: Verb, count: int) -> None:
    fewest = sum(not each.optional for each in verb.inputs)
    if count < fewest or (count > len(verb.inputs) and not any(i.many for i in verb.inputs)):
        wanted = " ".join(each.metavar or each.name.upper() for each in verb.inputs) or "none"
        raise InputError(f"It has {count} inputs, and {verb.command} takes {wanted}.")


def _check_paths(job: Job, output: Path) -> None:
    for path in job.paths:
        if not os.path.exists(path):  # noqa: PTH110  (never raises)
            raise InputError(f"{path} does not exist. Paths start from {job.base}.")
        if path.resolve().is_relative_to(output):
            raise InputError(
                f"{path} lies in the batch's own folder, where it may be replaced. Choose another "
                "folder with -o."
            )


def _name(given: str, label: str, inputs: list[Path]) -> str:
    if "{match}" in given and label:
        return given.replace("{match}", label)
    first = [safe_label(path.resolve().name.split(".")[0]) for path in inputs[:1]]
    return "-".join(filter(None, [given, label])) or "".join(first)


def _expand(
    verb: Verb, entry: dict[str, Any], options: dict[str, Any], base: Path, output: Path
) -> Iterator[Job]:
    inputs = entry.get("inputs", [])
    _check_count(verb, len(inputs))
    for variant in patterns.variants(verb, options):
        verb.checked(options | variant)
    if "name" in entry:
        check_name(entry["name"])
    matched = any(patterns.is_pattern(each, base) for each in inputs)
    for label, paths in patterns.expand_inputs(verb, inputs, base, output):
        name = _name(entry.get("name", ""), label, paths) or verb.command.replace(" ", "-")
        for series, own in patterns.expand_series(verb, paths, options, matched):
            full = check_name("-".join(filter(None, [name, series])))
            job = Job(full, verb.command, tuple(paths), own, base, entry.get("group", ""))
            _check_paths(job, output)
            yield job


def _document(source: Source) -> tuple[dict[str, Any], str, Path]:
    """Its content, its name in messages, and where its paths start."""
    if not isinstance(source, str | os.PathLike):
        content: Any = dict(source) if isinstance(source, Mapping) else {"job": list(source)}
        return content, "The list of jobs", Path.cwd()
    text = read_text(source, _MOST_BYTES)
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. Text and ranges go in quotes, as in "
            's-range = "1:15", and paths take forward slashes.'
        ) from None
    return content, str(source), Path(source).absolute().parent.resolve()


def read_jobs(source: Source, output: Path) -> list[Job]:
    """Every job, with its defaults and patterns worked out. One error lists all the mistakes."""
    content, where, base = _document(source)
    problems: list[str] = []

    @contextmanager
    def checking(place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.append(f"{place}: {error}")

    for key in sorted(content.keys() - {"job", "defaults"}):
        problems.append(str(_unknown("a section", key, ["job", "defaults"])))
    entries, defaults, shared = content.get("job"), {}, {}
    if not isinstance(entries, list) or not entries:
        problems.append('There is no job. Start each with [[job]], then command = "sv fit".')
        entries = []
    with checking("[defaults]"):
        keys = {"command": str, "options": dict, "group": str} | dict.fromkeys(VERBS, dict)
        defaults = _table(content.get("defaults", {}), keys)
        shared = _spelt(defaults.pop("options", {}))
        for command in defaults.keys() & VERBS.keys():
            defaults[command] = _known(VERBS[command], _spelt(defaults[command]))

    jobs: dict[str, Job] = {}
    taken: dict[str, None] = {}
    for number, given in enumerate([] if problems else entries, 1):
        named = isinstance(given, Mapping) and _is_text(given.get("name"))
        with checking(f"Job {number}" + (f" ({given['name'][:40]})" if named else "")):
            entry = defaults | _table(given, _KEYS)
            verb = _verb(entry)
            taken |= dict.fromkeys(verb.fields)
            options = {name: value for name, value in shared.items() if name in verb.fields}
            options |= defaults.get(verb.command, {})
            options |= _known(verb, _spelt(entry.get("options", {})))
            for job in _expand(verb, entry, options, base, output):
                if jobs.setdefault(folded(job.name), job) is not job:
                    raise InputError(f"Another job is named {job.name} too. Give each its own.")
                if len(jobs) > MOST_JOBS:
                    break
        if len(jobs) > MOST_JOBS:
            raise InputError(f"{where} has over {MOST_JOBS:,} jobs, the limit. Split it.")
    for name in sorted(shared.keys() - taken.keys()) if taken else []:
        known = (field.replace("_", "-") for field in taken)
        problems.append(f"[defaults]: {_unknown('an option of any job', name, known)}")
    if problems:
        more = [f"and {len(problems) - _MOST_SHOWN} more"] * (len(problems) > _MOST_SHOWN)
        lines = "\n  ".join(problems[:_MOST_SHOWN] + more)
        raise InputError(f"{where} cannot be run, and no job was started.\n  {lines}")
    return list(jobs.values())
