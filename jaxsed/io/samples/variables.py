"""The 21 variables of the crystallization paper's Table 1."""

import math
from typing import NamedTuple


class Variable(NamedTuple):
    symbol: str
    unit: str  # "fraction" runs to about 1, and may be typed as a percentage
    low: float
    high: float
    source: str  # the measurement that gives it
    titles: str  # a pattern for column titles, in lower case and without blanks or punctuation


_MASS = r"(?:mw|mass|(?:mol|molecular|molar)(?:weight|wt|mass))"
_STRETCH = (
    r"(?:dismax|disordermax|(?:longest|max|maximum)dis(?:order(?:ed)?)?(?:stretch|region|run)?)"
)
_YIELD = r"(?:yld|yield)"
_GEL, _SEC, _DLS = "a soluble expression screen", "a SEC run", "a DLS measurement"
_DSF, _SEQUENCE = "a DSF melt with SYPRO Orange", "the sequence, tag included"

VARIABLES = {
    "yld_s": Variable(
        "Yld_S", "", 1, 5, _GEL,
        rf"{_YIELD}(?:s|sol|soluble|score)|(?:sol|soluble)(?:{_YIELD}|expression)|expressionscore",
    ),
    "yld_m": Variable(
        "Yld_M", "mg", 0, 1e6, "the mass purified", rf"{_YIELD}(?:m|mass|mg)|(?:total|mass){_YIELD}"
    ),
    "sds": Variable("SDS", "", 1, 5, "an SDS-PAGE gel", r"sds(?:page)?"),
    "lp_av": Variable("LP_av", "", 1, 5, "limited proteolysis", r"lp|(?:limited)?proteolysis"),
    "sec_hu": Variable("SEC_hu", "", 1, 5, "a look at the SEC trace", r"sec(?:hu|human|visual)"),
    "sec_r1": Variable("SEC_R1", "fraction", 0, 1.5, _SEC, r"(?:sec)?r1|sec(?:residual|rabs)"),
    "sec_pp": Variable("SEC_PP", "fraction", 0, 1, _SEC, r"secpp|(?:sec|pool|secpool)purity"),
    "dls_p": Variable("DLS_P", "%", 0, 500, _DLS, r"dlspd?|(?:dls)?polydispersity"),
    "dls_i": Variable("DLS_I", "%", 0, 100, _DLS, r"dlsi|dlsintensity"),
    "dls_sc": Variable("DLS_SC", "", 1, 4, _DLS, r"dlssc|dlsscore"),
    "dls_mw": Variable("DLS_MW", "kDa", 0, 1e12, _DLS, rf"dls{_MASS}|{_MASS}(?:from)?(?:dls|rh)"),
    "dls_mr": Variable(
        "DLS_MR", "", 0, 1e12, _DLS, rf"dls(?:mr|(?:{_MASS})?ratio)|{_MASS}ratio|mrdls"
    ),
    "tm": Variable("Tm", "C", 0, 150, _DSF, r"tm|tmelt|melting(?:temp|temperature|point)"),
    "tw": Variable("Tw", "C", 0, 100, _DSF, r"tw|(?:melting|transition)width"),
    "r30": Variable("R30", "fraction", 0, 2, _DSF, r"r30|i30itm"),
    "rmt": Variable("R_MT", "fraction", -1, 1, _DSF, r"rmt"),
    "mw": Variable(
        "MW", "Da", 500, 5e6, _SEQUENCE, rf"(?:monomer|protein)?{_MASS}(?:(?:of)?monomer)?"
    ),
    "hyd_av": Variable("Hyd_av", "", -4.5, 4.5, _SEQUENCE, r"hyd|gravy|hydropathy"),
    "dis_max": Variable("Dis_max", "residues", 0, 1e5, _SEQUENCE, _STRETCH),
    "dis_t": Variable(
        "Dis_-t", "residues", 0, 1e5, _SEQUENCE,
        rf"dis(?:minus|max)?t|(?:dis|{_STRETCH})(?:(?:no|without|wo|minus|excl|excluding)tag|untagged)",
    ),
    "xp": Variable("XP", "", 1, 5, "the XtalPred server", r"xp|xtalpred(?:class)?"),
}  # fmt: skip
SCORES = ("yld_s", "sds", "sec_hu", "dls_sc", "xp")
FROM_SEQUENCE = ("mw", "hyd_av", "dis_max", "dis_t", "xp")


def variable(key: str) -> Variable:
    """One of the paper's, or else a column of the user's own."""
    return VARIABLES.get(key) or Variable(key, "", -math.inf, math.inf, f"the column {key}", "")


def shown(key: str, value: float) -> str:
    """A value as people quote it, such as 36.3 kDa."""
    return f"{value / 1000:.6g} kDa" if key == "mw" else f"{value:.4g}"
