"""Gradient descent on a network of `jaxsed.kernels.disorder`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from labels import Labelled

from jaxsed.kernels.disorder import ALPHABET, Network, residue_logits, tokenize

_BATCH, _CROP = 8, 256


class Recipe(NamedTuple):
    features: int
    width: int
    channels: int
    layers: int
    steps: int
    rate: float
    decay: float
    masked: float  # the share of residues that are shown as X


def _start(recipe: Recipe, random: np.random.Generator) -> Network:
    def weights(*shape: int, gain: float) -> jax.Array:
        return jnp.asarray(random.normal(0, gain, shape), jnp.float32)

    inputs, channels = recipe.width * recipe.features, recipe.channels
    return Network(
        weights(len(ALPHABET), recipe.features, gain=0.5),
        weights(inputs + 1, channels, gain=inputs**-0.5),
        weights(recipe.layers, 3 * channels + 1, channels, gain=0.3 * channels**-0.5),
        weights(channels + 1, gain=0.1),
    )


def fit(examples: Labelled, recipe: Recipe, seed: int = 0) -> Network:
    """AdamW on the cross-entropy of random crops. A crop's chance follows its count of labels."""
    random = np.random.default_rng(seed)
    network = _start(recipe, random)
    reach = network.reach
    tokens, starts = tokenize([letters for letters, _ in examples.values()], reach)
    truth = np.full(len(tokens), np.nan, np.float32)
    for start, (_, values) in zip(starts, examples.values(), strict=True):
        truth[start : start + len(values)] = values
    centres, span = np.flatnonzero(~np.isnan(truth)), np.arange(_CROP + 2 * reach)

    rate = optax.warmup_cosine_decay_schedule(0, recipe.rate, recipe.steps // 20, recipe.steps)
    optimizer = optax.chain(
        optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=recipe.decay)
    )

    def loss(network: Network, tokens: jax.Array, truth: jax.Array) -> jax.Array:
        logits = residue_logits(network, tokens)
        each = optax.sigmoid_binary_cross_entropy(logits, jnp.nan_to_num(truth))
        return jnp.where(jnp.isnan(truth), 0, each).mean()

    @jax.jit
    def step(network: Network, state: optax.OptState, *batch: jax.Array) -> tuple:
        change, state = optimizer.update(jax.grad(loss)(network, *batch), state, network)
        return optax.apply_updates(network, change), state

    state = optimizer.init(network)
    for _ in range(recipe.steps):
        places = (random.choice(centres, (_BATCH, 1)) + span - len(span) // 2) % len(tokens)
        hidden = (random.random(places.shape) < recipe.masked) & (tokens[places] > 0)
        shown = np.where(hidden, ALPHABET.index("X"), tokens[places])
        network, state = step(network, state, shown, truth[places[:, reach:-reach]])
    return network
