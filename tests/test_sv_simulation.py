import numpy as np
import pytest

from jaxsed import InputError, sv
from jaxsed.kernels import equilibrium_um

QUIET = dict(noise=0, ideal=True, scans=16, radial_step=0.003)
PAIR = dict(reacting_s=(2.5, 3.5, 5), mass_kda=(25, 40), loading_um=(3, 3), kd_um=3)


def signals(**options):
    return np.array([scan.signal for scan in sv.simulate(**QUIET | options)])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"optics": "interference"}, 0.645),  # 3.3 fringes for each of its 0.195 mg/mL
        ({"optics": "absorbance"}, 0.234),
        ({"optics": "fluorescence"}, 3000),
        ({"signal_per_um": "0.1,0"}, 0.3),
        ({"signal_per_um": (0.1, 0.2), "species": ["7,0.25"]}, 1.15),
    ],
)
def test_the_first_plateau_is_the_loading_signal(options, expected):
    assert signals(**PAIR, **options, interval=1)[0, 200] == pytest.approx(expected, rel=3e-3)


def test_a_frozen_reaction_is_a_mixture_of_its_species():
    # A dimer with the monomer's f/f0 is 2^(2/3) times as fast.
    s, (monomer, dimer) = (2.5, 2.5 * 2 ** (2 / 3)), np.asarray(equilibrium_um(5, kd_um=2))
    frozen = dict(reacting_s=s, reacting_ff0=1.5, loading_um=5, kd_um=2, signal_per_um=0.2)
    mixture = signals(species=[(s[0], 0.2 * monomer, 1.5), (s[1], 0.4 * dimer, 1.5)])[:, :-35]
    np.testing.assert_allclose(signals(**frozen, koff_per_s=0)[:, :-35], mixture, atol=1e-4)
    assert np.abs(signals(**frozen)[:, :-35] - mixture).max() > 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kd_um": None}, "needs --kd-um"),
        ({"reacting_s": None}, "needs --reacting-s"),
        ({"reacting_s": "2,5,3,5,5"}, "decimals with a point"),
        ({"reacting_s": (0, 3, 5)}, "other than 0"),
        ({"reacting_s": (-2.5, 3.5, 5)}, "floats"),
        ({"loading_um": 3}, "two numbers, for A and B"),
        ({"loading_um": (0, 0)}, "empty"),
        ({"loading_um": (-1, 1)}, "--loading-um"),
        ({"loading_um": (300, 300)}, "detector ends"),
        ({"kd_um": 0}, "--kd-um"),
        ({"koff_per_s": -1}, "--koff-per-s"),
        ({"reacting_ff0": (1.2, 1.2)}, "both set D"),
        ({"mass_kda": (25_000, 40_000)}, "in kDa"),
        (
            {"reacting_s": (200, 200, 320), "mass_kda": (2e4, 2e4), "loading_um": (1e-3, 1e-3)},
            "--rpm",
        ),
    ],
)
def test_bad_reactions_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        sv.simulate(**PAIR | change)
