"""Small-angle X-ray scattering: a structure's profile, and its fit to a measured curve."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.ensemble.saxs.fitting import fit
    from jaxsed.ensemble.saxs.profiles import profile, profiles
    from jaxsed.ensemble.saxs.result import SaxsResult
    from jaxsed.io.curves import read_curve
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["SaxsResult", "fit", "profile", "profiles", "read_curve"]
