"""Figure 2: single neurons."""

import numpy as np
from matplotlib.axes import Axes

from neurovalue._wording import number
from neurovalue.neural._tuning import NeuronTuning, Tuning
from neurovalue.presentation._canvas import Canvas
from neurovalue.presentation._style import GREY, HIGH, LOW, blank, both_fits, shortened, whole_ticks
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._geometry.result import Population

_KINDS = {"Quadratic": HIGH, "Other tuned": LOW, "Untuned": GREY}
_EXAMPLES = 3


def _by_kind(tuning: Tuning) -> list[list[NeuronTuning]]:
    """The clearest example of each kind first."""
    tuned = [n for n in tuning.neurons if n.pvalue <= ALPHA]
    quadratic = [n for n in tuned if n.mandel_rank_pvalue <= ALPHA]
    others = [n for n in tuned if not n.mandel_rank_pvalue <= ALPHA]
    return [
        sorted(quadratic, key=lambda n: n.mandel_rank_pvalue),
        sorted(others, key=lambda n: -n.information_bits),
        sorted((n for n in tuning.neurons if n.pvalue > ALPHA), key=lambda n: -n.pvalue),
    ]


def _is_untested(tuning: Tuning, kind: str) -> bool:
    return kind == "Quadratic" and tuning.tuned > 0 and not tuning.mandel_tested


def _why_none(tuning: Tuning, kind: str) -> str:
    return "not tested" if _is_untested(tuning, kind) else "no such neuron"


def examples(tuning: Tuning, unit: str, canvas: Canvas) -> None:
    kinds = _by_kind(tuning)
    rows = min(max(map(len, kinds)), _EXAMPLES)
    panels = canvas.grid(rows, len(_KINDS), 0.8)
    for column, (neurons, (kind, colour)) in enumerate(zip(kinds, _KINDS.items(), strict=True)):
        for row, panel in enumerate(panels[column :: len(_KINDS)]):
            if row >= len(neurons):
                blank(panel, *(("", "") if row else (kind, _why_none(tuning, kind))))
                continue
            curve = neurons[row].curve
            name = shortened(neurons[row].neuron)
            bins = np.arange(len(curve.mean)) + 1
            panel.vlines(bins, curve.mean - curve.sem, curve.mean + curve.sem, colour, lw=0.7)
            panel.plot(bins, curve.mean, "o-", color=colour, lw=0.7, ms=2.5)
            panel.set(title=f"{kind}\nneuron {name}", xlabel="Value bin", ylabel=unit)
            whole_ticks(panel.xaxis)


def _kinds(panel: Axes, tuning: Tuning) -> None:
    sizes = list(map(len, _by_kind(tuning)))
    bars = panel.bar(range(len(_KINDS)), sizes, color=list(_KINDS.values()))
    labels = [
        "not\ntested" if _is_untested(tuning, kind) else str(size)
        for kind, size in zip(_KINDS, sizes, strict=True)
    ]
    panel.bar_label(bars, labels)
    panel.set_xticks(range(len(_KINDS)), [kind.replace(" ", "\n") for kind in _KINDS])
    panel.margins(y=0.12)
    panel.set(title="Kinds of tuning", ylabel="Neurons")
    whole_ticks(panel.yaxis)


def _shapes(panel: Axes, tuning: Tuning) -> None:
    title = "Piecewise-linear classes"
    if not tuning.piecewise_tested:
        blank(panel, title, "not tested")
        return
    counts = tuning.piecewise_shapes
    panel.bar_label(panel.barh(range(len(counts)), list(counts.values()), color=LOW), padding=2)
    panel.set_yticks(range(len(counts)), list(counts))
    panel.set(title=title, xlabel="Tuned neurons")
    panel.set_xlim(0, 1.15 * max(*counts.values(), 1))
    panel.invert_yaxis()
    whole_ticks(panel.xaxis)


def summary(tuning: Tuning, population: Population | None, unit: str, canvas: Canvas) -> None:
    (kinds, shapes, mean) = canvas.grid(1, 3)
    _kinds(kinds, tuning)
    _shapes(shapes, tuning)
    if population is None:
        blank(mean, "Mean response")
        return
    fits = population.mean_response
    sem = population.mean_response_sem
    mean.vlines(fits.x, fits.y - sem, fits.y + sem, GREY, lw=0.7)
    mean.plot(fits.x, fits.y, "o", color=LOW)
    both_fits(mean, fits)
    title = f"Mean response\nthe line's AIC weight: {number(fits.linear_weight_aic)}"
    mean.set(title=title, xlabel="Value bin, from 0 to 1", ylabel=unit)
