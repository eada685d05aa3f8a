"""A sampled pool in words, shared by the terminal and the HTML report."""

import numpy as np

from jaxsed.ensemble.sampling.result import SampleResult
from jaxsed.report.layout import Words

#: A longer list of torsions is left to conformers.csv.
LISTED = 40
BINS = 36


def histograms(result: SampleResult) -> np.ndarray:
    """[torsion, bin]: the share of the pool in each 10 degrees."""
    counts = [np.histogram(angles, BINS, (-180.001, 180.001))[0] for angles in result.angles_deg.T]
    return np.array(counts) / result.count


def describe(result: SampleResult) -> Words:
    covered = (histograms(result) > 0).mean(1)
    rows = [
        [name, f"{start:.0f}", f"{share:.0%}"]
        for name, start, share in zip(
            result.torsions, result.start_angles_deg, covered, strict=True
        )
    ]
    tables = {"Torsions": [["Angle", "Start (deg)", "Circle covered"], *rows[:LISTED]]}
    rounds = [f"{row['clusters']:,} at {row['rmsd']:g} A" for row in result.rounds if row["rmsd"]]
    facts = {
        "Pool": f"{result.count:,} conformers of {result.n_atoms:,} atoms, {len(rows)} torsions",
        "Search": f"{result.n_candidates:,} clash-free of {result.n_trials:,} tried, "
        f"by {'random trees' if result.method == 'trees' else 'random walks'}",
        "Clusters kept": ", then ".join(rounds) or "not clustered",
        "Rg": f"{result.rg_mean:.1f} +/- {result.rg_std:.1f} A (start {result.rg_start:.1f} A)",
    }
    notes = ["Give this folder to 'jaxsed ensemble predict', which builds every conformer from it."]
    if result.n_written < result.count:
        size = result.count * result.n_atoms * 81e-6
        notes.append(
            f"The structure file holds {result.n_written:,} of the {result.count:,} conformers. "
            f"--write-models all writes them all, about {size:,.0f} MB."
        )
    if len(rows) > LISTED:
        notes.append(f"The first {LISTED} torsions are shown. conformers.csv has them all.")
    return Words("Pool of conformers", tables, notes, facts)
