"""The self-contained HTML report, and its figures as files."""

import base64
import io
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from jaxsed.report import words
from jaxsed.sv.result import VelocityResult

_TEMPLATES = Environment(
    loader=PackageLoader("jaxsed.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(template: str, result: VelocityResult, **more: Any) -> str:
    return _TEMPLATES.get_template(template).render(result=result, words=words, **more)


def summary_html(result: VelocityResult) -> str:
    """Peaks, assumptions and warnings, as a fragment for notebooks."""
    return _render("summary.html", result)


def report_files(result: VelocityResult) -> dict[str, str]:
    """report.html, and each of its figures as SVG with text that can be edited."""
    import matplotlib

    from jaxsed.report.velocity import report_figures

    figures = {}
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "jaxsed"}):
        for name, figure in report_figures(result).items():
            buffer = io.StringIO()
            figure.savefig(buffer, format="svg", dpi=300, metadata={"Date": None})
            figures[name] = buffer.getvalue()
    embedded = {name: base64.b64encode(svg.encode()).decode() for name, svg in figures.items()}
    files = {f"{name}.svg": svg for name, svg in figures.items()}
    return files | {"report.html": _render("report.html", result, figures=embedded)}
