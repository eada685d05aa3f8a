"""Melting curves in words, shared by the terminal and the HTML report."""

from jaxsed.assays.results import DsfResult
from jaxsed.report.columns import shown
from jaxsed.report.layout import Words

_SHAPE = {"tw": ("Tw", ".2f"), "r30": ("R30", ".3f"), "rmt": ("RMT", ".2f")}


def describe(result: DsfResult) -> Words:
    tm, shift = ("Tm (C)", ".2f"), ("Shift", "+.2f")
    tables = {}
    if any(len(group["wells"]) > 1 for group in result.groups):
        tables["Samples"] = shown(
            result.groups,
            name=("Sample", ""),
            n=("Wells", "d"),
            tm=tm,
            tm_sd=("SD", ".2f"),
            delta_tm=shift,
            delta_tm_error=("Error", ".2f"),
            **_SHAPE,
        )
    tables["Curves"] = shown(
        result.curves,
        name=("Curve", ""),
        sample=("Sample", ""),
        tm=tm,
        delta_tm=shift,
        **_SHAPE,
        tm_fit=("Fitted Tm", ".2f"),
        tm_fit_error=("Error", ".2f"),
        flags=("Flags", ""),
    )
    melting = sum(curve["tm"] is not None for curve in result.curves)
    others = [name for name in result.channels if name != result.channel]
    channel = result.channel + (f" (also: {', '.join(others[:8])})" if others else "")
    facts = {
        "Curves": f"{result.count}, of which {melting} have a transition",
        "Layout": result.layout,
        "Signal": ", ".join(filter(None, [result.signal, channel if result.channel else ""])),
        "Smoothing": f"{result.smooth:g} C",
    }
    if (base := result.reference) and base["n"]:
        facts["Reference"] = f"{base['name']}: Tm {base['tm']:.2f} C from {base['n']} well(s)"
    notes = [
        "Tm is the steepest point of the major transition. The fitted Tm is the midpoint of a "
        "two-state curve with sloping baselines, and its error is one standard error."
    ]
    if result.signal != "dye":
        notes.append("R30 is defined for a dye's fluorescence only.")
    return Words("Thermal melts", tables, notes, facts)
