"""The fields that every NMR result has."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from jaxsed.io.nmr.rows import Measurements, Row
from jaxsed.io.result import provenance
from jaxsed.settings.fields import Settings


def record(
    settings: Settings,
    rows: list[Row],
    columns: dict[str, NDArray],
    *,
    structure: str | os.PathLike = "",
    data: list[Measurements],
    checksums: dict[str, str],
    warnings: list[str],
    failures: tuple[str, ...] = (),
) -> dict[str, Any]:
    names = [Path(path).name for path in (structure, *(file.path for file in data)) if path]
    numbers = zip(*(column.tolist() for column in columns.values()), strict=True)
    options = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(settings).items()}
    return provenance(
        label=" and ".join(names),
        settings={"fit": options},
        checksums=checksums | {file.path: file.checksum for file in data},
        failures=failures,
        warnings=warnings,
    ) | {
        "n_points": len(rows),
        "rows": [
            {"chain": row.sites[0].chain, "residue": row.sites[0].residue, "atoms": row.kind}
            | {"label": row.label}
            | dict(zip(columns, values, strict=True))
            for row, values in zip(rows, numbers, strict=True)
        ],
    }
