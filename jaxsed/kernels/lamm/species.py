"""One species in one run: its drift, its spreading and the time scales that follow from them."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from jaxsed._core.polynomials import decay, erfc, horner

#: A front is taken to end this many multiples of sqrt(spread) from its centre (erfc/2 = 3e-6).
REACH = 6.4
#: Transients have fallen by exp(-SETTLED) when the column counts as being at equilibrium.
SETTLED = 16.0
#: Moves resolution from just after the ramp to the front's arrival at the far wall.
_BEND = 0.5


class Instant(NamedTuple):
    """Free transport since the end of the ramp; negative before it.

    Counting from there keeps the short intervals just after it free of cancellation.
    """

    shrink: Array  # expm1(-s * integral of omega^2 dt): a particle was at (1 + shrink) r
    heat: Array  # integral of D * (1 + shrink)^2 dt
    pace: Array  # d(time) / d(phase), s
    steepness: Array  # s * omega^2 / D at the present rotor speed, 1/cm^2

    def since(self, shrink: Array, heat: Array) -> tuple[Array, Array]:
        """What has become of a point that was released at an earlier instant.

        Returns the fraction by which its radius has grown, and its spread: half its variance, cm^2.
        """
        stretch = 1 / (1 + self.shrink)
        return (shrink - self.shrink) * stretch, (self.heat - heat) * stretch**2


def _ramp_integral(total: Array, x: Array | float) -> Array:
    """Integral of exp(-2 total x^3) from 0, for |total| <= 1/2 and x <= 1."""
    series = [1 / ((3 * k + 1) * math.factorial(k)) for k in range(8)]
    return x * horner(series, -2 * total * x**3)


def _expm1_over(x: Array) -> Array:
    """expm1(x) / x by a Pade approximant, which is smooth through 0.

    It is good to 1e-11 for |x| <= 2. A run reaches about 6 ln(bottom / meniscus) at most.
    """
    square = x * x
    even = horner((17297280, 1995840, 25200, 56), square)
    odd = horner((8648640, 277200, 1512, 1), square)
    return 2 * odd / (even - x * odd)


class Species(NamedTuple):
    """Numbers that fix a Lamm solution, each with one entry per species.

    Time is measured by a *phase*: from -1 to 0 over the ramp, in proportion to time, and from 0
    to 1 between the end of the ramp and equilibrium, first as the root of time and then as its
    logarithm. The solution is a smooth function of the phase on either side of 0.
    """

    rate: Array  # s * omega^2 at full speed, 1/s
    diffusion: Array  # cm^2/s
    ramp: Array  # s
    delay: Array  # seconds from rest to the start of the ramp
    source: Array  # radius of the wall that material leaves
    sink: Array  # radius of the wall where it collects
    direction: Array  # of travel: 1 outward, -1 inward
    length: Array  # of the column, cm
    start_shrink: Array  # of the instant at which the rotor starts
    start_heat: Array  # likewise
    knee: Array  # seconds after the ramp at which the phase turns logarithmic
    span: Array  # equilibrium comes knee * sinh(span)^2 after the ramp

    def at(self, phase: Array) -> Instant:
        in_ramp, x, late = phase < 0, 1 + jnp.minimum(phase, 0), jnp.maximum(phase, 0)
        ramp_stretch = self.rate * self.ramp / 3
        ramp_heat = self.diffusion * self.ramp * (1 + self.start_shrink) ** 2
        angle = self.span * late * (1 + _BEND * (1 - late))
        grown = jnp.exp(angle)
        shrunk = 1 / grown
        seconds = self.knee / 4 * (grown - shrunk) ** 2
        pace = self.knee * self.span / 2 * (1 + _BEND * (1 - 2 * late)) * (grown**2 - shrunk**2)
        stretch = ramp_stretch * (x**3 - 1) + self.rate * seconds
        mean = _expm1_over(-stretch)
        return Instant(
            shrink=-stretch * mean,
            heat=jnp.where(
                in_ramp,
                self.start_heat + ramp_heat * _ramp_integral(ramp_stretch, x),
                self.diffusion * seconds * mean * (1 - stretch * mean / 2),
            ),
            pace=jnp.where(in_ramp, self.ramp, pace),
            steepness=self.rate / self.diffusion * x**2,
        )

    def since_start(self, now: Instant) -> tuple[Array, Array]:
        """`Instant.since` the rotor started."""
        return now.since(self.start_shrink, self.start_heat)

    def pile_up(self, now: Instant) -> Array:
        """Roughly the concentration at the sink wall, from the mass that has reached it.

        It spans orders of magnitude and bends sharply when the front arrives, so polynomials
        represent quantities divided by it.
        """
        growth, spread = self.since_start(now)
        thickness = 1 / (jnp.abs(self.rate / self.diffusion) * self.sink + 1 / self.length)
        width = 2 * jnp.sqrt(spread + thickness**2)
        ahead = self.length - self.direction * self.source * growth
        x = ahead / width
        remaining = width / 2 * (x * erfc(-x) + decay(x**2) * (1 / math.sqrt(math.pi)))
        front = self.sink - self.direction * remaining
        dilution = ((1 + now.shrink) * (1 / (1 + self.start_shrink))) ** 2
        on_its_way = dilution * (self.sink**2 - front**2)
        return 4 + now.steepness * (self.sink**2 - self.source**2 - on_its_way) / 2

    def phase(self, seconds: Array) -> Array:
        """The phase at a time since the ramp began, held at 1 once the column is at equilibrium."""
        running = seconds > self.ramp
        elapsed = jnp.where(running, seconds - self.ramp, 1.0)
        share = jnp.minimum(jnp.arcsinh(jnp.sqrt(elapsed / self.knee)) / self.span, 1.0)
        late = 2 * share / (1 + _BEND + jnp.sqrt((1 + _BEND) ** 2 - 4 * _BEND * share))
        return jnp.where(running, late, jnp.maximum(seconds / self.ramp, 1e-9) - 1)


def describe(rate: Array, diffusion: Array, ramp: Array, meniscus: Array, bottom: Array) -> Species:
    """Work out the time scales of a species with sedimentation rate s * omega^2."""
    # A species that pellets during the ramp sees the same run if the ramp ends early.
    shortened = jnp.maximum(jnp.abs(rate) * ramp * (2 / 3), 1.0) ** (-1 / 3)
    ramp, rate = ramp * shortened, rate * shortened**2

    length = bottom - meniscus
    speed = jnp.abs(rate) * length / jnp.log(bottom / meniscus)
    # D = 0 becomes a front narrower than any detector resolves.
    diffusion = jnp.maximum(diffusion, 1e-9 * speed * length + 1e-20)
    # Larger root of (speed t - length)^2 / (4 D t) + pi^2 D t / length^2 = SETTLED.
    peclet = speed * length / diffusion
    root = jnp.sqrt(SETTLED**2 + SETTLED * peclet - jnp.pi**2)
    settle = length**2 / diffusion * (SETTLED + peclet / 2 + root) / (peclet**2 / 2 + 2 * jnp.pi**2)

    wall_time = diffusion / (speed**2 + 50 * (diffusion / length) ** 2)
    # A ramp too brief to resolve only delays the run. A token one stays, so one formula serves.
    brief = ramp < wall_time / (2 + 2 * wall_time)
    delay, ramp = jnp.where(brief, 2 / 3 * ramp, 0.0), jnp.where(brief, 0.0, ramp) + 1e-6
    # The shortest scale that the phase must resolve; the factors minimise the worst error.
    knee = 1 / (1 / (2.5 * wall_time + ramp / 13) + 0.15 * ramp / (ramp**2 + 9))
    sinks, stretch = rate >= 0, rate * ramp / 3
    return Species(
        rate=rate,
        diffusion=diffusion,
        ramp=ramp,
        delay=delay,
        source=jnp.where(sinks, meniscus, bottom),
        sink=jnp.where(sinks, bottom, meniscus),
        direction=jnp.where(sinks, 1.0, -1.0),
        length=length,
        start_shrink=jnp.expm1(stretch),
        start_heat=-diffusion * ramp * jnp.exp(2 * stretch) * _ramp_integral(stretch, 1.0),
        knee=knee,
        span=jnp.arcsinh(jnp.sqrt(settle / knee)),
    )
