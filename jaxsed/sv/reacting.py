"""The signal of a reacting system, for the simulator."""

import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed._core.blocking import on_host
from jaxsed._core.errors import InputError
from jaxsed.auc.conditions import Conditions
from jaxsed.kernels.mass_action import stoichiometry
from jaxsed.settings.simulation import USUAL_FF0, VelocitySimulation
from jaxsed.settings.sv import FF0_LIMITS
from jaxsed.sv.rotor import Rotor

#: Of 1 mg/mL in a 12 mm cell: 1 OD per cm, and dn/dc = 0.186 mL/g at 675 nm.
_SIGNAL_PER_MG_ML = {"absorbance": 1.2, "interference": 0.186e-3 * 1.2 / 675e-7}
_COUNTS_PER_UM = 1000.0
_MOST_CELLS = 2048


class Reaction:
    """The D and signal of each species. The complex has the mass and signal of its parts."""

    def __init__(self, settings: VelocitySimulation, sample: Conditions) -> None:
        self.settings, self.s = settings, np.array(settings.reacting_s)
        makeup = stoichiometry(len(settings.loading_um))
        sphere = sample.molar_mass_kda(self.s, 1.0)
        shapes = np.array(settings.reacting_ff0 or USUAL_FF0)
        masses = np.array(settings.mass_kda or sphere[:-1] * shapes**1.5)
        ff0 = (masses @ makeup / sphere) ** (2 / 3)
        for s, mass, shape in zip(self.s, masses @ makeup, ff0, strict=True):
            if not FF0_LIMITS[0] <= round(shape, 9) <= FF0_LIMITS[1]:
                raise InputError(
                    f"A species of {mass:.4g} kDa at {s:g} S would have f/f0 {shape:.3g}. Check "
                    "--reacting-s, whose last value is the complex's, and that masses are in kDa."
                )
        self.diffusion = sample.diffusion(self.s, ff0)
        if settings.signal_per_um:
            increments = np.array(settings.signal_per_um)
        elif settings.optics == "fluorescence":
            increments = _COUNTS_PER_UM * np.eye(len(masses))[0]
        else:
            increments = 1e-3 * masses * _SIGNAL_PER_MG_ML[settings.optics]
        self.increments = increments @ makeup
        self.loading_signal = float(increments @ settings.loading_um)

    @on_host()
    def signals(self, rotor: Rotor, radii: NDArray) -> NDArray:
        """[scan, radius]"""
        settings = self.settings
        cell = {"rpm": rotor.rpm, "meniscus_cm": settings.meniscus, "bottom_cm": settings.bottom}
        cells = kernels.reacting_cells(self.s, self.diffusion, **cell)
        if cells > _MOST_CELLS:
            raise InputError(
                f"At {rotor.rpm:,.0f} rpm the boundaries of this reaction are too sharp to solve: "
                f"they need {cells:,} cells, and the limit is {_MOST_CELLS:,}. Lower --rpm."
            )
        assert settings.kd_um is not None
        species = kernels.reacting_profiles(
            self.s,
            self.diffusion,
            settings.loading_um,
            kd_um=settings.kd_um,
            koff_per_s=np.inf if settings.koff_per_s is None else settings.koff_per_s,
            **cell,
            ramp_s=rotor.ramp_s,
            times_s=rotor.times_s,
            radii_cm=radii,
            cells=cells,
        )
        return np.tensordot(self.increments, np.asarray(species), 1)
