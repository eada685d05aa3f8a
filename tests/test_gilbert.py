import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from jaxsed import InputError
from jaxsed.kernels import equilibrium_um, gilbert_boundaries
from jaxsed.settings.reactions import GilbertPrior
from jaxsed.sv.gilbert import boundaries

S = np.array([2.5, 3.5, 5.0])
INCREMENTS = np.array([25.0, 40.0])
LEVELS = [0, 1e-9, 1e-3, 0.3, 1, 7, 1e3, 1e7]


def weight_average(s, loading, kd, increments):
    per_species = np.append(increments, increments.sum() * (3 - len(increments)))
    signals = per_species * np.asarray(equilibrium_um(loading, kd_um=kd))
    return signals @ s / signals.sum()


def test_mass_action_holds_to_rounding_at_any_concentration():
    totals = np.array(list(itertools.product(LEVELS, LEVELS))).T
    a, b, ab = np.asarray(equilibrium_um(totals, kd_um=0.5))
    np.testing.assert_allclose([a + ab, b + ab], totals, rtol=1e-14)
    np.testing.assert_allclose(a * b, 0.5 * ab, rtol=1e-14)
    monomer, dimer = np.asarray(equilibrium_um(totals[:1], kd_um=0.5))
    np.testing.assert_allclose(monomer + 2 * dimer, totals[0], rtol=1e-14)
    np.testing.assert_allclose(monomer**2, 0.5 * dimer, rtol=1e-14)


@pytest.mark.parametrize("s", [S, S[[1, 0, 2]], [3, 3, 5], [1, 30, 30.5], [4, 6]])
def test_signal_and_weight_average_are_those_of_mass_action(s):
    increments = INCREMENTS[: len(s) - 1]
    for loading in list(itertools.product(LEVELS, repeat=len(s) - 1))[1:]:
        found = jax.device_get(gilbert_boundaries(s, loading, kd_um=1, signal_per_um=increments))
        total = found.undisturbed_signal + found.reaction_signal
        assert total == pytest.approx(increments @ loading, rel=1e-8), loading
        moment = found.undisturbed_s * found.undisturbed_signal + found.s @ found.signal
        expected = weight_average(np.array(s), loading, 1, increments)
        assert moment / total == pytest.approx(expected, rel=1e-8), loading
        assert (found.signal >= 0).all() and (np.diff(found.s) > -1e-12).all()
        assert max(s[:-1]) <= found.s[0] and found.s[-1] <= s[-1]


def integrate_equation_13(s, loading, kd):
    """Down the reaction boundary by an ODE solver, with the total free concentration as clock."""

    def velocity(a, b):
        x, y, z = np.poly1d([1, -s[0]]), np.poly1d([1, -s[1]]), np.poly1d([-1, s[2]])
        return (z * (a / kd * x + b / kd * y) - x * y).roots.real.max()

    def slope(_, free):
        v = velocity(*free)
        return -np.array([v - s[1], v - s[0]]) / (2 * v - s[0] - s[1])

    def runs_out(_, free):
        return free.min()

    runs_out.terminal = True
    start = np.asarray(equilibrium_um(loading, kd_um=kd))[:2]
    path = solve_ivp(slope, (0, start.sum()), start, events=runs_out, rtol=1e-10, atol=1e-12)
    a, b = path.y
    return np.array([velocity(*free) for free in path.y.T]), a, b, a * b / kd


@pytest.mark.parametrize(
    ("s", "loading", "undisturbed"),
    [(S, [10, 10], 0), (S, [0.3, 0.3], 0), (S, [3, 30], 1), (S, [1, 2], 0), ([3, 3, 5], [2, 9], 1)],
)
def test_boundaries_solve_the_equations_of_gilbert_and_jenkins(s, loading, undisturbed):
    v, a, b, ab = integrate_equation_13(s, loading, 3.0)
    found = gilbert_boundaries(s, loading, kd_um=3.0, signal_per_um=INCREMENTS, slices=4000)
    signal = INCREMENTS @ [a + ab, b + ab]
    assert found.undisturbed_s == s[undisturbed]
    assert found.undisturbed_signal == pytest.approx(signal[-1], rel=1e-7)
    below = found.undisturbed_signal + np.cumsum(found.signal) - found.signal / 2
    np.testing.assert_allclose(np.interp(v, found.s, below), signal, atol=5e-4 * signal[0])


def test_dimer_boundary_is_gilberts():
    found = gilbert_boundaries([4, 6], [20], kd_um=3.0, slices=2000)
    excess = (found.s - 4) / (6 - found.s)
    below = np.cumsum(found.signal) - found.signal / 2
    np.testing.assert_allclose(below, 3 / 4 * excess * (1 + excess / 2), atol=1e-4)
    assert found.undisturbed_signal == 0


def test_distribution_is_continuous_through_the_phase_transition():
    def at(b):
        return gilbert_boundaries(S, [10, b], kd_um=3.0, signal_per_um=INCREMENTS)

    def signal_below(found, s):
        return np.interp(s, found.s, found.undisturbed_signal + np.cumsum(found.signal))

    switch = brentq(lambda b: at(b).undisturbed_s - 3, 5, 50, xtol=1e-13)
    before, exactly, after = at(switch - 1e-9), at(switch), at(switch + 1e-9)
    # A has run out of the undisturbed boundary, and the foot of the other has become pure B.
    assert (before.undisturbed_s, after.undisturbed_s) == (2.5, 3.5)
    assert before.undisturbed_signal < 1e-6
    assert after.undisturbed_signal == pytest.approx(40 * 3.0 * (3.5 - 2.5) / (5 - 3.5), rel=1e-4)
    grid = np.linspace(3.51, 5, 30)
    for other in (exactly, after):
        np.testing.assert_allclose(signal_below(other, grid), signal_below(before, grid), rtol=1e-4)


