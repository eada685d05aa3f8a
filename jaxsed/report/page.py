"""The self-contained HTML report, and its figures as files."""

import base64
import io
import re
import warnings
from importlib import import_module
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from jaxsed.io.result import Result
from jaxsed.report.columns import numeric
from jaxsed.report.layout import Plate, Words

#: A name may hold these, and one of them makes a browser refuse the whole figure.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TEMPLATES = Environment(
    loader=PackageLoader("jaxsed.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def describe(result: Result) -> Words:
    return import_module(f"jaxsed.report.{result.report}.words").describe(result)


def _render(template: str, result: Result, **more: Any) -> str:
    found = _TEMPLATES.select_template([f"{result.report}/{template}", template])
    return found.render(result=result, words=describe(result), numeric=numeric, **more)


def summary_html(result: Result) -> str:
    """Tables, assumptions and warnings, as a fragment for notebooks."""
    return _render("notebook.html", result)


def report_files(result: Result) -> dict[str, str]:
    """report.html, and each of its figures as SVG with text that can be edited."""
    import matplotlib

    figures = {}
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "jaxsed"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        plates: list[Plate] = import_module(f"jaxsed.report.{result.report}.figures").plates(result)
        for plate in plates:
            buffer = io.StringIO()
            plate.figure.savefig(buffer, format="svg", dpi=300, metadata={"Date": None})
            figures[plate.name] = _NOT_XML.sub("?", buffer.getvalue())
    embedded = {name: base64.b64encode(svg.encode()).decode() for name, svg in figures.items()}
    page = _render("report.html", result, plates=plates, figures=embedded)
    return {f"{name}.svg": svg for name, svg in figures.items()} | {"report.html": page}
