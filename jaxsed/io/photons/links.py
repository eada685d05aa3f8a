"""Paths in an HDF5 file, through its links and virtual datasets.

Other files are followed only inside the first one's folder, so that a file from elsewhere cannot
have the user's own data copied into a result. The library reads a source that it cannot find as
fill values, without a word, so every source is looked up here first.
"""

import os
import posixpath
from pathlib import Path
from typing import Any

import h5py

from jaxsed._core.errors import InputError
from jaxsed.io import watching

_MOST_LINKS, _DEEPEST = 32, 8
#: With these set, the library may open another file than the one that was checked.
_PREFIXES = ("HDF5_VDS_PREFIX", "HDF5_EXT_PREFIX")


def _steps(name: str) -> list[str]:
    return [part for part in name.split("/") if part not in ("", ".")]


def _holds(source: Any, mapping: Any) -> bool:
    """Whether it is a dataset with all that a virtual dataset takes from it."""
    if not isinstance(source, h5py.Dataset):
        return False
    if mapping.src_space.get_select_type() == h5py.h5s.SEL_ALL:
        return source.size == mapping.vspace.get_select_npoints()
    last = (mapping.src_space.get_select_bounds() or ((), ()))[1]
    return len(last) == source.ndim and all(a < b for a, b in zip(last, source.shape, strict=True))


def _unlimited(space: Any) -> bool:
    regular = space.get_select_type() == h5py.h5s.SEL_HYPERSLABS and space.is_regular_hyperslab()
    return regular and any(h5py.h5s.UNLIMITED in each for each in space.get_regular_hyperslab())


def has_gaps(item: h5py.Dataset) -> bool:
    """Whether it is virtual, and parts of it have no source."""
    if not item.is_virtual:
        return False
    return sum(each.vspace.get_select_npoints() for each in item.virtual_sources()) < (
        item.size or 0
    )


class Found:
    """The group or dataset at a path, or None, and the other files that it needs."""

    def __init__(self, file: h5py.File, name: str) -> None:
        self._what, self._folder = f"{file.filename}: {name}", Path(file.filename).resolve().parent
        self._checked: dict[tuple[Path, str], Any] = {}
        self.files: dict[Path, watching.Stamp] = {}
        #: ``name`` is its path in ``file``, without that file's soft links
        self.item, self.name = self._walk(file, name, 0)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._what} {cause}")

    def _target(self, holder: Any, stated: str) -> Path:
        """Where the library looks first. For a lost absolute path, that is beside the holder."""
        if variable := next((name for name in _PREFIXES if os.environ.get(name)), None):
            raise self._refusal(f"lies in other files, which {variable} would redirect. Unset it.")
        home = Path(holder.file.filename).absolute().parent
        path = home / stated
        if Path(stated).is_absolute() and not path.exists():
            path = home / path.name
        if not Path(os.path.realpath(path)).is_relative_to(self._folder):
            raise self._refusal(
                f"lies in {stated}, outside its folder, and is not followed. Put the files in one "
                "folder and link them there, or give those files themselves."
            )
        watching.note(path)
        if not path.is_file():
            raise self._refusal(f"needs {stated}, which is missing. Copy it to {path}.")
        self.files.setdefault(path, watching.stamp(path))
        return path

    def _follow(self, holder: Any, stated: str, name: str, depth: int) -> Any:
        if depth >= _DEEPEST:
            raise self._refusal("leads round in a circle, or through too many files. Check them.")
        path = Path(holder.file.filename) if stated == "." else self._target(holder, stated)
        if (path, name) not in self._checked:
            try:
                file = holder.file if stated == "." else h5py.File(path, "r")
            except OSError as error:
                cause = "is truncated" if "truncated" in str(error) else f"cannot be read: {error}"
                raise self._refusal(f"needs {path}, which {cause}. Copy it again.") from None
            if (item := self._walk(file, name, depth + 1)[0]) is None:
                raise self._refusal(f"needs {name} of {path}, which is missing. Check that file.")
            self._checked[path, name] = item
        return self._checked[path, name]

    def _walk(self, file: h5py.File, name: str, depth: int) -> tuple[Any, str]:
        item: Any = file
        parts, links, passed, left = _steps(name), 0, [], False
        while parts:
            part = parts.pop(0)
            link: Any = item.get(part, getlink=True) if isinstance(item, h5py.Group) else None
            if link is None or (links := links + isinstance(link, h5py.SoftLink)) > _MOST_LINKS:
                return None, name
            if isinstance(link, h5py.SoftLink):
                target = posixpath.join(str(item.name), link.path)
                if not left:
                    item, parts, passed = file, _steps(target) + parts, []
                    continue
                item = self._follow(item, ".", target, depth)
            elif isinstance(link, h5py.ExternalLink):
                item, left = self._follow(item, link.filename, link.path, depth), True
            else:
                item = item[part]
                if isinstance(item, h5py.Dataset):
                    self._check_storage(item, depth)
            passed.append(part)
        return item, "/" + "/".join(passed)

    def _check_storage(self, item: h5py.Dataset, depth: int) -> None:
        if item.external:
            raise self._refusal("lies in raw files, which are not followed. Save it as HDF5.")
        for mapping in item.virtual_sources() if item.is_virtual else ():
            names = mapping.file_name, mapping.dset_name
            if "%" in "".join(names) or _unlimited(mapping.vspace):
                raise self._refusal(
                    "is a virtual dataset of open length, or with % in a source's name, so its "
                    "sources cannot be checked. Give those files themselves."
                )
            if not _holds(self._follow(item, *names, depth), mapping):
                raise self._refusal(
                    f"needs more of {names[1]} than {names[0]} holds. Copy that file again, or "
                    "rewrite the virtual dataset."
                )
