"""Power by neurons and trials."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from neurovalue.plot.style import GREY, INK, blank, grid
from neurovalue.studies._power.result import PowerResult

_MOST_LABELS = 10


def _logarithmic(axis: Axis, decades: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,)))
    axis.set_major_formatter("{x:,.0f}")
    axis.set_minor_formatter(NullFormatter())


def power_axes(panel: Axes, target: float, decades: float) -> None:
    panel.axhline(100 * target, color=GREY, ls="--", lw=0.8, zorder=0)
    panel.set(ylabel="Power (%)", ylim=(0, 102), yticks=range(0, 101, 20))
    _logarithmic(panel.xaxis, decades)


def power(result: PowerResult) -> Figure:
    figure, (curves, needed) = grid(1, 2, 2.1)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(result.neurons)))
    every = -(-len(result.neurons) // _MOST_LABELS)
    for k, (neurons, curve) in enumerate(zip(result.neurons, result.power, strict=True)):
        label = None if k % every else f"{neurons:,}"
        curves.semilogx(result.trials, 100 * curve, color=colours[k], label=label)
    power_axes(curves, result.settings.target, 3)
    curves.set(title="The chance of the verdict “curved”", xlabel="Trials for each neuron")
    curves.legend(title="Neurons", loc="best")
    title, known = (
        f"Needed for {100 * result.settings.target:g}% power",
        np.isfinite(result.trials_needed),
    )
    if not known.any():
        blank(needed, title, "out of reach")
        return figure
    x, y = np.array(result.neurons)[known], result.trials_needed[known]
    needed.loglog(x, y, color=INK, lw=0.9)
    needed.scatter(x, y, 22, colours[known], zorder=3)
    needed.set(title=title, xlabel="Neurons", ylabel="Trials for each neuron")
    needed.set(xlim=(x.min() / 1.6, x.max() * 1.6), ylim=(y.min() / 1.6, y.max() * 1.6))
    for axis, numbers in ((needed.xaxis, x), (needed.yaxis, y)):
        _logarithmic(axis, float(np.ptp(np.log10(numbers))))
    return figure
