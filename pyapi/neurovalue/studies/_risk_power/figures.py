"""Power by people and trials, for each test of risky choice."""

from functools import partial

import numpy as np
from matplotlib import colormaps

from neurovalue._wording import number
from neurovalue.presentation._canvas import Canvas, Drawings
from neurovalue.presentation._style import power_axes
from neurovalue.studies._risk_power.result import RiskPowerResult

_TITLES = {
    "bias": "One group's bias of {}",
    "shift": "A shift in bias of {}",
    "factor": "Thresholds {} times as large",
}


def power(result: RiskPowerResult, canvas: Canvas) -> None:
    panels = canvas.grid(1, len(_TITLES), 1.8)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(result.trials)))
    for panel, (test, title) in zip(panels, _TITLES.items(), strict=True):
        for trials, curve, colour in zip(result.trials, result.power[test], colours, strict=True):
            panel.semilogx(result.people, 100 * curve, color=colour, label=f"{trials:,}")
        power_axes(panel, result.settings.target, float(np.ptp(np.log10(result.people))))
        panel.set_title(title.format(number(getattr(result.settings, test))))
        panel.set_xlabel("People in a cohort")
    panels[0].legend(title="Trade-offs", loc="best")


def drawings(result: RiskPowerResult) -> Drawings:
    return {"power": partial(power, result)}


EXAMPLE = """
>>> result = nv.studies.risk_power(n_resamples=20, rng=1)
"""
FIGURES = {
    "power": "For risky choice, it is by people and trials.",
}
