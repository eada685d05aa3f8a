"""Speed of crystal predict and train, recovery of planted trees, and the real labels of xtal-cf."""

import tempfile
from pathlib import Path

import numpy as np
from planted import MASKED_MEANS, MEANS, planted
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.tree import DecisionTreeRegressor
from timing import command_line, public_data, timed, warm

import jaxsed
from jaxsed.crystal import growing, trees
from jaxsed.io.tables import data_frame

LIMITS = growing.Limits(min_leaf=7, max_leaves=16, seed=0)


def arrays(table: dict[str, list]) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    keys = list(table)[2:-1]
    x = np.ascontiguousarray(np.array([table[key] for key in keys], np.float32).T)
    return keys, x, np.array(table["DS"]), np.array(table["target"])


def tuning() -> None:
    _, x, y, groups = arrays(planted(54))
    search = GridSearchCV(
        DecisionTreeRegressor(min_samples_leaf=7, random_state=0),
        {"max_leaf_nodes": range(2, 17)},
        scoring="neg_mean_squared_error",
        cv=LeaveOneGroupOut(),
    )
    ours = warm(lambda: growing.tune(x, y, groups, LIMITS))
    theirs = warm(lambda: search.fit(x, y, groups=groups), 2)
    errors = growing.tune(x, y, groups, LIMITS).errors.min(), np.sqrt(-search.best_score_)
    print(
        f"tuning on 108 samples: {ours}; GridSearchCV {theirs}; {theirs.cpu / ours.cpu:.0f} times"
    )
    print("  least error {:.3f} and {:.3f}".format(*errors))


def recovery(means: tuple, runs: int = 40) -> None:
    exact = same_variables = 0
    for seed in range(runs):
        keys, x, y, groups = arrays(planted(54, seed=seed, means=means))
        root = growing.export(growing.tune(x, y, groups, LIMITS), x, y, keys, "diffraction score")
        used = [node["variable"] for node in trees.splits(root)]
        exact += used == ["MW", "R30", "Yld_S"]
        same_variables += set(used) == {"MW", "R30", "Yld_S"}
    print(
        f"means {means}: the planted splits in {exact}, its variables in {same_variables} of {runs}"
    )


def real_labels() -> None:
    files = [
        public_data(f"xtal-cf/trainval_{n}", "assays") for n in ("sequence.fasta", "label.txt")
    ]
    for pattern in ("[^_]+$", None):
        result, seconds = timed(
            lambda p=pattern: jaxsed.crystal.train(files[0], labels=files[1], group_pattern=p)
        )
        leaves = len(trees.leaves(result.model["root"], {}))
        print(
            f"xtal-cf, {result.n_groups} groups by {result.grouped_by}: {leaves} leaves, {seconds}"
        )
        for row in result.models:
            areas = f"{row['roc_area']:.2f} pooled, {row['roc_area_within_folds']:.2f} within folds"
            print(f"  {row['name']:<12} error {row['error']:.3f}, ROC area {areas}")


def main() -> None:
    tuning()
    recovery(MEANS)
    recovery(MASKED_MEANS)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small.csv"), Path(scratch, "large.csv")
        for file, targets in ((small, 54), (large, 5000)):
            data_frame(planted(targets)).to_csv(file, index=False)
            print(f"predict, {2 * targets}: {warm(lambda f=file: jaxsed.crystal.predict(f), 3)}")
        print(f"train, 108: {warm(lambda: jaxsed.crystal.train(small), 2)}")
        command_line("crystal predict, 108", "crystal", "predict", small, runs=2)
        command_line("crystal train, 108", "crystal", "train", small, runs=2)
    real_labels()


if __name__ == "__main__":
    main()
