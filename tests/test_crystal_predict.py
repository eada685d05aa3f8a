import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxsed
from jaxsed import InputError
from jaxsed.crystal import predict

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
#: A value on each side of each cut; one of them is the cut itself.
SIDES = {
    "mw": (36299, 36300),
    "r30": (0.1, 0.105),
    "yld_s": (4, 5),
    "sec_r1": (0.2, 0.215),
    "dis_max": (18, 19),
    "dls_mr": (1.88, 1.9),
}


def prose(mw, r30, yld_s, sec_r1, dis_max, dls_mr):
    """Section 3.3 of the paper."""
    if mw < 36300:
        return "good" if r30 < 0.105 else "poor"
    if yld_s == 5:
        return "moderate"
    better = sec_r1 < 0.215 or (dis_max < 19 and dls_mr > 1.88)
    return "poor, slightly better" if better else "poor"


def test_every_pattern_of_known_and_missing_values():
    cases = list(itertools.product(*([*pair, None] for pair in SIDES.values())))
    found = predict([{"name": "s"} | dict(zip(SIDES, case, strict=True)) for case in cases])
    for case, row in zip(cases, found.samples, strict=True):
        choices = [pair if v is None else [v] for v, pair in zip(case, SIDES.values(), strict=True)]
        grid = np.reshape(
            [prose(*each) for each in itertools.product(*choices)], [*map(len, choices)]
        )
        assert set(row["possible_outlooks"]) == set(grid.flat)
        assert row["outlook"] == (grid.flat[0] if len(set(grid.flat)) == 1 else "undetermined")
        matter = {key for axis, key in enumerate(SIDES) if (grid != grid.take([0], axis)).any()}
        assert set(row["needed"]) == matter
        assert row["score"] is None
    assert "not validated" in found.warnings[-1]


def test_path_margins_and_advice():
    poor, open_ = predict({"MW": [35000, 20000], "R30": [0.4, None]}).samples
    assert poor["path"] == ["MW < 36.3 kDa", "R30 >= 0.105"]
    mass, ratio = (cut for cut in poor["cuts"] if cut["on_path"])
    assert (mass["margin"], mass["margin_sd"], mass["near"]) == (-1300, -1300 / 16000, True)
    assert (ratio["near"], ratio["outlooks_across"]) == (False, ["good"])
    assert "truncations" in poor["advice"]
    assert open_["path"][-1] == "R30 is missing" and "DSF" in open_["advice"]


def test_sequences_and_overrides(tmp_path):
    (tmp_path / "all.fasta").write_text(f">one\n{UBIQUITIN}\n>five\n{UBIQUITIN * 5}\n")
    (tmp_path / "sheet.csv").write_text(
        "name,sequence,Dis_max,DLS_MW,DLS_P,DLS_I\n"
        f"five,all.fasta,,86,31,100\ntyped,{UBIQUITIN * 5},40,,,\n"
    )
    filed, typed = predict(tmp_path / "sheet.csv").samples
    assert filed["values"]["mw"] == typed["values"]["mw"] == pytest.approx(5 * 8546.8 + 18, abs=1)
    assert filed["values"]["dls_mr"] == pytest.approx(86 / 42.752, rel=1e-4)
    assert filed["values"]["dls_sc"] == 3
    assert (filed["origins"]["dis_max"], typed["origins"]["dis_max"]) == ("sequence", "sheet")
    assert typed["values"]["dis_max"] == 40
    assert [row["name"] for row in predict(tmp_path / "all.fasta").samples] == ["one", "five"]


@pytest.fixture
def plate(tmp_path):
    """Two clean wells, one that starts high, and one that only falls."""
    celsius = np.arange(20, 90, 0.2)
    melt = 1 / (1 + np.exp((55 - celsius) / 2))
    wells = melt, 2 * melt, melt + 0.4 * np.exp((20 - celsius) / 12), np.exp(-celsius / 30)
    table = np.column_stack([celsius, *wells])
    file = tmp_path / "plate.csv"
    np.savetxt(file, table, "%.6f", ",", header="Temperature,A1,A2,B1,C1", comments="")
    return file


