"""Power by people and trials, for each test of risky choice."""

from functools import partial

import numpy as np
from matplotlib import colormaps

from neurovalue._wording import number
from neurovalue.choice._recovery import ADAPTIVE
from neurovalue.presentation._canvas import Canvas, Drawings
from neurovalue.presentation._style import GREY, HIGH, LOW, power_axes
from neurovalue.studies._risk.figures import SHOWN
from neurovalue.studies._risk_power.result import RiskPowerResult

_MOST_COLUMNS = 4
_PARAMETERS = {"point_of_equivalence": "point", "threshold": "threshold"}
_TITLES = {
    "bias": "One group's bias of {}",
    "shift": "A shift in bias of {}",
    "factor": "Thresholds {} times as large",
}


def power(result: RiskPowerResult, canvas: Canvas) -> None:
    panels = canvas.grid(1, len(_TITLES), 1.8)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(result.trials)))
    for panel, (test, title) in zip(panels, _TITLES.items(), strict=True):
        for k, curve in enumerate(result.power[test]):
            colour = HIGH if result.blocks[k] == ADAPTIVE else colours[k]
            panel.semilogx(result.people, 100 * curve, color=colour, label=_length(result, k))
        power_axes(panel, result.settings.target, float(np.ptp(np.log10(result.people))))
        panel.set_title(title.format(number(getattr(result.settings, test))))
        panel.set_xlabel("People in a cohort")
    panels[0].legend(title="Trade-offs", loc="best")


def _length(result: RiskPowerResult, k: int) -> str:
    return f"{result.trials[k]:,}" + (", adaptive" if result.blocks[k] == ADAPTIVE else "")


def recovery(result: RiskPowerResult, canvas: Canvas) -> None:
    columns = min(len(result.recovery), _MOST_COLUMNS)
    shown = np.linspace(0, len(result.recovery) - 1, columns).round().astype(int)
    panels = canvas.grid(2, columns, 1.2)
    for column, k in enumerate(shown.tolist()):
        for row, (name, title) in enumerate(_PARAMETERS.items()):
            panel = panels[row * columns + column]
            found = getattr(result.recovery[k], name)
            ends = SHOWN[name]
            panel.plot(ends, ends, color=GREY, lw=0.7)
            panel.plot(
                found.truth.clip(*ends),
                found.estimates.clip(*ends),
                ".",
                color=LOW,
                alpha=0.5,
                mew=0,
            )
            panel.set(title=_length(result, k), xlabel=f"True {title}", ylabel="Estimate")
            if name == "threshold":
                panel.set(xscale="log", yscale="log")
                panel.set_xticks([0.1, 1], ["0.1", "1"])
                panel.set_yticks([0.1, 1], ["0.1", "1"])


def drawings(result: RiskPowerResult) -> Drawings:
    draw: Drawings = {"power": partial(power, result)}
    if result.recovery:
        draw["recovery"] = partial(recovery, result)
    return draw


EXAMPLE = """
>>> result = nv.studies.risk_power(n_resamples=20, rng=1)
"""
FIGURES = {
    "power": "For risky choice, it is by people and trials.",
    "recovery": "Draw simulated people's estimates against their true parameters.",
}
