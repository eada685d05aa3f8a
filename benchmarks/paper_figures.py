"""The paper's figures, drawn from the fits of `paper_studies`."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from paper_studies import Fits

from jaxsed.report.distribution import plain
from jaxsed.report.velocity.shapes import draw_plane

_S = "Sedimentation coefficient (S)"


def _panels(title: str, rows: int = 1, columns: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3 + 4 * columns, 1.2 + 3 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _finish(axes: Axes, x: str = _S, y: str = "c(s)", **more: Any) -> None:
    axes.set(xlabel=x, ylabel=y, **more)
    axes.legend(frameon=False, fontsize=8)
    plain(axes)


def _prior(axes: Axes, fit: Any, height: float, colour: str, label: str | None = "prior") -> None:
    axes.plot(fit.grid, height * fit.c_prior / fit.c_prior.max(), ":", c=colour, label=label)


def equilibrium(fits: Fits) -> Figure:
    figure, (axes,) = _panels("Figure 1: equilibrium of 30, 50 and 80 kDa")
    for (name, fit), colours in zip(fits.items(), (("C0", "C2"), ("C3", "C4")), strict=True):
        axes.plot(fit.grid, fit.c_flat, "--", c=colours[0], label=f"{name}, flat prior")
        axes.plot(fit.grid, fit.c, c=colours[1], label=f"{name}, 30 and 50 kDa expected")
    _prior(axes, fits["me"], fits["me"].c.max(), "k")
    _finish(axes, "Molar mass (kDa)", "c(M)")
    return figure


def similar_proteins(fits: Fits) -> Figure:
    figure, (axes,) = _panels("Stand-in for Figure 2: IgG and aldolase")
    for name, colour in (("unregularised", "0.7"), ("IgG", "C0"), ("aldolase", "C2")):
        axes.plot(fits[name].s, fits[name].c, c=colour, label=name)
    mixture = fits["mixture"]
    axes.plot(mixture.s, mixture.c_flat, c="k", label="mixture, flat prior")
    axes.plot(mixture.s, mixture.c, c="C3", label="mixture, both expected")
    _prior(axes, mixture, mixture.c.max(), "C3")
    _finish(axes, xlim=(5.5, 10), ylim=(0, 1.8 * mixture.c.max()))
    return figure


def impostors(fits: Fits) -> Figure:
    figure, panels = _panels("Figure 3: correct and impostor priors", 3)
    for panel, axes in zip("ABC", panels, strict=True):
        flat = fits[f"{panel} correct"]
        axes.plot(flat.s, flat.c_flat / flat.c_flat.max(), c="k", label="flat prior")
        styles = {"ls-g": "C2", "unregularised": "0.75", "correct": "C3", "impostor": "C0"}
        for name, colour in styles.items():
            fit = fits[f"{panel} {name}"]
            label = name + " (conflict)" * fit.prior_conflict
            axes.plot(fit.s, fit.c / fit.c.max(), c=colour, label=label)
            if fit.prior:
                _prior(axes, fit, 1, colour, None)
        _finish(axes, y="c(s), normalised", xlim=(6.2, 8.4), title=panel)
    return figure


def size_and_shape(fits: Fits) -> Figure:
    figure, panels = _panels("Figure 4: 7 S at f/f0 1.32 and 7.5 S at 1.74; c(s,*) in red", 2, 2)
    for (name, fit), axes in zip(fits.items(), panels, strict=True):
        draw_plane(axes, fit.s, fit.ff0_grid[:, None], fit.c_size_shape, "f/f0")
        axes.plot(fit.s, 1 + 0.25 * fit.c / fit.c.max(), c="C3")
        axes.set_title(name)
    return figure


def trace_dimer(fits: Fits) -> Figure:
    figure, (whole, close) = _panels("Figure 5: 0.25% of dimer at 10 S", 1, 2)
    for axes in (whole, close):
        for name, colour in (("flat", "C0"), ("prior", "C3")):
            axes.plot(fits[name].s, fits[name].c, c=colour, label=name)
    whole.plot(fits["ls-g"].s, fits["ls-g"].c, c="C2", label="ls-g*(s)")
    _finish(whole, yscale="log", ylim=(1e-4, 20))
    _finish(close, xlim=(8, 15), ylim=(0, 1.5 * fits["prior"].c[fits["prior"].s > 8.5].max()))
    return figure


def slow_complex(fits: Fits) -> Figure:
    figure, (axes,) = _panels("Stand-in for Figure 6: two peptides and their long-lived complex")
    for (name, fit), colour in zip(fits.items(), ("C0", "C2", "k"), strict=False):
        axes.plot(fit.s, fit.c_flat, c=colour, label=f"{name}, flat prior")
        if name != "mixture":
            axes.plot(fit.s, fit.c, ":", c=colour, label=f"{name}, delta prior")
    mixture, sharpened = fits["mixture"], fits["sharpened"]
    axes.plot(mixture.s, mixture.c, c="C3", label="mixture, free peptides expected")
    axes.plot(sharpened.s, sharpened.c, ":", c="C3", label="then a delta prior")
    _finish(axes, xlim=(0.4, 2.2))
    return figure


def _series(title: str, fits: Fits) -> Figure:
    figure, (flat, own) = _panels(title, 1, 2)
    for number, (name, fit) in enumerate(fits.items()):
        c, colour = fit.c / fit.total_signal, f"C{number}"
        flat.plot(fit.s, fit.c_flat / fit.total_signal, c=colour, label=name)
        own.plot(fit.s, c, c=colour, label=name + " (conflict)" * fit.prior_conflict)
        _prior(own, fit, c.max(), colour, None)
    _finish(flat, y="c(s) / loading", title="flat prior")
    _finish(own, y="c(s) / loading", title="with the prior (dotted)")
    return figure


def fast_complex(fits: Fits) -> Figure:
    return _series("Figure 7: a fast A + B ⇌ AB, with Gilbert-Jenkins priors", fits)


def fast_dimer(fits: Fits) -> Figure:
    return _series("Figure 8: a fast monomer and dimer, taken for stable species", fits)
