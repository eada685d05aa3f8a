"""A designed experiment in words, shared by the terminal and the HTML report."""

import shlex
from typing import Any

import numpy as np

from jaxsed.auc.design import DesignResult, VelocityDesignResult
from jaxsed.report import phrases
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number
from jaxsed.settings.fields import flag_name


def quantity(result: DesignResult, name: str, species: int | None) -> tuple[str, float]:
    """Its title, and the factor that gives it the unit in that title."""
    velocity = isinstance(result, VelocityDesignResult)
    if species is None:
        return ("Weight-average s (S)" if velocity else "Weight-average mass (kDa)"), 1
    which = f"{result.simulation['species'][species][0]:g} {'S' if velocity else 'kDa'}"
    word, unit = {
        "fraction": ("Fraction", "%"),
        "signal": ("Signal", result.unit),
        "s": ("s", "S"),
        "mass": ("Mass", "kDa"),
    }[name]
    return f"{word} of the {which} species ({unit})", 100 if unit == "%" else 1


def _run(run: dict[str, Any], scale: float) -> dict[str, str]:
    options = run["simulation"]
    if "scans" in options:
        timing = {"Scans": f"{options['scans']}, every {options['interval']:.0f} s"}
    else:
        timing = {"At each speed (h)": f"{options['hours']:g}"}
    return {
        "Speed (rpm)": ", ".join(f"{rpm:.0f}" for rpm in np.atleast_1d(run["rpm"])),
        "Column (cm)": f"{run['column_cm']:g}",
        "Volume (uL)": f"{run['volume_ul']:g}",
        "Run time (h)": f"{run['hours']:g}",
        **timing,
        "Error of the target": number(scale * run["error"], 3),
    }


def _command(result: DesignResult) -> str:
    words = ["jaxsed", result.kind.split()[0], "simulate"]
    for name, value in result.simulation.items():
        for own in value if name == "species" else [value]:
            text = own if isinstance(own, str) else ",".join(f"{x:g}" for x in np.atleast_1d(own))
            words.append(f"{flag_name(name)}={text}")
    return shlex.join(words)


def describe(result: DesignResult) -> Words:
    title, scale = quantity(result, result.target, result.target_species)
    designed, usual = _run(vars(result), scale), _run(result.conventional, scale)
    errors = [["Quantity", "Expected", "Designed error", "Conventional error"]]
    for row in result.error_rows:
        name, factor = quantity(result, row["quantity"], row["species"])
        spreads = (number(factor * row[key], 2) for key in ("error", "conventional_error"))
        errors.append([name, number(factor * row["value"], 4), *spreads])
    runs = [[name, value, usual[name]] for name, value in designed.items()]
    notes = [
        "Errors are standard deviations from random noise, in a fit of just these species. They "
        f"rest on {phrases.conditions(result.conditions)}. The volume is that of a 12 mm sector."
    ]
    if result.at_limit:
        notes.append(f"The design is at a limit of {', '.join(map(flag_name, result.at_limit))}.")
    facts = {
        "Target": f"{title}, expected to be {number(scale * result.value, 4)}",
        "Gain": f"{result.gain:.2f} times as precise as the conventional run",
        "Taken as known": ", ".join(result.settings["design"]["fix"]) or "nothing",
        "Noise fitted": phrases.noise(result.systematic),
        "To simulate it": _command(result),
    }
    tables = {"The run": [["", "Designed", "Conventional"], *runs], "Errors to expect": errors}
    return Words("Design of an experiment", tables, notes, facts)