def test_a_tight_complex_leaves_only_the_excess_undisturbed():
    found = gilbert_boundaries(S, [4, 10], kd_um=1e-6)
    assert (found.undisturbed_s, found.undisturbed_signal) == pytest.approx((3.5, 6), rel=1e-4)
    assert found.reaction_s == pytest.approx(5, rel=1e-5)


def observables(x):
    count = len(x) // 2
    found = gilbert_boundaries(x[:count], x[count:-1], kd_um=x[-1], slices=20)
    return jnp.array([found.undisturbed_signal, found.reaction_s, found.s[7], found.signal[7]])


_jacobians = jax.jit(
    jax.vmap(jax.jacrev(observables)), compiler_options={"xla_backend_optimization_level": 0}
)


def jacobians(points):
    """In batches of one size, so that it compiles once for each reaction."""
    return np.asarray(_jacobians(np.resize(points, (128, points.shape[1]))))[: len(points)]


@pytest.mark.parametrize(
    "x",
    [[*S, 10, 10, 3], [*S, 3, 30, 3], [3.5, 2.5, 5, 1, 2, 3], [3, 3, 5, 2, 9, 3], [4, 6, 10, 3]],
)
def test_gradients_agree_with_finite_differences(x):
    x = np.array(x, float)
    # One-sided, because the slices are cut differently once A outruns B.
    steps = np.r_[-1e-5, np.full(len(x) - 1, 1e-5)]
    changes = [4 * observables(x + h) - observables(x + 2 * h) for h in np.diag(steps)]
    expected = np.transpose(changes - 3 * np.asarray(observables(x))) / (2 * steps)
    np.testing.assert_allclose(jacobians(x[None])[0], expected, rtol=1e-5, atol=1e-7)


def test_gradients_stay_finite_at_the_limits():
    cases = [[*s, a, b, 1] for s in (S, [3, 3, 5]) for a in LEVELS for b in LEVELS]
    assert np.isfinite(jacobians(np.array(cases, float))).all()


def test_kernel_lowers_for_cuda_and_marks_impossible_input():
    traced = jax.jit(jax.jacrev(observables)).trace(np.array([*S, 1, 1, 1]))
    assert "callback" not in traced.lower(lowering_platforms=("cuda",)).as_text()
    assert np.isnan(gilbert_boundaries([2, 6, 5], [1, 1], kd_um=1).signal).all()
    with pytest.raises(ValueError, match="3 entries"):
        gilbert_boundaries([2, 5], [1, 1], kd_um=1)


@pytest.mark.parametrize(
    "text",
    [
        "gilbert:kd=3,sa=2.5,sb=3.5,sab=5,a=10,b=10,ea=25,eb=40,fold=100",
        "gilbert:kd=1e-05,sa=2.5,sb=3.5,sab=5,a=0.3,b=0,fold=30",
        "gilbert:kd=3,s1=4,s2=6.25,c=10,fold=100",
    ],
)
def test_prior_text_parses_back(text):
    assert str(GilbertPrior.parse(text)) == text


def test_prior_text_may_be_typed_loosely():
    expected = GilbertPrior(kd_um=3.5, s_a=4, s_ab=6, a_um=10)
    assert GilbertPrior.parse(" KD = 3,5; s1=4, s2=6 c=1e1,") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "NAME=VALUE"),
        ("3,2.5,3.5", "NAME=VALUE"),
        ("kd=3,sa=2,sb=3,sab=5,a=1", "lacks b"),
        ("kd=3,s1=2,s2=3,c=1,b=1", "not 'b'"),
        ("kd=3,kd=4,s1=2,s2=3,c=1", "twice"),
        ("kd=-3,s1=2,s2=3,c=1", "kd: -3 is outside"),
        ("kd=3,s1=2,s2=nan,c=1", "s2: 'nan' is not a number"),
        ("kd=3,sa=2,sb=6,sab=5,a=1,b=1", "fastest"),
        ("kd=3,sa=2,sb=3,sab=5,a=1,b=1,ea=2", "both"),
        ("kd=3,sa=2,sb=3,sab=5,a=1,b=0,ea=0,eb=1", "empty"),
    ],
)
def test_bad_priors_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        GilbertPrior.parse(text)


def test_boundaries_of_a_prior():
    prior = GilbertPrior.parse("kd=3,sa=2.5,sb=3.5,sab=5,a=10,b=10,ea=25,eb=40")
    (slow_s, slow), (fast_s, fast) = boundaries(prior)
    assert slow_s.tolist() == [2.5] and fast_s.shape == (200,)
    assert slow.sum() + fast.sum() == pytest.approx(650)
    assert len(boundaries(GilbertPrior(kd_um=3, s_a=4, s_ab=6, a_um=10))) == 1
    [(s, signal)] = boundaries(GilbertPrior.parse("kd=3,sa=2.5,sb=3.5,sab=5,a=10,b=0"))
    assert (s[0], signal[0]) == pytest.approx((2.5, 10))
