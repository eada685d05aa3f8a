"""Every kind of result in a notebook: its tables, its summary and its plots on given axes."""

import dataclasses
from pathlib import Path

import matplotlib
import pytest
from matplotlib.figure import Figure

import jaxsed

FOLDER = Path(__file__).parent / "data" / "format-1"


@pytest.fixture(scope="module")
def fit():
    return jaxsed.load(FOLDER / "sv-fit.h5")


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.h5")), ids=lambda file: file.stem)
def test_every_kind_shows_itself(file):
    result = jaxsed.load(file)
    assert "<dd>" in result._repr_html_() and "object at" not in repr(result)
    for name in result.files():
        if name.endswith(".csv"):
            assert len(result.frame(name).columns)
    row = Figure().subplots(1, len(result.panels), squeeze=False)[0]
    assert result.plot(row) is row
    assert all(axes.has_data() for axes in row)


def test_one_axes_gets_the_main_plot_or_the_one_named(fit):
    main, other = Figure().subplots(2)
    assert fit.plot(main) is main and fit.plot(ax=other, panel="residuals") is other
    assert "Sedimentation" in main.get_xlabel() and other.get_ylabel() == "Residual"
    assert len(main.figure.axes) == 2


def test_a_name_alone_makes_its_axes(fit):
    matplotlib.use("agg")
    axes = fit.plot("mass")
    assert axes.get_xlabel() == "Molar mass (kDa)"
    matplotlib.pyplot.close(axes.figure)


def test_the_overview_shows_without_pyplot(fit):
    assert fit.plot()._repr_png_().startswith(b"\x89PNG")


def test_mistakes_name_the_choices(fit):
    with pytest.raises(jaxsed.InputError, match="distribution, fit"):
        fit.plot(panel="nothing")
    with pytest.raises(jaxsed.InputError, match="one axes for each"):
        fit.plot(Figure().subplots(), ["fit", "mass"])
    with pytest.raises(jaxsed.InputError, match="peaks"):
        fit.frame("nothing")


def test_text_stays_text(fit):
    assert "<b>" not in dataclasses.replace(fit, label="<b>x")._repr_html_()
    outlook = jaxsed.crystal.predict({"name": ["=1+1", "b"], "MW": [25, 50]})
    assert list(outlook.frame("outlooks")["name"]) == ["=1+1", "b"]
