"""One chromatogram, from the export to the result."""

import os
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.assays import series
from jaxsed.assays.elution import pooling, windows
from jaxsed.assays.elution.gaussians import FULL_WIDTH, Model, Stretch, thinned
from jaxsed.assays.elution.windows import Peak, Window
from jaxsed.assays.results import SecResult
from jaxsed.io.exports import chromatograms
from jaxsed.io.exports.opening import read
from jaxsed.io.exports.reading import Export
from jaxsed.io.exports.shapes import FEWEST_POINTS
from jaxsed.io.result import provenance
from jaxsed.settings.assays import SEC_R1_CUT, Sec

#: Another Gaussian has to lower R_abs by this much or, where R_abs is small, to halve it.
_PLATEAU, _EXACT = 0.01, 5e-4
#: Gaussians that are closer than this many sigma have one summit and no shoulder.
_ONE_SUMMIT = 1.3
_MOST_GAUSSIANS = 8


def _inside(x: NDArray, y: NDArray, window: Window) -> tuple[NDArray, NDArray]:
    inside = (x >= window[0]) & (x <= window[1])
    return x[inside], y[inside]


def _stretch(x: NDArray, y: NDArray, window: Window, main: Peak) -> Stretch:
    step = np.median(np.diff(x))
    if window[1] - window[0] < FEWEST_POINTS * step:
        window = main.apex - 5 * step, main.apex + 5 * step
    return Stretch(*_inside(x, y, window), main.width)


def _models(
    stretch: Stretch, main: Peak, count: int | None
) -> tuple[list[Model], list[float], int]:
    """Those that were tried, their R_abs, and which is the optimal one."""
    models, scores, best = [], [], 0
    for model in islice(stretch.models(main.apex, main.width), count or _MOST_GAUSSIANS):
        models.append(model)
        scores.append(stretch.r_abs(model))
        gain = scores[best] - scores[-1]
        if count or gain > min(_PLATEAU, max(scores[best] / 2, _EXACT)):
            best = len(models) - 1
        elif len(models) > 1:
            break
    return models, scores, best


def _main_parts(model: Model, main: Peak, r_abs: float) -> NDArray:
    """The Gaussians that share the main peak's summit, as several do if it merely tails."""
    _, centres, sigmas = model.peaks.T
    first = np.argmax(model.areas(main.left, main.right))
    close = np.abs(centres - centres[first]) < _ONE_SUMMIT * np.maximum(sigmas, sigmas[first])
    close &= (centres > main.left) & (centres < main.right) & (r_abs > _EXACT)
    close[first] = True
    return close


def _purity(model: Model, pool: Window, joined: NDArray | None = None) -> float | None:
    """The largest share of the pool that one Gaussian has, or those that are ``joined``."""
    areas = model.areas(*pool)
    largest = areas.max() if joined is None else max(areas.max(), areas[joined].sum())
    return float(largest / areas.sum()) if areas.sum() > 1e-6 * model.areas().sum() else None


def _peak_rows(model: Model, pool: Window, joined: NDArray) -> list[dict[str, Any]]:
    areas, pooled = model.areas(), model.areas(*pool)
    columns = {
        "position": model.peaks[:, 1],
        "height": model.peaks[:, 0],
        "sigma": model.peaks[:, 2],
        "fwhm": FULL_WIDTH * model.peaks[:, 2],
        "area": areas,
        "fraction": areas / (areas.sum() + 1e-300),
        "pool_fraction": pooled / (pooled.sum() + 1e-300),
    }
    columns["main"] = joined
    return [{name: v[n].item() for name, v in columns.items()} for n in range(len(areas))]


def _warnings(x: NDArray, y: NDArray, main: Peak, tried: list[dict[str, Any]]) -> list[str]:
    found = []
    window = tried[0]["low"], tried[0]["high"]
    if series.clipped_from(*_inside(x, y, window), 0.1 * main.width) is not None:
        found.append(
            "The detector is saturated, so the peaks are cut off and SEC_R1 and SEC_PP mean "
            "little. Load less, or choose another --channel."
        )
    if main.apex > x[-1] - 0.1 * np.ptp(x) and len(tried) > 1:
        found.append(
            f"The highest peak, at {main.apex:.4g}, is near the end of the trace. If it is salt "
            "or imidazole, give a --window that leaves it out."
        )
    low, high = (pick(tried, key=lambda row: row["sec_r1"]) for pick in (min, max))
    if low["sec_r1"] < SEC_R1_CUT <= high["sec_r1"]:
        found.append(
            f"SEC_R1 is {low['sec_r1']:.2f} over {low['name']} and {high['sec_r1']:.2f} over "
            f"{high['name']}, either side of HyXG-1's cut at "
            f'{SEC_R1_CUT}. Where the tree reaches that cut, the first gives the outlook "poor, '
            'slightly better", and the second "poor" unless disorder and DLS raise it. '
            "Give --window to settle it."
        )
    return found


