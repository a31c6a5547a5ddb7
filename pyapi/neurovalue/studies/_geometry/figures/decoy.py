"""Figure 5a to 5c: decoy effects in decoding, and the normalisation control."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from neurovalue.neural._decoy_effect import Slopes
from neurovalue.presentation._canvas import Canvas
from neurovalue.presentation._style import CONTROL, GREY, HIGH, INK, LOW, blank, strips, whole_ticks
from neurovalue.studies._geometry.result import DecoyPair, Decoys, Normalisation, SimulatedDecoys


def _slopes(panel: Axes, title: str, groups: Mapping[str, tuple[Slopes, Slopes]]) -> None:
    """For each label, two sets of slopes side by side: black, then purple."""
    for side, colour in enumerate((INK, CONTROL)):
        places = [k + 0.36 * (side - 0.5) for k in range(len(groups))]
        strips(panel, places, [pair[side].slopes for pair in groups.values()], colour, 0.26)
    panel.axhline(0, color=GREY, lw=0.6, zorder=0)
    panel.set_xticks(range(len(groups)), list(groups))
    panel.set(title=title, ylabel="Decoy slope", xlim=(-0.55, len(groups) - 0.45))


def _pair(panel: Axes, name: str, found: DecoyPair | None) -> None:
    if found is None:
        blank(panel, f"{name} pair")
        return
    scored = {"Held-out": found.held_out, "In-sample": found.in_sample}
    title = f"{name} pair\nbins {found.pair[0]} and {found.pair[1]}"
    _slopes(panel, title, {label: (d, d.control) for label, d in scored.items()})


def decoys(found: Decoys, canvas: Canvas) -> None:
    (curves, top, middle) = canvas.grid(1, 3, 1.6)
    for effect, marker in ((found.held_out, "o-"), (found.in_sample, "s:")):
        for slopes, colour in ((effect.control, CONTROL), (effect, INK)):
            x = np.linspace(0, 1, len(slopes.accuracy))
            curves.plot(x, 100 * slopes.accuracy, marker, color=colour, ms=2, lw=0.8)
    curves.set(title="Top pair\nheld-out (solid), in-sample (dotted)")
    curves.set(xlabel="Worst offer's bin, from 0 to 1", ylabel="Accuracy (%)")
    _pair(top, "Top", found)
    _pair(middle, "Middle", found.middle)


def simulated(found: Mapping[str, SimulatedDecoys], canvas: Canvas) -> None:
    (curves, slopes) = canvas.grid(1, 2, 1.4)
    curved = found["curved"]
    linear = found["linear"]
    for name, kind, colour in (("curved", curved, INK), ("linear", linear, CONTROL)):
        accuracy = 100 * kind.ideal.accuracy
        curves.plot(
            np.linspace(0, 1, len(accuracy)), accuracy, "o-", color=colour, ms=2, label=name
        )
    curves.set(
        title="Simulated populations, ideal decoder", xlabel="Worst offer's bin, from 0 to 1"
    )
    curves.set(ylabel="Accuracy (%)")
    curves.legend(loc="upper left")
    labels = {"Ideal": "ideal", "Held-out": "held_out", "In-sample": "in_sample"}
    groups = {label: (getattr(curved, key), getattr(linear, key)) for label, key in labels.items()}
    _slopes(slopes, "Simulated populations, each scoring", groups)


def normalisation(found: Normalisation, canvas: Canvas) -> None:
    (decoded, slopes) = canvas.grid(1, 2, 1.4)
    bins = np.arange(found.bins) + 1
    for means, side, colour in zip(
        found.shift.decoded_bins, ("low", "high"), (LOW, HIGH), strict=True
    ):
        decoded.plot(bins, means, "o-", color=colour, label=f"first offer {side}")
    decoded.set(title="Later looks, by a decoder of first looks", xlabel="True bin")
    decoded.set(ylabel="Decoded bin")
    decoded.legend(loc="upper left")
    whole_ticks(decoded.xaxis)
    sides = {"First offer low": found.after_low, "First offer high": found.after_high}
    _slopes(slopes, "Top pair, held-out", {label: (d, d.control) for label, d in sides.items()})
