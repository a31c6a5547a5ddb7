"""Power by people and trials, for each test of risky choice."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from neurovalue.plot.power import power_axes
from neurovalue.plot.style import grid
from neurovalue.studies._risk_power.result import RiskPowerResult
from neurovalue.wording import number

_TITLES = {
    "bias": "One group's bias of {}",
    "shift": "A shift in bias of {}",
    "factor": "Thresholds {} times as large",
}


def power(result: RiskPowerResult) -> Figure:
    figure, panels = grid(1, len(_TITLES), 1.8)
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(result.trials)))
    for panel, (test, title) in zip(panels, _TITLES.items(), strict=True):
        for trials, curve, colour in zip(result.trials, result.power[test], colours, strict=True):
            panel.semilogx(result.people, 100 * curve, color=colour, label=f"{trials:,}")
        power_axes(panel, result.settings.target, float(np.ptp(np.log10(result.people))))
        panel.set_title(title.format(number(getattr(result.settings, test))))
        panel.set_xlabel("People in a cohort")
    panels[0].legend(title="Trade-offs", loc="best")
    return figure
