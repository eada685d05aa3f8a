"""Which instrument lays out its export in which shape. The first layout that fits is taken."""

from typing import NamedTuple

from jaxsed.io.exports.records import Records
from jaxsed.io.exports.shapes import Bare, Columns, Pick, Turned
from jaxsed.io.exports.stacks import Long, Rows, Serial


class Layout(NamedTuple):
    name: str
    assay: str
    shape: Columns | Bare | Turned | Long | Rows | Serial | Records
    #: what the lines with words have to hold, with a tab between cells
    marker: str = ""
    #: of the positions, if their title does not say
    x_unit: str = ""
    #: whether nothing but its numbers says which assay it is
    unlabelled: bool = False


#: Sheets of these names hold no raw curves.
SKIPPED_SHEETS = r"deriv|d\(?rfu|dt$|melt peak|^overview$|run information|refolding|cooling"

_UNIT = r"\W*(\b(in|deg\w*)\b\W*)*"
_TEMPERATURE = (
    rf"^#?\s*((block|sample|well|actual)\W)?(temp(eratur[ea]?)?|t(?![a-z\d]))_?{_UNIT}"
    r"(\w?[ckf]|celsius|kelvin)?\W*(\.\d+)?$|^\W+c\W*$|^celsius$"
)
_ELUTION = (
    r"^#?\s*((elution|retention|ret|r|run)?[\W_]*(vol(ume)?|time)|v\b|ve\b|minutes|ml\b|min\b)"
    rf"_?{_UNIT}(\w?l|min\w*|s|sec\w*|cv)?\W*(\.\d+)?$"
)
_DELAY = (
    r"^#?\s*((correlation|delay|lag)[\W_]*)*(times?|delays?|lags?|tau|\u03c4|t)"
    r"(\W.{0,20}|_.{1,3})?$"
)
_NO_SIGNAL = r"deriv|d\w*\W*/\s*dt|^(time|cycles?|steps?|readings?|index|#)(\W.*)?$"
_NO_DETECTOR = (
    r"(?<![a-z])(cond(uctivity)?|pressure|temp(erature)?|ph|flow|log(book)?|inject(ion)?s?)"
    r"(?![a-z])[^_:]*$|^volume"
)
_NAME = (r"^well (position|location)$", r"^(well|capillary|position)$", r"^(sample|name|id)\b")
_SAMPLE = (r"^sample([ _]?(name|id))?$",)
_CHANNEL = (r"^(channel|filter|wavelength|dye|reporter|target( name)?)$",)
_VALUE = (r"^(raw )?(fluor|rfu)", r"^(signal|intensity|value|ratio|abs|mau|uv)", r"^normali[sz]ed")
_BRACKETS = r"[(\[]([^()\[\]]+)[)\]]$"

_MELTS = Columns(_TEMPERATURE, channel=Pick("sheet"), skip=_NO_SIGNAL)
_ELUTIONS = Columns(_ELUTION, unit=Pick(0, _BRACKETS), skip=_NO_DETECTOR)
_CORRELOGRAMS = Columns(_DELAY, skip=r"\b(fit|residual|err|sd|std)")

