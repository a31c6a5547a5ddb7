"""The calibrated tests, and Figure 3: the population's path."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from neurovalue._wording import number, p_equals, percent
from neurovalue.neural._curvature import CurvatureResult
from neurovalue.neural._manifold import Components
from neurovalue.neural._published import PublishedTest
from neurovalue.presentation._canvas import Canvas
from neurovalue.presentation._style import (
    CONTROL,
    GREY,
    INK,
    against_controls,
    against_null,
    blank,
    both_fits,
    whole_ticks,
)
from neurovalue.studies._geometry.result import Population

_MOST_COMPONENTS = 10


def calibrated(curvature: CurvatureResult, canvas: Canvas) -> None:
    (*nulls, sizes) = canvas.grid(1, 3)
    tests = {"Nonlinearity": curvature.nonlinearity, "Bend": curvature.bend}
    for place, (panel, (name, test)) in enumerate(zip(nulls, tests.items(), strict=True)):
        if test.null_histogram is None:
            blank(panel, name, "not tested")
            continue
        against_null(panel, test.null_histogram, test.statistic, GREY)
        title = f"{name}\n{p_equals(test.pvalue)}"
        panel.set(title=title, xlabel="Statistic", ylabel="Share of resamples")
        sizes.plot([place, place], 100 * np.array(test.interval), color=INK, clip_on=False)
        sizes.plot(place, 100 * test.effect, "o", color=INK, ms=4.5, clip_on=False)
    sizes.set_xticks([0, 1], ["Nonlinear\nin value", "Off the\nbest line"])
    sizes.set(title="Effect sizes\nwith 95% intervals", ylabel="Value-related variance (%)")
    sizes.set(xlim=(-0.6, 1.6), ylim=(0, None))


def distances(population: Population, canvas: Canvas) -> None:
    (matrix, pairs) = canvas.grid(1, 2, 1.9)
    found = population.distances
    bins = population.bins
    edges = np.arange(bins + 1) + 0.5
    mesh = matrix.pcolormesh(edges, edges, found.matrix, cmap="magma", lw=0.2, edgecolors="face")
    matrix.set(title="Distance between bins", xlabel="Value bin", ylabel="Value bin", aspect=1)
    matrix.set_anchor("W")
    whole_ticks(matrix.xaxis, matrix.yaxis)
    assert matrix.figure
    bar = matrix.figure.colorbar(mesh, matrix.inset_axes((1.06, 0, 0.05, 1)), label="Distance")
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    low, high = np.triu_indices(bins, 1)
    pairs.plot((high - low) / (bins - 1), found.matrix[low, high], "o", color=GREY, ms=2.5, mew=0)
    ends = np.array([1 / (bins - 1), 1])
    pairs.plot(ends, np.polyval(found.regression.coefficients[::-1], ends), color=INK)
    title = f"Every pair of bins\nR² = {number(found.regression.r_squared)}"
    pairs.set(title=title, xlabel="Difference in value bin, from 0 to 1", ylabel="Distance")


def _path(panel: Axes, components: Components, title: str, shades: str = "Greys") -> None:
    path = components.path
    first, second = map(percent, components.variance_explained[:2])
    if len(path.x) > 3:  # any three points lie on a parabola
        both_fits(panel, path)
    colours = colormaps[shades](np.linspace(0.15, 1, len(path.x)))
    panel.scatter(path.x, path.y, 18, colours, edgecolors=INK, linewidths=0.4, zorder=3)
    panel.set(title=title, xlabel=f"PC1 ({first})", ylabel=f"PC2 ({second})")
    panel.margins(0.08)
    panel.set_aspect("equal", adjustable="datalim")


def components(population: Population, published: PublishedTest, canvas: Canvas) -> None:
    (data, control, spectrum) = canvas.grid(1, 3, 1.6)
    _path(data, population.components, "Data")
    shares = 100 * population.components.variance_explained[:_MOST_COMPONENTS]
    ranks = np.arange(len(shares)) + 1
    if population.control_components is None:
        blank(control, "One linearized control")
    else:
        _path(control, population.control_components, "One linearized control", "Purples")
        compared = (published.pc1, published.pc2, *published.higher)[: len(shares)]
        low, high = 100 * np.array([c.control_interval for c in compared]).T
        spectrum.fill_between(ranks, low, high, color=CONTROL, alpha=0.35, lw=0)
        means = [100 * c.control_mean for c in compared]
        spectrum.plot(ranks, means, color=CONTROL, label="controls")
    spectrum.plot(ranks, shares, "o-", color=INK, label="data")
    spectrum.set(title="Variance explained", xlabel="Component", ylabel="Variance (%)")
    spectrum.set_ylim(bottom=0)
    spectrum.legend(loc="upper right")
    whole_ticks(spectrum.xaxis)


def _first_two(panels: list[Axes], published: PublishedTest) -> None:
    for panel, name, test in zip(panels, "12", (published.pc1, published.pc2), strict=True):
        against_controls(panel, test, f"PC{name}, as published", f"Variance on PC{name} (%)", 100)


def published(test: PublishedTest, canvas: Canvas) -> None:
    (*histograms, check) = canvas.grid(1, 3)
    _first_two(histograms, test)
    rates = [test.pc1.shuffle_rejection_rate, test.pc2.shuffle_rejection_rate]
    check.bar([0, 1], 100 * np.array(rates), 0.55, color=GREY)
    check.set_xticks([0, 1], [f"PC{k}\n{percent(rate)}" for k, rate in enumerate(rates, 1)])
    check.axhline(5, color=INK, ls="--", lw=0.8)
    check.set(title="False alarms on shuffled labels\ndashes: the expected 5%")
    check.set(ylabel="Shuffles with p ≤ 0.05 (%)", ylim=(0, 100), yticks=[0, 25, 50, 75, 100])


def subset(name: str, population: Population, test: PublishedTest, canvas: Canvas) -> None:
    (path, *histograms) = canvas.grid(1, 3)
    _path(path, population.components, f"{name.capitalize()} offers")
    _first_two(histograms, test)
