"""The way in to every export: by the assay that is wanted, or to say what a file holds."""

import os
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.exports import chromatograms, melts, scattering
from jaxsed.io.exports.reading import ASSAYS, Export, open_book, read_export, recognise, wrong_assay


def read(path: str | os.PathLike, assay: str) -> Export:
    """Melting curves or chromatograms."""
    book = open_book(path)
    if scattering.wyatt_part(book):
        raise wrong_assay(book.label, "dls", assay)
    return read_export(book, assay)


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """``count`` is its wells, detector traces or measurements."""
    book, channels, export = open_book(path), [], None
    if part := scattering.wyatt_part(book):
        assay, layout, names = "dls", "Wyatt", [f"Meas {number}" for number in part[1]]
    elif (export := recognise(book, None)) is None:
        raise InputError(f"{book.label} is no export of an assay.")
    elif (assay := export.layout.assay) == "dls":
        found = scattering.from_export(export)
        layout, names = found.layout, [one.name for one in found.measurements]
    else:
        layout, traces = export.layout.name, export.traces
        if assay == "dsf":
            traces, _, channels, _ = melts.select_channel(export, None)
        else:
            traces = chromatograms.detectors(export)
        names = [trace.name for trace in traces]
    shown = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    group = {"assay": assay, "layout": layout, "names": shown, "channels": ", ".join(channels)}
    found = {"kind": ASSAYS[assay][0], "count": len(names), "groups": [group]}
    return found | {"warnings": export.slips} if export and export.slips else found
