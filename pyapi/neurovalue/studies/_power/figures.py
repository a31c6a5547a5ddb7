"""Power by neurons and trials."""

from functools import partial

import numpy as np
from matplotlib import colormaps

from neurovalue.presentation._canvas import Canvas, Drawings
from neurovalue.presentation._style import INK, blank, logarithmic, power_axes
from neurovalue.studies._power.result import PowerResult

_MOST_LABELS = 10


def power(result: PowerResult, canvas: Canvas) -> None:
    (curves, needed) = canvas.grid(1, 2, 2.1)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(result.neurons)))
    every = -(-len(result.neurons) // _MOST_LABELS)
    for k, (neurons, curve) in enumerate(zip(result.neurons, result.power, strict=True)):
        label = None if k % every else f"{neurons:,}"
        curves.semilogx(result.trials, 100 * curve, color=colours[k], label=label)
    power_axes(curves, result.settings.target, 3)
    curves.set(title="The chance of the verdict “curved”", xlabel="Trials for each neuron")
    curves.legend(title="Neurons", loc="best")
    title = f"Needed for {100 * result.settings.target:g}% power"
    known = np.isfinite(result.trials_needed)
    if not known.any():
        blank(needed, title, "out of reach")
        return
    x = np.array(result.neurons)[known]
    y = result.trials_needed[known]
    needed.loglog(x, y, color=INK, lw=0.9)
    needed.scatter(x, y, 22, colours[known], zorder=3)
    needed.set(title=title, xlabel="Neurons", ylabel="Trials for each neuron")
    needed.set(xlim=(x.min() / 1.6, x.max() * 1.6), ylim=(y.min() / 1.6, y.max() * 1.6))
    for axis, numbers in ((needed.xaxis, x), (needed.yaxis, y)):
        logarithmic(axis, float(np.ptp(np.log10(numbers))))


def drawings(result: PowerResult) -> Drawings:
    return {"power": partial(power, result)}


EXAMPLE = """
>>> result = nv.studies.power(n_resamples=20, rng=1)
"""
FIGURES = {
    "power": "Draw the power by neurons and trials.",
}
