"""A result in words, shared by the terminal and the HTML report."""

from typing import Any

from jaxsed.sv.result import VelocityResult

_REGULARIZATION = {"me": "maximum entropy", "tp": "Tikhonov-Phillips"}
_NOISE = {"ti": "time-invariant", "ri": "radius-invariant"}
_CONDITIONS = {
    "vbar": "vbar {:.4g} mL/g",
    "density": "density {:.5g} g/mL",
    "viscosity_cp": "viscosity {:.4g} cP",
    "celsius": "temperature {:.1f} C",
}


def _number(value: float | None, digits: int) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def peak_table(result: VelocityResult, rows: list[dict[str, Any]]) -> list[list[str]]:
    """A heading, then one line per peak or range."""
    heading = [
        "s (S)",
        "s20,w (S)",
        "Mass (kDa)",
        f"Signal ({result.unit})",
        "Fraction",
        "Range (S)",
    ]
    return [heading] + [
        [
            _number(row["s"], 4),
            _number(row["s20w"], 4),
            _number(row["molar_mass_kda"], 3),
            _number(row["signal"], 3),
            "-" if row["fraction"] is None else f"{row['fraction']:.1%}",
            f"{row['s_low']:.4g} to {row['s_high']:.4g}",
        ]
        for row in rows
    ]


def assumptions(result: VelocityResult) -> str:
    parts = [
        f"{_CONDITIONS[name].format(entry['value'])} ({entry['origin']})"
        for name, entry in result.conditions.items()
    ]
    return (
        f"s20,w and mass rest on {', '.join(parts)}. "
        f"Masses also assume that every species has f/f0 {result.ff0:.3f}."
    )


def facts(result: VelocityResult) -> dict[str, str]:
    def state(name: str) -> str:
        return "fitted" if name in result.refined else "fixed"

    method = _REGULARIZATION.get(result.regularization)
    return {
        "Data": f"{result.n_scans} {result.signal_type} scans, {result.n_points:,} points",
        "Rotor": f"{result.rpm:,.0f} rpm, reached in {result.ramp_s:.0f} s",
        "rmsd": f"{result.rmsd:.4g} {result.unit}",
        "Runs test Z": f"{result.runs_z:.1f}",
        "Meniscus": f"{result.meniscus_cm:.4f} cm ({state('meniscus')})",
        "Bottom": f"{result.bottom_cm:.4f} cm ({state('bottom')})",
        "f/f0": f"{result.ff0:.3f} ({state('ff0')})",
        "Fit range": "{:.4f} to {:.4f} cm".format(*result.fit_range_cm),
        "s grid": f"{len(result.s)} values from {result.s[0]:.3g} to {result.s[-1]:.4g} S",
        "Noise": " and ".join(_NOISE[term] for term in result.noise) or "constant baseline",
        "Regularisation": f"{method}, P = {result.confidence:g}" if method else "none",
    }
