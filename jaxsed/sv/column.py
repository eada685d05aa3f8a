"""Where the solution column lies, judged from the look of the scans before any fit.

The column is where the profiles change their slope from scan to scan, which neither kind of
systematic noise does. Its ends usually show as sharp artefacts too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.points import Points, running_median, scatter

_STEP = 0.002  # cm, of the grid on which the scans are looked at
_USUAL_BOTTOM = 7.2
_LINEAR_OD = 1.8
_STEEPEST_FRINGES_PER_CM = 75.0


class Column(NamedTuple):
    meniscus: float
    bottom: float
    #: whether each end shows in the scans; if not, its radius is only somewhere to start
    meniscus_seen: bool
    bottom_seen: bool
    #: radii that are safely inside the solution
    inner: tuple[float, float]
    #: where the data end, or material piles up beyond what the optics can follow
    last_usable: float


def _cells(width_cm: float) -> int:
    return 2 * round(width_cm / _STEP / 2) + 1


def _picture(points: Points) -> tuple[NDArray, NDArray]:
    """Some of the scans on one grid. It serves to look at them, never to fit."""
    few = points.of_scans(points.spread(32))
    cuts = np.flatnonzero(np.diff(few.scan)) + 1
    rows = list(zip(np.split(few.radius, cuts), np.split(few.signal, cuts), strict=True))
    first, last = np.median([own[0] for own, _ in rows]), np.median([own[-1] for own, _ in rows])
    radii = np.linspace(first, last, max(round((last - first) / _STEP), 2) + 1)
    picture = np.array([np.interp(radii, *row) for row in rows])
    whole = [own[0] < first + 0.05 and own[-1] > last - 0.05 for own, _ in rows]
    return radii, picture[whole] if sum(whole) > 2 else picture


def _shifted(values: NDArray, cells: int) -> NDArray:
    return values[..., np.clip(np.arange(values.shape[-1]) + cells, 0, values.shape[-1] - 1)]


def _onset(changes: NDArray) -> int:
    """Where the first long stretch of changing slope begins. It errs outward, into the solution."""
    reach, stretch = _cells(0.02), _cells(0.08)
    if changes.shape[1] < 2 * reach + 2 * stretch:
        return 0
    groups = np.array_split(running_median(changes, 3), min(len(changes), 8))
    sums = np.cumsum([group.mean(axis=0) for group in groups], axis=-1)
    slopes = _shifted(sums, reach) - 2 * sums + _shifted(sums, -reach)
    activity = np.std(slopes, axis=0)[reach:-reach]
    lasting = np.lib.stride_tricks.sliding_window_view(activity, stretch).min(axis=-1)
    busy = lasting[: max(len(lasting) - _cells(0.2), len(lasting) // 2)].max()
    quiet = max(lasting.min(), busy / 50)
    start = int(np.argmax(lasting >= np.sqrt(quiet * busy)))
    return start and start + 2 * reach + 3


def _meniscus(picture: NDArray, upright: bool) -> tuple[int, int, bool]:
    """The meniscus, the onset of activity, and whether the meniscus shows as an artefact."""
    changes = picture - picture.mean(axis=0)
    onset = _onset(changes)
    spikes = np.median(picture - running_median(picture, _cells(0.04)), axis=0)
    noise = max(scatter(np.diff(spikes)), scatter(np.diff(changes)) / np.sqrt(len(changes)), 1e-12)
    # The sample's meniscus absorbs; the reference's, further in, points the other way.
    height = (spikes if upright else np.abs(spikes))[: onset + _cells(0.03)]
    strong = np.flatnonzero(height > max(12 * noise, 0.3 * height.max()))
    if not len(strong):
        return onset, onset, False
    last = strong[strong > strong[-1] - _cells(0.015)]
    return int(last[np.argmax(height[last])]), max(onset, int(last[-1])), True


def _bend(picture: NDArray) -> NDArray:
    changes = picture - picture.mean(axis=0)
    return np.median(np.abs(_shifted(changes, 2) + _shifted(changes, -2) - 2 * changes), axis=0)


def _bottom(radii: NDArray, picture: NDArray) -> int | None:
    """Where, near the end, most scans first bend far more sharply than any boundary does."""
    # Well short of the usual bottom, a narrow feature is a scratch.
    broad = _bend(running_median(picture, _cells(0.03)))
    bend = _bend(picture)
    start = max(len(bend) - _cells(0.25), len(bend) * 2 // 3)
    usual = np.median(bend[start // 2 :])
    bend = np.where(radii < _USUAL_BOTTOM - 0.1, broad, bend)
    outer = bend[start:]
    if not outer.max() > 8 * usual:
        return None
    first = start + int(np.argmax(outer > max(8 * usual, 0.2 * outer.max())))
    return first + int(np.argmax(bend[first : first + _cells(0.025)]))


def _overloaded(picture: NDArray, signal_type: str, start: int) -> int | None:
    """Where pile-up takes absorbance out of its linear range, or makes fringes too steep."""
    smooth = running_median(picture[:, start:], _cells(0.02))
    if signal_type == "absorbance":
        beyond = smooth.max(axis=0) > max(_LINEAR_OD, 1.3 * np.median(smooth[0]))
    elif signal_type == "interference":
        slopes = (_shifted(smooth, 2) - _shifted(smooth, -2)) / (4 * _STEP)
        beyond = np.quantile(slopes, 0.75, axis=0) > _STEEPEST_FRINGES_PER_CM
    else:
        return None
    return start + int(np.argmax(beyond)) if beyond.any() else None


def find_column(points: Points, signal_type: str) -> Column:
    radii, picture = _picture(points)
    found = _bottom(radii, picture)
    solution = picture[:, : found and max(found - 5, 2)]
    meniscus, onset, meniscus_seen = _meniscus(solution, signal_type.endswith("absorbance"))
    end = float(radii[-1 if found is None else found])
    bottom = max(end, _USUAL_BOTTOM) if found is None else end + 0.005
    safe_bottom = _USUAL_BOTTOM if found is None and radii[onset] < 7 else bottom
    sixth = float(end - radii[onset]) / 6
    overloaded = _overloaded(picture, signal_type, (onset + solution.shape[1]) // 2)
    last = min(end - min(0.02, sixth), float(radii[-1 if overloaded is None else overloaded]))
    return Column(
        meniscus=float(radii[meniscus]) - (0.0 if meniscus_seen else 0.01),
        bottom=bottom,
        meniscus_seen=meniscus_seen,
        bottom_seen=found is not None,
        inner=(float(radii[onset]) + min(0.02, sixth), min(last, safe_bottom - min(0.07, sixth))),
        last_usable=last,
    )
