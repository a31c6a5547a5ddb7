"""Figure 4: linear decoders."""

import numpy as np
from matplotlib.axes import Axes

from neurovalue.neural._decoder_errors import halves
from neurovalue.neural._decoding import Decoding
from neurovalue.presentation._canvas import Canvas
from neurovalue.presentation._style import (
    CONTROL,
    GREY,
    HIGH,
    INK,
    LOW,
    against_controls,
    blank,
    whole_ticks,
)


def _decoded(panel: Axes, result: Decoding, decoder: int, trained: slice, colour: str) -> None:
    mean = result.decoded_bins[decoder]
    sem = result.decoded_sem[decoder]
    bins = np.arange(len(mean)) + 1
    panel.vlines(bins, mean - sem, mean + sem, colour, lw=0.6)
    panel.plot(bins, mean, "o", color=colour, mfc="white", mew=0.6, ms=2.8)
    panel.plot(bins[trained], mean[trained], "o", color=colour, mew=0.6, ms=2.8)


def _frame(panel: Axes, bins: int, title: str) -> None:
    panel.plot([1, bins], [1, bins], ":", color=GREY, zorder=0)
    panel.set(title=title, xlabel="True bin", ylabel="Decoded bin")
    whole_ticks(panel.xaxis, panel.yaxis)


def decoding(result: Decoding, canvas: Canvas) -> None:
    (full, rmse, sine, half, angle, low, high, beyond) = canvas.grid(2, 4, 1.15)
    bins = result.decoded_bins.shape[1]
    _decoded(full, result, 0, slice(None), INK)
    _frame(full, bins, "Full range")
    if np.isnan(result.decoded_bins[1]).all():
        blank(half, "Half ranges")
    else:
        for decoder, trained, colour in zip((1, 2), halves(bins), (LOW, HIGH), strict=True):
            _decoded(half, result, decoder, trained, colour)
        _frame(half, bins, "Half ranges")
    for panel, comparison, title, label in (
        (rmse, result.rmse_bins, "Error", "RMSE (bins)"),
        (sine, result.sine_advantage, "Sine against line", "SSE difference × 1,000"),
        (angle, result.angle_deg, "Angle between halves", "Angle (degrees)"),
        (low, result.low_trained_slope_change, "Low-trained", "Change of slope"),
        (high, result.high_trained_slope_change, "High-trained", "Change of slope"),
    ):
        against_controls(panel, comparison, title, label, 1000 if panel is sine else 1)
        panel.locator_params("x", nbins=3)
    _out_of_range(beyond, result)


def _out_of_range(panel: Axes, result: Decoding) -> None:
    errors = (result.low_trained_rmse_bins, result.high_trained_rmse_bins)
    if np.isnan(errors[0].observed):
        blank(panel, "Error out of range")
        return
    for place, (error, colour) in enumerate(zip(errors, (LOW, HIGH), strict=True)):
        panel.plot(
            [place, place], error.control_interval, color=CONTROL, lw=6, solid_capstyle="butt"
        )
        panel.plot(place, error.observed, "o", color=colour, ms=4.5)
    panel.set_xticks([0, 1], ["Low-\ntrained", "High-\ntrained"])
    panel.set(title="Error out of range", ylabel="RMSE (bins)", xlim=(-0.6, 1.6))
    panel.margins(y=0.12)
