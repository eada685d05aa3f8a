"""XFEL results in words, shared by the terminal and the HTML report."""

from jaxsed.report.columns import shown
from jaxsed.report.layout import Words
from jaxsed.xfel.results import FramesResult, OrientResult, ReconstructResult, SortResult
from jaxsed.xfel.truth import SimulateResult

_HETEROGENEITY = {"one": "one state", "discrete": "discrete states", "continuum": "a continuum"}


def _signal(result: FramesResult | SimulateResult) -> dict[str, str]:
    edge, size = result.edge_resolution, result.diameter
    facts = {
        "Photons": f"{result.photons_per_frame:,.0f} a frame; "
        f"{result.photons_per_shannon_pixel:.2g} per Shannon pixel at the edge",
        "Detector edge": f"{edge:.3g} A" if edge else "unknown without --wavelength",
        "Shannon angle": f"{result.shannon_degrees:.2g} degrees",
    }
    return facts | ({"Diameter": f"{size:.0f} A"} if size else {})


def _frames(result: FramesResult) -> dict[str, str]:
    aside = f"{result.n_blank:,} blank, {result.n_outlying:,} outlying"
    aside += f", {result.n_unreadable:,} unreadable"
    facts = {"Frames": f"{result.n_frames:,}; set aside: {aside}"}
    if result.background_per_frame:
        facts["Background"] = f"{result.background_per_frame:,.0f} photons a frame, subtracted"
    return facts | _signal(result)


def _populations(shares: list[float], title: str) -> list[list[str]]:
    rows = [[str(label), f"{share:.1%}"] for label, share in enumerate(shares)]
    return [[title, "Share"], *rows[:24], *[["...", ""]] * (len(rows) > 24)]


def _sort(result: SortResult) -> Words:
    facts = {"Sample": _HETEROGENEITY[result.heterogeneity]}
    tables, notes = {"States": _populations(result.populations, "State")}, []
    if result.separation is not None:
        facts["Separation"] = f"{result.separation:.1f} standard deviations"
    if result.explained is not None:
        facts["Explained"] = f"{result.explained:.0%} of the speckles' variance"
        rows = [fit | {"supported": "yes" if fit["supported"] else "no"} for fit in result.fits]
        tables["Fits to frames left out"] = shown(
            rows,
            volumes=("Volumes", "d"),
            log_likelihood=("Log-likelihood per frame", ".1f"),
            supported=("Supported", ""),
        )
    else:
        notes.append("These coordinates follow the frames' orientations as well as their shapes.")
    if result.heterogeneity == "continuum" and result.explained is not None:
        notes.append("The first coordinate orders the frames. Its sign and its unit are arbitrary.")
    return Words("XFEL sorting", tables, notes, facts | _frames(result))


def describe(result: SimulateResult | SortResult | OrientResult | ReconstructResult) -> Words:
    if isinstance(result, SimulateResult):
        facts = {"Frames": f"{result.n_frames:,}, in photons.{result.options['format']}"}
        tables = {"Conformers": _populations(result.populations, "Conformer")}
        return Words("XFEL simulation", tables, [], facts | _signal(result))
    if isinstance(result, SortResult):
        return _sort(result)
    rows = [
        state | {"check": "passed" if state["converged"] else "FAILED"} for state in result.states
    ]
    first = {"label": ("State", "d"), "frames": ("Frames", ",d"), "check": ("Check", "")}
    if isinstance(result, OrientResult):
        table = shown(
            rows,
            **first,
            resolution=("Halves agree to (A)", ".3g"),
            speckles=("In speckles", ".1f"),
            explained=("Variance explained", ".0%"),
        )
        note = "Each state has a frame of reference of its own, which is arbitrary."
        return Words("XFEL orientations", {"States": table}, [note], _frames(result))
    table = shown(
        rows,
        **first,
        resolution=("Resolution (A)", ".3g"),
        half_resolution=("At CC1/2 0.5 (A)", ".3g"),
        prtf_resolution=("At PRTF 1/e (A)", ".3g"),
    )
    note = "Diffraction does not tell a density from its mirror image: the hand is arbitrary."
    return Words("XFEL reconstruction", {"States": table}, [note], _frames(result))
