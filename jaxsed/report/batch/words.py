"""What a batch did, and which of its jobs deserve a look."""

import textwrap
from typing import TYPE_CHECKING

from jaxsed.report.layout import Words

if TYPE_CHECKING:
    from jaxsed.batch.result import BatchResult

_MOST_LISTED, _WIDTH = 20, 90


def describe(result: "BatchResult") -> Words:
    failed = [
        [row["name"], textwrap.shorten(row["cause"], _WIDTH, placeholder=" ...").ljust(_WIDTH)]
        for row in result.jobs
        if row["status"] == "failed"
    ]
    odd = [
        [row["name"], column, f"{row[column]:.4g}", f"{group['usual'][column][1]:.4g}"]
        for group in result.groups
        for row in (result.jobs[index] for index in group["members"])
        for column in row["outlier"]
    ]
    lists = {
        "Failed jobs": [["job", "cause".ljust(_WIDTH)], *failed],
        "Outliers": [["job", "column", "value", "median"], *odd],
    }
    cut = max(len(failed), len(odd)) > _MOST_LISTED
    return Words(
        title="Batch",
        tables={name: lines[: _MOST_LISTED + 1] for name, lines in lists.items() if lines[1:]},
        notes=[f"Only the first {_MOST_LISTED} are listed; summary.csv has them all."] * cut,
        facts={
            "Jobs": f"{result.done:,} done, {result.skipped:,} skipped, {result.failed:,} failed",
            "Time": f"{result.seconds:,.1f} s",
            "Device": result.device,
        },
    )
