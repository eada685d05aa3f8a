"""Tells velocity scans from equilibrium scans. What could be either passes as both."""

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.auc.columns import Picture, Stretch, find_columns
from jaxsed.io.grouping import EARLIEST_EQUILIBRIUM_S, SpeedSeries, by_speed
from jaxsed.io.scans import Scan, Scans

#: Equilibrium is run in shorter columns than this, because a longer one takes days.
_LONG_CM, _DAYS_S = 0.6, 60 * 3600
_LONGEST_VELOCITY_S = 36 * 3600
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


def _sign_of_velocity(scans: Scans) -> str | None:
    last_s, speeds = float(scans.seconds.max()), by_speed(scans)
    if last_s > _DAYS_S:
        return None
    picture, hours = _samples(max(speeds[::-1], key=len)), f"{last_s / 3600:.2g} h"
    columns = find_columns(Picture([speeds[-1][-1]])) or [picture.whole]
    columns += [column for column in find_columns(picture) if _moving_cm(picture, column)]
    column = max(columns, key=lambda column: column.length)
    early, long = last_s < EARLIEST_EQUILIBRIUM_S / 2, column.length > _LONG_CM
    moving = max(_moving_cm(picture, column) for column in columns)
    if moving > (_LONG_CM / 2 if early else _LONG_CM):
        return f"the signal moves through {moving:.1f} cm of the cell in {hours}"
    if (long or early) and _has_boundary(picture, column):
        return "the last scan shows a boundary and a plateau"
    filled = column.start_seen and column.length > 1.3 * _LONG_CM
    if filled and len(speeds) == 1 and last_s < _LONGEST_VELOCITY_S:
        return f"a column of {column.length:.1f} cm needs far longer than {hours} to settle"
    return None


def require_equilibrium(scans: Scans) -> None:
    """Refuse the scans of a velocity run. They are those of one wavelength."""
    if seen := _sign_of_velocity(scans):
        raise InputError(
            f"These are sedimentation velocity scans, not equilibrium scans: {seen}. "
            "Use jaxsed sv fit instead."
        )


def _stands(scans: Scans, picture: Picture, column: Stretch) -> bool:
    """Whether a gradient stands for too long, or too still, to be part of a velocity run."""
    first_s, last_s = scans[0].seconds, scans[-1].seconds
    if column.length < _LONG_CM / 4 or (column.length > _LONG_CM and first_s < _DAYS_S):
        return False
    levels, noise = picture.levels(column.start, column.end, 5)
    rise, changes = np.ptp(levels[-1]), np.ptp(levels - levels[-1], axis=1)
    if not rise > _CLEAR * noise[-1] or _has_boundary(picture, column):
        return False
    still = changes[0] < 0.5 * rise and changes[2] < max(0.15 * rise, _CLEAR * noise[-1])
    return bool(last_s > _LONGEST_VELOCITY_S or (still and first_s > EARLIEST_EQUILIBRIUM_S / 4))


def _sign_of_equilibrium(scans: Scans) -> str | None:
    if isinstance(scans, SpeedSeries) and (len(scans.parts) > 1 or len(by_speed(scans)) > 1):
        return "they are of several speeds or wavelengths"
    if not len(scans) or scans[-1].seconds < EARLIEST_EQUILIBRIUM_S:
        return None
    picture, columns = _samples(list(scans)), find_columns(Picture([scans[-1]]))
    if len(columns) == 3 and not any(_has_boundary(picture, column) for column in columns):
        return "the cell has six channels"
    if any(_stands(scans, picture, column) for column in columns):
        return f"they show a standing gradient after {scans[-1].seconds / 3600:.0f} h"
    return None


def require_velocity(scans: Scans) -> None:
    """Refuse the scans of an equilibrium run."""
    if seen := _sign_of_equilibrium(scans):
        raise InputError(
            f"These are sedimentation equilibrium scans, not velocity scans: {seen}. "
            "Use jaxsed se fit instead."
        )
