"""The boundaries that a Gilbert-Jenkins prior expects."""

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed.settings.reactions import GilbertPrior

_EMPTY = 1e-9  # of the total signal


def boundaries(prior: GilbertPrior) -> list[tuple[NDArray, NDArray]]:
    """s and signal of the undisturbed boundary, then of the reaction boundary's slices.

    A boundary without signal is left out.
    """
    found = jax.device_get(
        kernels.gilbert_boundaries(
            prior.s, prior.loading_um, kd_um=prior.kd_um, signal_per_um=prior.increments
        )
    )
    undisturbed = np.atleast_1d(found.undisturbed_s), np.atleast_1d(found.undisturbed_signal)
    total = found.undisturbed_signal + found.signal.sum()
    both = [undisturbed, (np.array(found.s), np.array(found.signal))]
    return [(s, signal) for s, signal in both if signal.sum() > _EMPTY * total]
