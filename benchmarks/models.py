"""Cost of each model and of error bars on the serum albumin run: python benchmarks/models.py"""

from functools import partial

import jax
from fit import SETTINGS
from timing import command_line, public_data, warm

from jaxsed import sv

PLANE = {"model": "size-shape", "s_points": 100, "ff0_points": 15}
CASES = {
    "c(s), given settings": SETTINGS,
    "c(s)": {},
    "c(s), delta prior": {"prior": "delta"},
    "bimodal": {"model": "bimodal"},
    "discrete": {"model": "discrete"},
    "ls-g": {"model": "ls-g"},
    "size-shape, given settings": SETTINGS | PLANE,
    "size-shape, given settings, tp": SETTINGS | PLANE | {"regularization": "tp"},
    "size-shape": PLANE,
}


def main() -> None:
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    folder = public_data("sedfit-bsa-if")
    command_line("size-shape, command", "sv", "fit", folder, "--model", "size-shape")
    scans = sv.read(folder)
    for name, options in CASES.items():
        print(name)
        for resamples in (0, 200):
            fit = partial(sv.fit, scans, resamples=resamples, **options)
            fit()
            print(f"  {resamples:>3} resamples: {warm(fit, 3)}", flush=True)


if __name__ == "__main__":
    main()