def test_melting_curves(plate):
    wells = ["A1; A2", "B1", "C1"]
    found = predict({"MW": [20, 20, 20], "DSF file": [str(plate)] * 3, "wells": wells}).samples
    assert [row["outlook"] for row in found] == ["good", "poor", "poor"]
    assert found[0]["values"]["tm"] == pytest.approx(55, abs=0.1)
    assert [found[2]["values"][key] for key in ("tm", "tw", "r30", "rmt")] == [0, 0, 2, 1]
    assert predict({"name": "B1", "MW": 20, "DSF": str(plate)}).samples[0]["outlook"] == "poor"
    with pytest.raises(InputError, match="DSF wells"):
        predict({"MW": 20, "DSF file": str(plate)})
    with pytest.raises(InputError, match="row 2, SEC file"):
        predict({"MW": 50, "SEC file": str(plate)})
    with pytest.raises(InputError, match="export of melting curves"):
        predict(plate)
    with pytest.raises(InputError, match="is not a file"):
        predict({"MW": 50, "SEC file": "absent.csv"})


def test_real_exports(reference, tmp_path):
    trace = reference("data/assays/sec-chromaplot/240514_MTSL_T204A_superdex200_10_300.txt")
    datalog = reference("data/assays/dls-dynapro/0830_as_1_Datalog.csv")
    (tmp_path / "runs").mkdir()
    shutil.copy(trace, tmp_path / "runs" / "sec.txt")
    alone, well = jaxsed.assays.sec(trace), jaxsed.assays.dls(datalog).samples[2]
    narrow = min(alone.windows, key=lambda window: window["sec_r1"])
    (tmp_path / "sheet.csv").write_text(
        "name,MW,Yld_S,Dis_max,SEC file,SEC window,DLS file,DLS sample\n"
        f"open,50,3,30,runs\\sec.txt,,{datalog},{well['name']}\n"
        f"narrow,50,3,30,runs/sec.txt,{narrow['low']}-{narrow['high']},,\n"
    )
    open_, fixed = predict(tmp_path / "sheet.csv").samples
    assert alone.straddles_cut
    assert open_["possible_outlooks"] == ["poor, slightly better", "poor"]
    assert open_["needed"] == ["sec_r1"] and "window" in open_["advice"]
    assert open_["values"]["sec_r1"] == alone.sec_r1
    assert open_["values"]["dls_mr"] == pytest.approx(well["dls_mw"] / 50)
    assert fixed["outlook"] == "poor, slightly better"


def test_command(run):
    Path("sheet.csv").write_text("Name;MW (kDa);R30;pI\n=1+$x^$<i>;25,1;0,05;6\nb;50;;7\n")
    status, out, _ = run("crystal", "predict", "sheet.csv", "--json", "-o", "out")
    found = json.loads(out)
    assert status == 0
    assert [row["outlook"] for row in found["samples"]] == ["good", "undetermined"]
    assert "Columns not used: pI." in found["warnings"]
    assert jaxsed.load("out").samples == found["samples"]
    assert Path("out/outlooks.csv").read_text().splitlines()[1].startswith("'=1+")
    assert "<i>" not in Path("out/report.html").read_text("utf-8")

    Path("other.csv").write_text("name,Tm\na,50\n")
    assert "none of the tree's variables" in run("crystal", "predict", "other.csv")[2]


@pytest.mark.parametrize(
    "text",
    [
        "MW,R30",
        "[1]",
        "[" * 100_000,
        '{"format": "jaxsed tree", "version": 2}',
        '{"format": "jaxsed tree", "version": 1, "root": {"variable": "mw", "cut": NaN}}',
        '{"format": "jaxsed tree", "version": 1, "root": {"variable": "mw", "cut": "3"}}',
    ],
    ids=range(6),
)
def test_a_file_that_is_no_tree(tmp_path, text):
    (tmp_path / "tree.json").write_text(text)
    with pytest.raises(InputError, match="not a saved tree"):
        predict({"MW": 30}, model=tmp_path)