LAYOUTS = (
    Layout(
        "NanoTemper workbook",
        "dsf",
        _MELTS._replace(name=Pick(-2), sample=Pick(-1)),
        r"^capillary\b.*\nsample id",
    ),
    Layout(
        "NanoTemper table",
        "dsf",
        Columns(
            r"^temperature for cap",
            name=Pick(0, r"for (cap\.? ?\d+)"),
            channel=Pick(0, r"(.+?) for cap"),
            skip=r"deriv|refolding|^time",
        ),
    ),
    Layout(
        "LightCycler",
        "dsf",
        Columns(r"^x$", name=Pick(0, r"^(\w+):"), sample=Pick(0, r": *(?!sample \d+$)(\S.*)")),
        r"^x\t[a-z]+\d+:",
    ),
    Layout(
        "Rotor-Gene",
        "dsf",
        Columns(r"^id$", sample=Pick(1), channel=Pick("heading", r"^channel (.+)")),
        r"^channel .*melt",
    ),
    Layout(
        "Mx3005P",
        "dsf",
        Columns(
            r"^segment +\d+ +plateau",
            name=Pick("heading", r"well +(\w+)$"),
            untitled=(-1, slice(-2, -1)),
        ),
    ),
    Layout("StepOne", "dsf", Rows(r"melt region temperature data", r"melt region normalized")),
    Layout("ABI SDS", "dsf", Rows(r"^temperatures \(reading", r"^raw data \(reading")),
    Layout(
        "ALV",
        "dls",
        Columns(r"^correlation$", untitled=(0, slice(1, None))),
        r"^alv|^wavelength \[nm\]",
        "ms",
    ),
    Layout("DLS records", "dls", Records()),
    Layout(
        "LabSolutions",
        "sec",
        Columns(
            r"^r\.time \(min\)",
            name=Pick("heading", r"^\[(?:\w+ (?:multi )?chromatogram\((?=.*\)\]))?(.*?)\)?\]$"),
            channel=Pick("heading", r"^(?:ex\. )?wavelength\(nm\)\t(.+)"),
            unit=Pick("heading", r"^intensity units\t(.+)"),
            scale=Pick("heading", r"^intensity multiplier\t(.+)"),
            skip="status",
        ),
    ),
    Layout(
        "EZStart",
        "sec",
        Serial("^total data points", "^sampling rate", "^y axis multiplier", "^y axis title"),
    ),
    Layout(
        "Waters",
        "sec",
        Bare(Columns("", name=Pick("heading", r"\t([^\t]*(?:ch[a-d\d]\b|\d ?nm)[^\t]*)"))),
        r"^samplename\b",
        "min",
    ),
    Layout(
        "UNICORN",
        "sec",
        Columns(r"^(ml|min|cv)$", name=Pick(-1), unit=Pick(0), skip=_NO_DETECTOR + "|basem"),
        r"\n(ml|min|cv)\t[^\t]*(\t(ml|min|cv)\b|au$)",
    ),
    Layout(
        "Bio-Rad NGC",
        "sec",
        Columns(
            r"._(volume|time)$",
            name=Pick(0, r"(.+)_"),
            unit=Pick(0, r"_([^_]+)$"),
            skip=_NO_DETECTOR,
        ),
        r"_(volume|time)\t.*_m?au\b",
    ),
    Layout(
        "Bio-Rad QuadTec",
        "sec",
        Columns(
            r"^time$",
            channel=Pick("legend", r"\((\d+)[.,\d]* nm"),
            unit=Pick("legend", r"\t([^\t]+)$"),
            skip=_NO_DETECTOR,
        ),
        r"^points/second",
        "s",
    ),
    Layout("long table", "dsf", Long(_TEMPERATURE, _VALUE, _NAME, _SAMPLE, _CHANNEL)),
    Layout("wide table", "dsf", _MELTS),
    Layout("wide table", "dls", _CORRELOGRAMS),
    Layout("long table", "sec", Long(_ELUTION, _VALUE, _NAME, channel=_CHANNEL)),
    Layout("wide table", "sec", _ELUTIONS),
    Layout("table of rows", "dsf", Turned(_MELTS)),
    Layout("plain table", "dls", Bare(_CORRELOGRAMS)),
    Layout("plain table", "dsf", Bare(_MELTS), r"\b[a-p]\d\d?\t[a-p]\d\d?\b|fluor|\brfu"),
    Layout("plain table", "sec", Bare(_ELUTIONS), r"\bm?au\b|absorbance|\ba2[168]\d\b|\buv\b"),
    Layout("plain table", "dls", Bare(_CORRELOGRAMS), unlabelled=True),
    Layout("plain table", "dsf", Bare(_MELTS), unlabelled=True),
    Layout("plain table", "sec", Bare(_ELUTIONS), unlabelled=True),
)
