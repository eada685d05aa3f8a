import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

import jaxsed
from jaxsed import InputError
from jaxsed.crystal import confusion_measures, growing, measures, predict, train, trees


def samples(count=120, seed=0):
    """Scores follow MW, then R30 among the small and Yld_S among the large."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "target": np.repeat([f"T{n}" for n in range(count // 4)], 4),
            "MW": random.uniform(12e3, 62e3, count).round(),
            "R30": random.uniform(0, 0.22, count),
            "Yld_S": random.choice([2, 3, 4, 5, 5], count),
            "Tm": random.uniform(35, 75, count),
            "Dis_max": random.integers(0, 40, count),
        }
    )
    small, large = np.where(table.R30 < 0.105, 5.5, 3), np.where(table.Yld_S == 5, 2, 0.3)
    scores = np.where(table.MW < 36300, small, large) + random.normal(0, 0.4, count)
    return table.assign(DS=scores.round().clip(0, 6))


def test_the_papers_confusion_matrix():
    found = confusion_measures(tp=6, tn=20, fp=1, fn=3)
    printed = {"mcc": 0.67, "accuracy": 0.87, "sensitivity": 0.67, "selectivity": 0.95}
    assert {name: round(float(value), 2) for name, value in found.items()} == printed


def test_measures_against_scikit_learn():
    random = np.random.default_rng(1)
    observed = random.integers(0, 7, 400).astype(float)
    predicted = (observed + random.normal(0, 2, 400)).round()
    weights = measures.resampled_weights(np.arange(400), 0)
    found = measures.measure(observed, predicted, "diffraction score", weights, np.zeros(400, int))
    expected = {
        "error": metrics.root_mean_squared_error(observed, predicted),
        "correlation": np.corrcoef(observed, predicted)[0, 1],
        "roc_area": metrics.roc_auc_score(observed > 3, predicted),
        "roc_area_within_folds": metrics.roc_auc_score(observed > 3, predicted),
        "roc_area_ds5": metrics.roc_auc_score(observed >= 5, predicted),
        "mcc": metrics.matthews_corrcoef(observed > 3, predicted > 3),
        "sensitivity_ds5": metrics.recall_score(observed >= 5, predicted >= 5),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    binomial = np.sqrt(found["accuracy"] * (1 - found["accuracy"]) / 400)
    assert found["accuracy_sd"] == pytest.approx(binomial, rel=0.2)


def test_one_fit_gives_the_errors_of_every_size():
    table, random = samples(60), np.random.default_rng(2)
    x = np.ascontiguousarray(table[["MW", "R30", "Tm"]], np.float32)
    y, groups = table.DS.to_numpy() + random.normal(0, 0.1, 60), table.target.to_numpy(str)
    errors = growing.tune(x, y, groups, growing.Limits(5, 6, 0)).errors
    for size in (2, 3, 5):
        tree = DecisionTreeRegressor(max_leaf_nodes=size, min_samples_leaf=5, random_state=0)
        left_out = cross_val_predict(tree, x, y, groups=groups, cv=LeaveOneGroupOut())
        assert errors[size - 1] == pytest.approx(metrics.root_mean_squared_error(y, left_out))


def test_a_planted_tree_is_recovered_saved_and_used(run):
    samples().to_csv("lab.csv", index=False)
    status, out, _ = run("crystal", "train", "lab.csv", "--json", "-o", "fit")
    found = json.loads(out)
    assert status == 0
    cuts = {node["variable"]: node["cut"] for node in trees.splits(found["model"]["root"])}
    assert cuts == pytest.approx({"mw": 36300, "r30": 0.105, "yld_s": 4.5}, rel=0.05)
    error = {row["name"]: row["error"] for row in found["models"]}
    assert error["tree"] < 0.7 < min(error["linear"], error["naive_bayes"], error["svm"])
    assert max(error["linear"], error["naive_bayes"], error["svm"]) < error["mean"]
    rows = {row["row"]: row for row in found["comparison"]}
    assert (rows["C"]["variables"], rows["E"]["variables"]) == (["mw"], ["mw"])
    assert rows["A"]["error"] < rows["C"]["error"] < rows["B"]["error"]
    assert len({(row["group"], row["fold"]) for row in found["samples"]}) == found["n_groups"] == 30

    new = {"MW": [20, 20, 50, 50, 20], "R30": [0.02, 0.2, 0.1, 0.1, None], "Yld_S": [3, 3, 5, 2, 3]}
    *known, open_ = predict(new, model="fit/tree.json").samples
    assert [row["score"] for row in known] == pytest.approx([5.5, 3, 2, 0.3], abs=0.25)
    assert open_["score_range"] == [known[1]["score"], known[0]["score"]]
    assert predict(new, model=jaxsed.load("fit")).samples[:4] == known
    status, out, _ = run("crystal", "predict", "lab.csv", "--model", "fit", "--json")
    assert [r["score"] for r in json.loads(out)["samples"]] == [
        r["score"] for r in found["samples"]
    ]


@pytest.mark.parametrize("shared", ["target", "sequence", "MW"])
def test_batches_of_a_target_do_not_leak(shared):
    """Outcomes are random for each target, so a model can only succeed by recognising targets."""
    random = np.random.default_rng(3)
    chains = ["".join(random.choice(list("ACDEFGHIKLMNPQRSTVWY"), 120)) for _ in range(24)]
    table = pd.DataFrame({"Tm": random.uniform(40, 70, 24), "DS": random.integers(0, 7, 24)})
    table = table.loc[table.index.repeat(6)].reset_index(drop=True)
    table["Tm"] += random.normal(0, 0.01, 144)
    table[shared] = {
        "target": [f"T{row // 6}" for row in range(144)],
        "sequence": ["MAHHHHHHMGTLEAQTQGPGS" + chains[row // 6][row % 6 :] for row in range(144)],
        "MW": 30001 + 1000 * (np.arange(144) // 6),
    }[shared]
    grouped = train(table, folds=3, variables="Tm", min_leaf=3)
    assert grouped.n_groups == 24
    assert grouped.models[0]["error"] > 0.95 * table.DS.std()
    leaky = train(table.assign(row=range(144)), group="row", folds=3, variables="Tm", min_leaf=3)
    assert leaky.models[0]["error"] < 0.5 * table.DS.std()


def test_kinds_of_outcome_own_variables_and_gaps():
    table = samples(60)
    resolution = np.array(["no crystals", "no diffraction", "12", "10", "2,9", "2.8 Å", "2.0"])
    coded = table.drop(columns="DS").assign(Resolution=resolution[table.DS.astype(int)])
    assert [row["observed"] for row in train(coded, folds=3).samples] == table.DS.tolist()

    own = table.drop(columns="DS").assign(
        pI=table.Tm / 7, Crystals=np.where(table.Tm > 55, "Y", "n")
    )
    own.loc[:5, "R30"], own.loc[6, "Crystals"] = None, None
    fit = train(own, variables="pI,R30", folds=3)
    assert (fit.count, fit.model["scale"]) == (59, "success")
    assert [row["score"] for row in predict({"pI": [5, 10]}, model=fit).samples] == [0, 1]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.drop(columns="DS"), {}, "no outcomes"),
        (lambda t: t.assign(DS=2), {}, "the same outcome"),
        (lambda t: t.assign(DS=t.DS * 10), {}, "neither a score"),
        (lambda t: t.head(8), {}, "Training takes 10"),
        (lambda t: t.assign(target="T"), {}, "at least 3"),
        (lambda t: t.assign(target=t.target.mask(t.index == 3)), {}, "row 5 has no target"),
        (lambda t: t, {"variables": "MW,DS"}, "both the outcome and a variable"),
        (lambda t: t, {"group": "lab"}, "no column 'lab'"),
    ],
)
def test_refusals(change, options, cause):
    with pytest.raises(InputError, match=cause):
        train(change(samples(40)), **options)


def test_real_labels_with_the_centre_as_the_group(reference):
    folder = Path(reference("data/assays/xtal-cf"))
    sequences, labels = folder / "trainval_sequence.fasta", folder / "trainval_label.txt"
    fit = train(sequences, labels=labels, group_pattern="[^_]+$", folds=4)
    assert (fit.count, sum(row["observed"] for row in fit.samples)) == (1794, 1301)
    assert len({(row["group"], row["fold"]) for row in fit.samples}) == fit.n_groups == 18
    assert np.mean([r["observed"] for r in fit.samples if r["group"] == "JCSG"]) > 0.95
    # Centres differ so much in their success that the mean of the others ranks them backwards.
    assert fit.models[-1]["roc_area"] < 0.3
    assert fit.models[-1]["roc_area_within_folds"] == 0.5
