"""Tells velocity scans from equilibrium scans. What could be either passes as both."""

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.auc.columns import Picture, Stretch, find_columns
from jaxsed.io.grouping import EARLIEST_EQUILIBRIUM_S, SpeedSeries, by_speed
from jaxsed.io.scans import Scan, Scans

#: Equilibrium is run in shorter columns than this, because a longer one takes days.
_LONG_CM, _DAYS_S = 0.6, 60 * 3600
_PARTS = 12
#: A difference counts from so many times its noise.
_CLEAR = 8.0


def _samples(scans: list[Scan]) -> Picture:
    """The first scan, the last, and three that are evenly spaced in time between them."""
    seconds = np.array([scan.seconds for scan in scans])
    wanted = np.linspace(seconds[0], seconds[-1], 5)[:-1]
    earlier = [scans[index] for index in np.abs(seconds - wanted[:, None]).argmin(axis=1)]
    return Picture([*earlier, scans[-1]])


def _has_boundary(picture: Picture, column: Stretch) -> bool:
    """Whether the last scan rises to a plateau, where a Boltzmann profile only gets steeper."""
    levels, noise = picture.levels(column.start, column.end, _PARTS)
    steps = np.nan_to_num(np.diff(levels[-1]))
    steepest = int(np.argmax(steps[:-2]))
    return bool(
        steps[steepest] > max(_CLEAR * noise[-1], 0.1 * np.abs(steps).sum())
        and np.sort(np.abs(steps[steepest:]))[1] < 0.4 * steps[steepest]
    )


def _moving_cm(picture: Picture, column: Stretch) -> float:
    """The length over which the scans differ in slope."""
    levels, noise = picture.levels(column.start, column.end, _PARTS)
    changes = np.fmax.reduce(np.abs(np.diff(levels - levels[-1])), axis=0, initial=0.0)
    moving = np.flatnonzero(changes > max(_CLEAR * np.median(noise), 0.03 * changes.max()))
    return float(np.ptp(moving) + 2) * column.length / _PARTS if len(moving) else 0.0


def require_equilibrium(scans: Scans) -> None:
    """Refuse the scans of a velocity run. They are those of one wavelength."""
    last_s = float(scans.seconds.max())
    if last_s > _DAYS_S:
        return
    speeds = by_speed(scans)
    picture = _samples(max(speeds[::-1], key=len))
    columns = find_columns(picture) or [picture.whole]
    column = max(columns, key=lambda column: column.length)
    moving = _moving_cm(picture, column)
    early = last_s < EARLIEST_EQUILIBRIUM_S / 2
    if moving > _LONG_CM or (early and moving > _LONG_CM / 2):
        seen = f"the signal moves through {moving:.1f} cm of the cell in {last_s / 3600:.2g} h"
    elif (column.length > _LONG_CM or early) and _has_boundary(picture, column):
        seen = "the last scan shows a boundary and a plateau"
    else:
        return
    raise InputError(
        f"These are sedimentation velocity scans, not equilibrium scans: {seen}. "
        "Use jaxsed sv fit instead."
    )


def _is_settled(picture: Picture, column: Stretch) -> bool:
    """Whether a gradient stands from the first scan on, and still over the run's second half."""
    levels, noise = picture.levels(column.start, column.end, 5)
    rise, changes = np.ptp(levels[-1]), np.ptp(levels - levels[-1], axis=1)
    return bool(
        rise > _CLEAR * noise[-1]
        and changes[0] < 0.5 * rise
        and changes[2] < max(0.15 * rise, _CLEAR * noise[-1])
        and not _has_boundary(picture, column)
    )


def require_velocity(scans: Scans) -> None:
    """Refuse the scans of an equilibrium run."""
    if isinstance(scans, SpeedSeries) and (len(scans.parts) > 1 or len(by_speed(scans)) > 1):
        seen = "they are of several speeds or wavelengths"
    elif len(scans) and scans[-1].seconds > EARLIEST_EQUILIBRIUM_S:
        picture = _samples(list(scans))
        columns = find_columns(Picture([scans[-1]]))
        if len(columns) == 3:
            seen = "the cell has six channels"
        elif scans[0].seconds > EARLIEST_EQUILIBRIUM_S / 4 and any(
            (column.length < _LONG_CM or scans[0].seconds > _DAYS_S)
            and column.length > _LONG_CM / 4
            and _is_settled(picture, column)
            for column in columns
        ):
            seen = f"they show a standing gradient after {scans[-1].seconds / 3600:.0f} h"
        else:
            return
    else:
        return
    raise InputError(
        f"These are sedimentation equilibrium scans, not velocity scans: {seen}. "
        "Use jaxsed se fit instead."
    )