def sec(source: str | os.PathLike | Export, **options: Any) -> SecResult:
    """SEC_R1, SEC_PP and the Gaussian peaks of a run. The options are those of `Sec`.

    ``source`` is an export, or what `jaxsed.assays.read` made of one.
    """
    settings = Sec(**options)
    export = source if isinstance(source, Export) else read(source, "sec")
    label, run = export.book.label, chromatograms.select_trace(export, settings.channel)
    x, y = run.position, run.signal
    extent = f"{x[0]:.4g} to {x[-1]:.4g} {run.position_unit}".strip()
    if settings.window and len(_inside(x, y, settings.window)[0]) < FEWEST_POINTS:
        raise InputError(f"--window holds too few readings. {label} runs from {extent}.")
    peaks = windows.notable_peaks(*_inside(x, y, settings.window or (-np.inf, np.inf)))
    if not peaks:
        where = " in the --window" if settings.window else ""
        raise InputError(
            f"{label} has no peak{where} that stands out from the noise of {run.channel}. "
            f"Check the file, the --channel and the --window; it runs from {extent}."
        )
    main = peaks[0]
    choices = {"given": settings.window} if settings.window else windows.plausible(x, y, peaks)
    stretches = [_stretch(x, y, window, main) for window in choices.values()]
    models, scores, best = _models(stretches[0], main, settings.gaussians)
    firsts = [scores[0], *(s.r_abs(next(s.models(main.apex, main.width))) for s in stretches[1:])]
    tried = [
        {"name": name, "low": window[0], "high": window[1], "sec_r1": score}
        for (name, window), score in zip(choices.items(), firsts, strict=True)
    ]
    window, collected = next(iter(choices.values())), pooling.fractions(export.traces)
    pool, origin = pooling.pool(collected, main, settings)
    if pool[0] >= x[-1] or pool[1] <= x[0]:
        raise InputError(f"--pool lies outside the run. {label} runs from {extent}.")
    model = models[best]._replace(peaks=models[best].peaks[np.argsort(models[best].peaks[:, 1])])
    joined = _main_parts(model, main, scores[best])
    purity, warnings = _purity(model, pool, joined), run.warnings + _warnings(x, y, main, tried)
    if purity is None:
        warnings.append("No fitted peak lies in the pool, so SEC_PP is missing. Check --pool.")
    elif pool[0] < window[0] - main.width or pool[1] > window[1] + main.width:
        warnings.append(
            "The pool reaches beyond the window, where nothing is fitted. Widen --window."
        )
    at, signal, _ = thinned(x, y, 3000)
    fitted = np.where((at >= window[0]) & (at <= window[1]), at, np.nan)
    return SecResult(
        **provenance(
            label=label,
            settings={"sec": vars(settings)},
            checksums={label: export.book.checksum},
            warnings=warnings,
            device="cpu",
        ),
        layout=export.layout.name,
        channel=run.channel,
        channels=run.channels,
        position_unit=run.position_unit,
        signal_unit=run.signal_unit,
        sec_r1=scores[0],
        sec_r1_range=[min(firsts), max(firsts)],
        straddles_cut=min(firsts) < SEC_R1_CUT <= max(firsts),
        sec_pp=purity,
        sec_pp_one_gaussian=_purity(model, pool),
        window=list(window),
        windows=tried,
        pool=list(pool),
        pool_origin=origin,
        fractions=collected,
        peaks=_peak_rows(model, pool, joined),
        models=[
            {"gaussians": n + 1, "r_abs": score, "purity": _purity(one, pool), "optimal": n == best}
            for n, (one, score) in enumerate(zip(models, scores, strict=True))
        ],
        position=at,
        readings=signal,
        fit_one=models[0].signal(fitted),
        fit=model.signal(fitted),
        background=model.background(fitted),
        gaussians=model.gaussians(fitted),
    )
