"""Reports can be read: nothing overlaps, numbers look like numbers, and the answer comes first."""

import dataclasses
from importlib import import_module
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import jaxsed
from jaxsed.report import columns, page, phrases, style

FOLDER = Path(__file__).parent / "data" / "format-1"


def saved(kind):
    return jaxsed.load(FOLDER / f"{kind}.h5")


def shown_ticks(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
    return [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]


@pytest.mark.parametrize("low", [3e-9, 0.56, 620, 7e7])
@pytest.mark.parametrize("ratio", [1.1, 1.8, 9, 11, 250, 1e5])
def test_a_logarithmic_axis_has_a_few_distinct_numbers_that_do_not_touch(low, ratio):
    axes = Figure(figsize=(7, 3)).subplots()
    axes.set(xscale="log", xlim=(low, low * ratio))
    style.plain(axes)
    axes.figure.draw_without_rendering()
    labels = shown_ticks(axes.xaxis)
    assert len({label.get_text() for label in labels}) == len(labels) >= 2
    assert not any(
        a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels)
    )


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.h5")), ids=lambda file: file.stem)
def test_every_report_starts_its_figures_with_a_heading_and_shares_the_ticks(file):
    result = jaxsed.load(file)
    plates = import_module(f"jaxsed.report.{result.report}.figures").plates(result)
    assert plates[0].heading
    for axes in (axes for plate in plates for axes in plate.figure.axes):
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                assert isinstance(axis.get_major_locator(), style._RoundNumbers)


@pytest.mark.parametrize("centres", [(4, 4.2), (4, 4.2, 4.4, 4.6, 4.8), (0.2, 0.5, 9.6, 9.9)])
@pytest.mark.parametrize("width", [4.5, 7])
def test_the_labels_of_close_peaks_stay_apart_and_inside(centres, width):
    fit, s = saved("sv-fit"), np.linspace(0, 10, 400)
    c = sum(np.exp(-(((s - each) / 0.04) ** 2)) for each in centres)
    rows = [
        fit.peak_rows[0]
        | {"s": at, "s_low": at - 0.1, "s_high": at + 0.1, "fraction": 1 / len(centres)}
        for at in centres
    ]
    axes = Figure(figsize=(width, 3.8)).subplots()
    dataclasses.replace(fit, s=s, c=c, peak_rows=rows, prior=[]).plot(axes)
    axes.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in axes.texts]  # without their lines
    assert len(boxes) == len(centres)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for box in boxes)


def test_a_sort_with_one_state_shows_why_and_no_coordinate():
    result = saved("xfel-sort")
    assert result.panels == ["fits", "frames"]
    assert dataclasses.replace(result, fits=result.fits[:1]).panels == ["frames"]
    spread = dataclasses.replace(result, coordinates=result.photons[:, None] * 1.0)
    assert spread.panels == ["coordinates", "frames"]


def test_positive_rates_get_no_negative_decades():
    assert saved("pre-predict").plot(Figure().subplots(), "rates").get_ylim()[0] > -1


def test_the_facts_come_before_the_figures():
    html = page.report_files(saved("se-fit"))["report.html"]
    assert html.index("<dt>Weight average") < html.index("<h2>Peaks") < html.index("<img")


def test_rounding_leaves_no_stray_sign_or_point():
    assert [phrases.number(x, 3) for x in (99.99, 99.9, -0.0)] == ["100", "99.9", "0.00"]
    table = columns.shown([{"x": -1e-9}, {"x": -0.5}], x=("X", ".3f"))
    assert table == [["X"], ["0.000"], ["-0.500"]]


def test_words_are_set_left_and_numbers_right(run):
    lines = [["Name", "Value"], ["A1", "-3.5"], ["buffer", "-"], ["7", "12 (11 to 13)"]]
    assert columns.numeric(lines) == [False, True]
    assert columns.numeric([["Flags"], [""], ["-"], ["saturated"]]) == [False]
    assert "\nScale   " in run("info", FOLDER / "saxs-fit.h5")[1]


def test_a_long_table_gives_its_length_and_is_folded_unless_it_is_the_first():
    result = saved("assay-dls")
    html = page.summary_html(dataclasses.replace(result, samples=result.samples * 20))
    assert "<h2>Samples (20 rows)</h2>" in html and "<summary>Peaks (20 rows)</summary>" in html
    assert "rows)" not in page.summary_html(result)


def test_a_few_melts_are_named():
    axes = saved("assay-dsf").plot(Figure().subplots())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["A1", "A2"]
