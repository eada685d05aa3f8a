"""Cryo-EM results in words, shared by the terminal and the HTML report."""

from jaxsed.cryoem.results import MapResult, OrientResult, SortResult
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number

_FOUND = {"one": "one state", "discrete": "{} states", "continuum": "a continuum"}


def _sorting(result: SortResult, facts: dict[str, str]) -> Words:
    found = _FOUND[result.heterogeneity].format(
        result.n_states if result.n_states > 1 else "several"
    )
    facts = {"Found": found} | facts
    facts["Method"] = f"{result.method}, on detail to {result.sorting_resolution:.1f} A"
    if result.separation is not None:
        facts["Separation"] = f"{result.separation:.1f} standard deviations, of the closest states"
    if result.expected_accuracy is not None:
        facts["Labels"] = f"{result.expected_accuracy:.2%} expected to be right"
    sizes = [int((result.map_labels == n).sum()) for n in range(len(result.maps))]
    steps = len(sizes) != result.n_states
    shares = [size / result.count for size in sizes] if steps else result.populations
    rows = zip(result.map_names, shares, sizes, result.resolutions, strict=True)
    maps = [[name, f"{share:.1%}", f"{size:,}", number(a, 3)] for name, share, size, a in rows]
    residual = result.method == "residual"
    titles = ["Variance over noise", "Half-set agreement"] if residual else ["Share within views"]
    components = [
        [
            str(n),
            f"{strength:.2f}",
            *[f"{each:.2f}" for each in result.agreement[n : n + 1]],
            "yes" if n < result.n_components else "no",
        ]
        for n, strength in enumerate(result.strengths[: max(4, result.n_components)])
    ]
    tables = {
        "Maps": [["Map", "Population", "Particles", "Resolution (A)"], *maps],
        "Coordinates": [["Coordinate", *titles, "Real"], *components],
    }
    notes = ["The steps are equal shares of the particles, in order along coordinate 0."] * steps
    if result.heterogeneity == "one":
        notes.append("Changes too small or too rare to stand out from the noise are not ruled out.")
    return Words("Cryo-EM states", tables, notes, facts)


def describe(result: MapResult | SortResult) -> Words:
    facts = {
        "Particles": f"{result.count:,}, {result.diameter:.0f} A across, in {result.symmetry}",
        "Maps": f"{result.box} voxels of {result.voxel_size:.4g} A",
    }
    if isinstance(result, SortResult):
        return _sorting(result, facts)
    halves = "the table's half-sets" if result.half_sets == "table" else "random halves"
    found = "none" if result.resolution is None else f"{result.resolution:.1f} A"
    facts = {"Resolution": f"{found} at FSC 0.143, between {halves}"} | facts
    notes = []
    if result.fsc.min() > 0.143:
        notes.append("The FSC never falls to 0.143: the box limits the resolution.")
    if not isinstance(result, OrientResult):
        return Words("Cryo-EM map", {}, notes, facts)
    facts["Rotation fit"] = f"loss {result.loss:.3f}, on {result.n_samples:,} images and copies"
    facts["Turned copies"] = f"agree to {result.turn_agreement:.3f}"
    if result.refinement_deg is not None:
        facts["Refinement"] = f"moved the median pose by {result.refinement_deg:.1f} degrees"
    notes.append(
        "The map may be the mirror image. Both halves were oriented together, on the first 15 "
        "shells, so their FSC is independent only beyond those."
    )
    return Words("Cryo-EM orientations", {}, notes, facts)
