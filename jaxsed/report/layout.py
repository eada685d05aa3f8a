"""The parts that each kind of result supplies to the terminal and to its HTML report."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: By name, what draws each plot of a result on given axes. The main one comes first.
type Panels = Mapping[str, Callable[["Axes"], object]]
#: The same, each after its caption.
type Captioned = dict[str, tuple[str, Callable[["Axes"], object]]]


class Words(NamedTuple):
    title: str
    #: by heading: a line of column titles, then the rows
    tables: dict[str, list[list[str]]]
    #: sentences to read with the tables
    notes: list[str]
    facts: dict[str, str]


class Plate(NamedTuple):
    name: str  # of its SVG file
    heading: str  # that starts a new section; "" continues the last one
    caption: str
    figure: "Figure"
