"""The signal of a protein that unfolds in one step."""

import jax
from jax.typing import ArrayLike
from jaxtyping import Array, Float


def melt_curve(
    celsius: Float[Array, " point"],
    *,
    tm: ArrayLike,
    tw: ArrayLike,
    folded: Float[Array, " 2"],
    unfolded: Float[Array, " 2"],
) -> Float[Array, " point"]:
    """The unfolded share is 1 / (1 + exp((tm - T) / tw)).

    Each state's signal is a line, given as its value at ``tm`` and its slope per degree.
    """
    above = celsius - tm
    share = jax.nn.sigmoid(above / tw)
    return (1 - share) * (folded[0] + folded[1] * above) + share * (
        unfolded[0] + unfolded[1] * above
    )
