"""What every result has. Results hold plain numbers, and need no JAX."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.tables import Table, data_frame, format_rows, format_table, parse_rows

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """Each field is an array or a JSON value."""

    kind: ClassVar[str]
    #: the package in `jaxsed.report` that has this kind's ``words`` and ``figures``
    report: ClassVar[str]

    converged: bool
    failures: list[str]
    warnings: list[str]
    device: str
    label: str
    settings: dict[str, Any]
    checksums: dict[str, str]
    versions: dict[str, str]

    @property
    def count(self) -> int:
        """How many scans, or the like, were analysed."""
        raise NotImplementedError

    def tables(self) -> dict[str, Table]:
        """The CSV tables, by name."""
        return {}

    def listings(self) -> dict[str, list[dict[str, Any]]]:
        """The CSV tables that hold text too, as rows."""
        return {}

    def files(self) -> dict[str, Any]:
        """As text or bytes, the files of its folder, besides the report."""
        texts = {name: format_table(table) for name, table in self.tables().items()}
        texts |= {name: format_rows(own, own[0]) for name, own in self.listings().items() if own}
        return {f"{name}.csv": text for name, text in texts.items()}

    def stored(self) -> dict[str, Any]:
        """What result.h5 keeps: every field that is not marked ``transient``."""
        kept = [field.name for field in fields(self) if "transient" not in field.metadata]
        return {name: getattr(self, name) for name in kept}

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        values = self.stored()
        del values["settings"], values["checksums"]
        plain = {name: v for name, v in values.items() if not isinstance(v, np.ndarray)}
        return {"kind": self.kind} | plain

    def frame(self, name: str) -> "DataFrame":
        """What the result's folder holds as ``name``.csv."""
        name, tables = name.removesuffix(".csv"), self.tables()
        if name in tables:
            return data_frame(tables[name])
        if rows := self.listings().get(name):
            return parse_rows(format_rows(rows, rows[0]))
        files = {own[:-4]: text for own, text in self.files().items() if own.endswith(".csv")}
        if name not in files:
            raise InputError(f"This result has the tables {', '.join(files)}, not {name!r}.")
        return parse_rows(files[name])

    @property
    def panels(self) -> list[str]:
        """The names of the plots that `plot` can draw on given axes, the main one first."""
        from jaxsed.report.notebook import panels

        return list(panels(self))

    def plot(self, ax: Any = None, panel: str | Sequence[str] | None = None) -> Any:
        """Draw on matplotlib axes, and return them.

        ``ax`` gets the first of `panels`, or the one named by ``panel``. An array of axes gets one
        each. With ``panel`` alone, pyplot makes the axes. With neither, it returns a new figure
        that has the main plots of the report.
        """
        from jaxsed.report.notebook import plot

        return plot(self, ax, panel)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {'' if self.converged else 'FAILED, '}count {self.count:,}>"
        )

    def _repr_html_(self) -> str:
        from jaxsed.report.page import summary_html

        return summary_html(self)


def provenance(
    *,
    label: str,
    settings: dict[str, Any],
    checksums: dict[str, str],
    failures: Sequence[str] = (),
    warnings: Sequence[str] = (),
    device: str | None = None,
) -> dict[str, Any]:
    """The fields of every `Result`. Work that used no JAX names its ``device``, and loads none."""
    from jaxsed.io.store import software_versions

    if device is None:
        from jaxsed._core.blocking import device_name

        device = device_name()
    return {
        "converged": not failures,
        "failures": list(failures),
        "warnings": list(dict.fromkeys([*failures, *warnings])),
        "device": device,
        "label": label,
        "settings": settings,
        "checksums": checksums,
        "versions": software_versions(),
    }
