"""A small dilated convolutional network that scores each residue of a protein."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpy.typing import NDArray

#: Token 0 is the space between sequences, and X an unknown residue.
ALPHABET = "-ACDEFGHIKLMNPQRSTVWYX"
#: Selenocysteine and pyrrolysine count as their parents, and ambiguous codes as one reading.
_STAND_INS = dict(zip("UOBZJ", "CKDEL", strict=True))
_TOKENS = np.array(
    [ALPHABET.find(_STAND_INS.get(chr(code), chr(code))) % len(ALPHABET) for code in range(256)],
    np.int32,
)


class Network(NamedTuple):
    """The last row of each matrix is its bias. Layer i looks 3**i residues to either side."""

    embedding: Float[Array, "token feature"]
    window: Float[Array, "width_x_feature_plus_1 channel"]
    layers: Float[Array, "layer three_channels_plus_1 channel"]
    readout: Float[Array, " channel_plus_1"]

    @property
    def width(self) -> int:
        return (len(self.window) - 1) // self.embedding.shape[1]

    @property
    def reach(self) -> int:
        """How many residues to either side can change a score."""
        return self.width // 2 + 3 ** len(self.layers) // 2


def tokenize(sequences: Sequence[str], gap: int) -> tuple[NDArray, NDArray]:
    """All the sequences in one row, ``gap`` spaces apart and from its ends; and their starts.

    With a gap of a network's reach, no sequence affects another.
    """
    space = ALPHABET[0] * gap
    text = space.join(["", *sequences, ""]).encode("ascii", "replace")
    steps = np.array([len(letters) + gap for letters in sequences])
    return _TOKENS[np.frombuffer(text, np.uint8)], np.cumsum(steps) - steps + gap


def _affine(values: Array, weights: Array) -> Array:
    return jnp.matmul(values, weights[:-1], precision="highest") + weights[-1]


def _convolve(values: Array, weights: Array, step: int) -> Array:
    taps = (len(weights) - 1) // values.shape[-1]
    length = values.shape[-2] - (taps - 1) * step
    shifted = [values[..., tap * step : tap * step + length, :] for tap in range(taps)]
    return jax.nn.relu(_affine(jnp.concatenate(shifted, -1), weights))


def residue_logits(
    network: Network, tokens: Int[Array, "*batch position"]
) -> Float[Array, "*batch inner"]:
    """Log odds at every position but the first and last ``network.reach``."""
    hidden = _convolve(jnp.asarray(network.embedding)[tokens], network.window, 1)
    for depth, weights in enumerate(network.layers):
        step = 3**depth
        before, here, after = (
            hidden[..., : -2 * step, :],
            hidden[..., step:-step, :],
            hidden[..., 2 * step :, :],
        )
        hidden = (before + 2 * here + after) / 4 + _convolve(hidden, weights, step)
    return _affine(hidden, network.readout)
