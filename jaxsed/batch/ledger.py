"""What has become of each job so far, and the summary that follows from it."""

import math
import time
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed.batch import outliers
from jaxsed.batch.jobs import Job
from jaxsed.batch.result import BatchResult
from jaxsed.batch.rows import CURVES
from jaxsed.io.result import provenance

_MOST_NAMED = 3


def _encodable(value: Any) -> Any:
    """The name of a file need not be valid text."""
    if isinstance(value, list):
        return [_encodable(each) for each in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)


class Ledger:
    def __init__(self, jobs: list[Job], label: str, settings: dict[str, Any]) -> None:
        self._label, self._settings, self._start = label, settings, time.perf_counter()
        self._headlines = {job.command: list(job.verb.headline) for job in jobs}
        self._rows: dict[str, dict[str, Any]] = {}
        self._curves: dict[str, NDArray] = {}
        for job in jobs:
            self.enter(job, "pending", {}, "")

    def enter(self, job: Job, status: str, record: dict[str, Any], cause: str) -> None:
        """``record`` is that of a published result, or empty."""
        inputs = some([job.relative(path) for path in job.inputs])
        row = {"name": job.name, "command": job.command, "status": status, "cause": cause}
        row |= {"group": job.group, "inputs": inputs, "folder": job.name if record else ""}
        row["report"] = f"{job.name}/report.html" if record.get("has_report") else ""
        row |= {name: record.get(name) for name in ("seconds", "device")}
        row["warnings"] = record.get("warnings", [])
        # An analysis may have a value of its own under one of these names.
        taken = {*row, "outlier"}
        row |= {f"result_{k}" if k in taken else k: v for k, v in record.get("values", {}).items()}
        self._rows[job.name] = {name: _encodable(value) for name, value in row.items()}
        self._curves[job.name] = np.array(record.get("curve") or [[], []], np.float32)

    def _groups(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        groups = []
        for name, members in outliers.groups(rows).items():
            command, usual = rows[members[0]]["command"], {}
            for column in self._headlines[command]:
                having = [rows[index] for index in members if column in rows[index]]
                if ends := outliers.usual_range(column, [row[column] for row in having]):
                    usual[column] = [end if math.isfinite(end) else None for end in ends]
                    for row in having:
                        row["outlier"] += [column] * (not ends[0] <= row[column] <= ends[2])
            axes = list(CURVES.get(command, ())[2:])
            groups.append({"name": name, "members": members, "axes": axes, "usual": usual})
        return groups

    def result(self, warnings: list[str]) -> BatchResult:
        rows: list[Any] = [row | {"outlier": []} for row in self._rows.values()]
        groups, counts = self._groups(rows), Counter(row["status"] for row in rows)
        longest = max(curve.shape[1] for curve in self._curves.values())
        curves = np.full((len(rows), 2, longest), np.nan, np.float32)
        for own, curve in zip(curves, self._curves.values(), strict=True):
            own[:, : curve.shape[1]] = curve

        def sentence(names: list[str], what: str) -> list[str]:
            return [f"{len(names):,} of {len(rows):,} jobs {what}: {some(names)}."] * bool(names)

        failures = sentence([row["name"] for row in rows if row["status"] == "failed"], "failed")
        odd = sentence([row["name"] for row in rows if row["outlier"]], "stand out from the rest")
        devices = sorted({row["device"] for row in rows if row["device"]})
        return BatchResult(
            **provenance(
                label=_encodable(self._label),
                settings={"batch": self._settings},
                checksums={},
                failures=failures,
                warnings=_encodable(odd + warnings),
                device=", ".join(devices) or "cpu",
            ),
            done=counts["done"],
            failed=counts["failed"],
            skipped=counts["skipped"],
            seconds=round(time.perf_counter() - self._start, 3),
            jobs=rows,
            headlines=self._headlines,
            groups=groups,
            curves=curves,
        )
