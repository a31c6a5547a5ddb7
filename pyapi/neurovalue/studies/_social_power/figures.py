"""Power by people, for the two principles."""

from functools import partial

import numpy as np

from neurovalue.presentation._canvas import Canvas, Drawings
from neurovalue.presentation._style import HIGH, INK, LOW, power_axes
from neurovalue.studies._social_power.result import OUTCOMES, SocialPowerResult


def power(result: SocialPowerResult, canvas: Canvas) -> None:
    (panel,) = canvas.grid(1, 1, 1.9)
    for (outcome, label), colour in zip(OUTCOMES.items(), (LOW, HIGH, INK), strict=True):
        panel.semilogx(result.people, 100 * result.power[outcome], "o-", color=colour, label=label)
    power_axes(panel, result.settings.target, float(np.ptp(np.log10(result.people))))
    panel.set_xlabel("People analysed")
    panel.legend(loc="best")


def drawings(result: SocialPowerResult) -> Drawings:
    return {"power": partial(power, result)}


EXAMPLE = """
>>> result = nv.studies.social_power(people=[12, 20], n_resamples=3, rng=1)
"""
FIGURES = {"power": "For skill and luck, it is by people."}
