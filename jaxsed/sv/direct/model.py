"""The unknowns of a series, and the scans that they predict."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed._core.blocking import bucket, on_host, pad
from jaxsed._core.errors import InputError
from jaxsed.kernels.mass_action import stoichiometry
from jaxsed.settings.direct import ReactionFit
from jaxsed.settings.reactions import KD_LIMITS_UM
from jaxsed.settings.simulation import USUAL_FF0
from jaxsed.sv.direct.cells import Cell
from jaxsed.sv.model import Model, mixture
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.rotor import Rotor

#: Differences cost less than forward-mode derivatives, and compile nothing more.
_NUDGE = 1e-6
_MOST_CELLS = 1024
_KOFF_LIMITS = (1e-7, 10.0)


class Unknown(NamedTuple):
    """K_D, rates, s, masses and loadings are logarithms. Equal limits hold a value."""

    name: str
    start: float
    low: float
    high: float
    #: the standard deviation of its prior, which is centred on the start
    width: float = np.inf


def _logarithm(name: str, given: float | None, guess: float, limits: Sequence[float]) -> Unknown:
    return Unknown(name, *np.log([given] * 3 if given else [guess, *limits]))


def _shared(settings: ReactionFit, first: Cell, s: NDArray, kd_um: float) -> list[Unknown]:
    parts = "ab"[: len(s) - 1]
    rate = settings.koff_per_s or (1e-3 if settings.fit_koff else np.inf)
    found = [
        _logarithm("kd_um", settings.kd_um, kd_um, KD_LIMITS_UM),
        _logarithm(
            "koff_per_s",
            None if settings.fit_koff else rate,
            float(np.clip(rate, *_KOFF_LIMITS)),
            _KOFF_LIMITS,
        ),
    ]
    for part, guess in zip([*parts, "ab"], s, strict=True):
        name = f"s_{part}"
        found.append(_logarithm(name, getattr(settings, name), guess, (guess / 20, guess * 5)))
    masses = first.conditions.molar_mass_kda(s[:-1], USUAL_FF0)
    for part, given, guess in zip(parts, settings.mass_kda or (None, None), masses, strict=False):
        found.append(_logarithm(f"mass_{part}_kda", given, guess, (guess / 50, guess * 50)))
    return found


def _own(settings: ReactionFit, cell: Cell) -> list[Unknown]:
    survey, (inner, outer) = cell.survey, cell.survey.fit_range_cm
    reach = 1.0 * bool(settings.loading_error)
    found = [
        Unknown("loading", 0.0, -reach * own, reach * own, settings.loading_error or np.inf)
        for own in cell.loading_um > 0
    ]
    for name, start, low, high in (
        ("meniscus", survey.meniscus_cm, survey.meniscus_cm - 0.1, inner),
        ("bottom", survey.bottom_cm, outer, survey.bottom_cm + 0.1),
    ):
        limits = (low, high) if name in survey.refined else (start, start)
        found.append(Unknown(name, start, *limits, 0.02))
    return found + [Unknown("inert", 0.0, 0.0, np.inf)] * len(settings.inert)


class Problem:
    """The unknowns are those that all cells share, each detector's signals, and each cell's own."""

    def __init__(self, cells: list[Cell], settings: ReactionFit, s: NDArray, kd_um: float) -> None:
        self.cells, self.components = cells, len(s) - 1
        self._makeup = stoichiometry(self.components)
        self._ratio = np.array(settings.signal_per_um or np.ones(self.components))
        self._ratio /= self._ratio.max()
        unknowns = _shared(settings, cells[0], s, kd_um)
        shared, each = len(unknowns), 1 if settings.signal_per_um else self.components
        detectors = len({cell.detector for cell in cells})
        unknowns += [Unknown("signal", 0.0, 0.0, np.inf)] * (each * detectors)
        #: for each cell, where its unknowns lie: those inside the solver, then the linear ones
        self.inner, self.linear = [], []
        for cell in cells:
            own = len(unknowns) + np.arange(len(more := _own(settings, cell)))
            unknowns += more
            signals = shared + each * cell.detector + np.arange(self.components) % each
            self.inner.append(np.append(np.arange(shared), own[: self.components + 2]))
            self.linear.append(np.append(signals, own[self.components + 2 :]))
        self.names = np.array([unknown.name for unknown in unknowns])
        self.start, self.low, self.high, self.widths = np.array([u[1:] for u in unknowns]).T
        self.free, self.is_linear = self.low < self.high, np.isin(self.names, ("signal", "inert"))

        radii = [np.unique(cell.survey.radius_cm, return_inverse=True) for cell in cells]
        width = bucket(max(len(unique) for unique, _ in radii), 256)
        length = bucket(max(cell.survey.n_scans for cell in cells), 16)
        self._radii = [pad(unique, width, repeat=True) for unique, _ in radii]
        self._times = [pad(self._rotor(cell).times_s, length, repeat=True) for cell in cells]
        self._places = [
            cell.survey.point_scan * width + inverse
            for cell, (_, inverse) in zip(cells, radii, strict=True)
        ]
        self.data = [cell.offsets.remove(cell.survey.data) for cell in cells]
        self._inert = [self._contaminants(k, settings.inert) for k in range(len(cells))]
        self.mesh = self.mesh_for(self.start)

    @staticmethod
    def _rotor(cell: Cell) -> Rotor:
        return Rotor(
            cell.survey.rpm, cell.survey.ramp_s, cell.survey.scan_seconds - cell.survey.delay_s
        )

    def _in_cell(self, k: int, s: NDArray) -> NDArray:
        """From the buffer and temperature of the first cell."""
        return self.cells[0].conditions.standard_s(s) / self.cells[k].conditions.standard_s(
            np.ones(1)
        )

    def _contaminants(self, k: int, inert: tuple[float, ...]) -> NDArray:
        cell, found = self.cells[k], np.zeros((len(inert), len(self._places[k])))
        model = Model(self._rotor(cell), cell.conditions)
        at = Parameters(cell.survey.meniscus_cm, cell.survey.bottom_cm, USUAL_FF0)
        for row, s in zip(found, self._in_cell(k, np.array(inert)), strict=True):
            tiles = model.profiles(model.tables(np.array([s]), at), self._radii[k])
            row += np.vstack([mixture(tile, np.ones(1)) for tile in tiles]).ravel()[self._places[k]]
        return found

    def _arguments(self, k: int, inner: NDArray) -> dict[str, Any]:
        cell, count = self.cells[k], self.components
        (kd, koff), s, masses, loading = np.split(
            np.exp(inner[:-2]), np.cumsum([2, count + 1, count])
        )
        s, sample = self._in_cell(k, s), cell.conditions
        at_unit_d = kernels.molar_mass_kda(s, 1.0, vbar=sample.vbar, solvent=sample.solvent)
        return {
            "s_svedberg": s,
            "d_cm2_s": at_unit_d / (masses @ self._makeup),
            "rpm": cell.survey.rpm,
            "meniscus_cm": inner[-2],
            "bottom_cm": inner[-1],
            "loading_um": loading * cell.loading_um,
            "kd_um": kd,
            "koff_per_s": koff,
        }

    def mesh_for(self, x: NDArray) -> int:
        """Half the cells of a simulation, which still leaves errors far below any noise."""
        runs = (list(self._arguments(k, x[own]).items())[:5] for k, own in enumerate(self.inner))
        needed = max(kernels.reacting_cells(**dict(run)) for run in runs) // 2
        if needed > _MOST_CELLS:
            raise InputError(
                "The boundaries of this series are too sharp to solve. Check that --mass-kda is "
                "in kDa, or use sv isotherm."
            )
        return max(needed, 64)

    @on_host()
    def _species(self, k: int, inner: NDArray) -> NDArray:
        """[species, scan x radius]"""
        found = kernels.reacting_profiles(
            **self._arguments(k, inner),
            ramp_s=self.cells[k].survey.ramp_s,
            times_s=self._times[k],
            radii_cm=self._radii[k],
            cells=self.mesh,
        )
        return np.asarray(found).reshape(self.components + 1, -1)

    def increments(self, k: int, x: NDArray) -> NDArray:
        """The signal of one micromolar of each component."""
        return x[self.linear[k][: self.components]] * self._ratio

    def basis(self, k: int, x: NDArray) -> NDArray:
        """[linear unknown, point]: the signal of a unit of each."""
        totals = (self._ratio[:, None] * self._makeup) @ self._species(k, x[self.inner[k]])
        return np.vstack([totals[:, self._places[k]], self._inert[k]])

    def signal(self, k: int, x: NDArray) -> NDArray:
        return x[self.linear[k]] @ self.basis(k, x)

    def slopes(self, k: int, x: NDArray, varied: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """A cell's residuals, its fit's derivatives, and the unknown that each belongs to."""
        inner, basis = x[self.inner[k]], self.basis(k, x)
        own = x[self.linear[k][: self.components]] @ basis[: self.components]
        weights, columns = self.increments(k, x) @ self._makeup, list(basis)
        moving = np.flatnonzero(varied[self.inner[k]])
        for index in moving:
            nudge = -_NUDGE if index == len(inner) - 2 else _NUDGE  # no point leaves the column
            moved = self._species(k, inner + nudge * (np.arange(len(inner)) == index))
            columns.append(((weights @ moved)[self._places[k]] - own) / nudge)
        clean = np.array([self.cells[k].offsets.remove(column) for column in columns])
        residuals = self.data[k] - x[self.linear[k]] @ clean[: len(basis)]
        return residuals, clean, np.append(self.linear[k], self.inner[k][moving])
