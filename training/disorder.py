"""Train the two networks of `jaxsed assay sequence`, and write their weights into the package.

python training/disorder.py CONSTRUCTS.tsv

The table holds DisEMBL's REM465 regions, at its default thresholds, for the sequences that
``labels.py constructs`` writes: columns ``id`` and ``rem465_regions``, as in 1-30,72-80.
The recipes were chosen on the validation families, which then join the training set. The test
families are read only by benchmarks/sequence.py. jaxsed/assays/sequences/CREDITS.md names the data.
"""

import sys
from pathlib import Path

import labels
import numpy as np
from fitting import Recipe, fit

from jaxsed.assays.sequences.disorder import WEIGHTS

RECIPES = {
    "disorder": Recipe(
        features=8, width=3, channels=16, layers=5, steps=3000, rate=0.01, decay=0.5, masked=0.1
    ),
    "rem465": Recipe(
        features=12,
        width=21,
        channels=32,
        layers=3,
        steps=18000,
        rate=5e-3,
        decay=0.05,
        masked=2e-3,
    ),
}


def main(constructs: Path) -> None:
    examples = {
        "disorder": labels.caid(),
        "rem465": labels.target_regions() | labels.rem465(constructs, labels.constructs()),
    }
    arrays = {}
    for name, recipe in RECIPES.items():
        chosen = labels.part(examples[name], "train") | labels.part(examples[name], "validation")
        network = fit(chosen, recipe)
        arrays |= {f"{name}_{part}": np.asarray(v) for part, v in network._asdict().items()}
        print(f"{name}: {len(chosen)} sequences, {sum(v.size for v in network)} weights")
    np.savez_compressed(str(WEIGHTS), **arrays)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
