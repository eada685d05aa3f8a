"""The direct fit of a reaction to the scans of a concentration series."""

import json
from pathlib import Path

import pytest

import jaxsed
from jaxsed import InputError, sv

LOADINGS = (3, 10, 30)
STORED = Path(__file__).parent / "data" / "format-1" / "sv-fit.h5"


def test_the_papers_heterodimer_from_its_files(run, tmp_path):
    """Its Fig. 7, with fewer samples and readings, and a pipetting error."""
    system = {"reacting_s": (2.5, 3.5, 5), "mass_kda": (25, 40), "kd_um": 3, "noise": 0.01}
    cell = {"optics": "interference", "meniscus": 6.2, "scans": 16, "radial_step": 0.004}
    lines = ["A (nM);B (nM);scans"]
    for k, c in enumerate(LOADINGS):
        loading = c * (1.06 if k == 1 else 1), c
        scans = sv.simulate(**system, **cell, loading_um=loading, ti_noise=0.02, seed=k)
        jaxsed.save(scans, tmp_path / "in" / f"cell {k}")
        lines.append(f"{1000 * c};{1000 * c};cell {k}")
    (tmp_path / "in" / "series.csv").write_text("\n".join(lines))
    status, output, _ = run("sv", "reaction", "in/series.csv", "--json")
    found = json.loads(output)
    assert status == 0 and found["warnings"] == []
    assert found["kd_um"] == pytest.approx(3, rel=0.1)
    for name, truth in {"kd_um": 3, "s_ab": 5, "s_a": 2.5, "mass_b_kda": 40}.items():
        assert 0.7 * truth < found[f"{name}_ci_low"] < truth < found[f"{name}_ci_high"]
    ratios = [row["a_um_fit"] / row["b_um_fit"] for row in found["samples"]]
    assert ratios[1] / ratios[2] == pytest.approx(1.06, abs=0.02)
    assert jaxsed.load(found["output"]).parameters.value[0] == pytest.approx(found["kd_um"])


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ({"c": [1, 2], "sw": [4, 5]}, {}, "names no scans"),
        ({"c": [1], "scans": ["nowhere"]}, {}, "Sample 0"),
        ({"c": [1], "scans": ["nowhere"], "cell": ["left"]}, {}, "give the cell"),
        ({"c": [1, 2], "result": [STORED, STORED]}, {}, "same scans"),
        ({"c": [1], "result": [STORED]}, {"mass_kda": (20, 30)}, "one number"),
        ({"A": [1, 0], "B": [0, 1], "scans": ["a", "b"]}, {}, "nothing reacts"),
        ({"c": [1] * 33, "scans": ["a"] * 33}, {}, "at most 32"),
        ({"c": [1], "scans": ["a"]}, {"loading_error": 5}, "fraction"),
    ],
)
def test_bad_input(series, options, message):
    with pytest.raises(InputError, match=message):
        sv.reaction(series, **options)
