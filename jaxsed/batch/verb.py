"""The description of an analysis, from which its command and its batch jobs are both made."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jaxsed
from jaxsed._core.progress import Progress
from jaxsed._core.shrinking import shrinking
from jaxsed.settings.fields import Settings

#: An option with one of these metavars names a file or a folder.
_PATHS = ("FILE", "DIR", "PATH")


class Input(NamedTuple):
    """A positional argument."""

    name: str
    help: str
    many: bool = False
    optional: bool = False
    metavar: str | None = None


@dataclass(frozen=True)
class Verb:
    command: str
    help: str
    inputs: tuple[Input, ...]
    settings: tuple[type[Settings], ...]
    #: ends the name of the default folder, and may name a setting in braces. Default: the verb.
    suffix: str = ""
    #: the input that starts that name. With None, the suffix is the whole name.
    named_after: int | None = 0
    #: the options of the package's ``read``, if the analysis takes what that returns
    reading: type[Settings] | None = None
    #: from the paths to the positional arguments, if those are not simply the inputs
    arrange: Callable[[list[Path]], Sequence[Any]] | None = None
    uses_jax: bool = True
    #: whether several jobs can share their calls to the device; see `jaxsed._core.together`
    together: bool = False
    #: the columns of a batch's summary that its report shows, and checks for outliers
    headline: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[type[Settings], ...]:
        return self.settings + ((self.reading,) if self.reading else ())

    @property
    def fields(self) -> dict[str, dataclasses.Field]:
        return {field.name: field for kind in self.classes for field in dataclasses.fields(kind)}

    def checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Every setting, in its canonical form. A mistake raises `jaxsed.InputError`."""
        made = [kind(**_own(kind, options)) for kind in self.classes]
        return {f.name: getattr(each, f.name) for each in made for f in dataclasses.fields(each)}

    def paths(self, options: Mapping[str, Any], base: Path) -> Iterator[Path]:
        """The files and folders that these options name."""
        for name, value in options.items():
            for each in value if isinstance(value, list | tuple) else [value]:
                if found := self._path(name, each, base):
                    yield found[1]

    def rebased(self, options: Mapping[str, Any], base: Path) -> dict[str, Any]:
        """The same options, with their relative paths starting from ``base``."""

        def one_file(file: str) -> str:
            """A bare name picks a data file wherever that lies."""
            return file if Path(file).name == file else str(located(file, base))

        def moved(name: str, value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [moved(name, each) for each in value]
            if self.fields[name].metadata["metavar"].startswith("[FILE=]"):
                if isinstance(value, dict):
                    return {one_file(file): each for file, each in value.items()}
                file, sign, rest = str(value).rpartition("=")
                return f"{one_file(file)}={rest}" if sign and isinstance(value, str) else value
            found = self._path(name, value, base)
            return f"{found[0]}{found[1]}" if found else value

        return {name: moved(name, value) for name, value in options.items()}

    def _path(self, name: str, value: Any, base: Path) -> tuple[str, Path] | None:
        """What comes before the path in an option's value, and the path."""
        if not isinstance(value, str) or not value:
            return None
        metavar, (scheme, _, rest) = self.fields[name].metadata["metavar"], value.partition(":")
        if metavar in _PATHS:
            return "", located(value, base)
        if metavar == "FASTA" and not value.startswith(">"):  # a file, or the letters themselves
            is_file = set(value) & set("./\\") or os.path.isfile(base / value)  # noqa: PTH113
            return ("", located(value, base)) if is_file else None
        if name == "prior" and scheme.strip().lower() == "file" and rest.strip():
            return "file:", located(rest.strip(), base)
        return None

    def _function(self, name: str) -> Any:
        package = self.command.split()[0].replace("assay", "assays")
        return getattr(resolve_name(f"jaxsed.{package}"), name.replace("-", "_"))

    def read(self, paths: list[Path], options: Mapping[str, Any]) -> Sequence[Any]:
        """The analysis's positional arguments. This much needs no device."""
        if self.reading:
            return [self._function("read")(paths, **_own(self.reading, options))]
        if self.arrange:
            return self.arrange(paths)
        return [paths] if self.inputs and self.inputs[0].many else paths

    def analyse(self, data: Sequence[Any], options: Mapping[str, Any], progress: Progress) -> Any:
        """Call the Python twin on what `read` gave."""
        function = self._function(self.command.split()[1])
        given = {name: v for kind in self.settings for name, v in _own(kind, options).items()}
        if "progress" in inspect.signature(function).parameters:
            given["progress"] = progress
        return shrinking(function)(*data, **given)


def _own(kind: type[Settings], options: Mapping[str, Any]) -> dict[str, Any]:
    return {f.name: options[f.name] for f in dataclasses.fields(kind) if f.name in options}


def located(path: str, base: Path) -> Path:
    return base / os.path.expanduser(path)  # noqa: PTH111  (never raises)


def save(item: Any, folder: Path, overwrite: bool, progress: Progress, report: bool = True) -> None:
    """Whatever an analysis returns. Simulated images are made as they are written."""
    if hasattr(item, "save"):
        item.save(folder, overwrite=overwrite, progress=progress)
    else:
        jaxsed.save(item, folder, overwrite=overwrite, report=report)


def described(item: Any, folder: Path) -> dict[str, Any]:
    """What ``--json`` says of whatever an analysis returns, once that is in ``folder``."""
    if hasattr(item, "save"):
        return item.summary() | {"star": str(folder / "particles.star")}
    if hasattr(item, "summary"):
        return item.summary()
    from jaxsed._core.blocking import device_name

    found = {"kind": "scans", "count": len(item), "device": device_name(), "warnings": []}
    return found | item.choice
