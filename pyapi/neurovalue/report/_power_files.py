"""The figure and CSV tables of a `power` result."""

from functools import partial

from neurovalue.neural._power import EFFICIENCY, LOST_TRIALS
from neurovalue.plot.power import power
from neurovalue.report._layout import Drawings, Layout, Rows
from neurovalue.studies import PowerResult


def _drawings(result: PowerResult) -> Drawings:
    return {"power": partial(power, result)}


def _power(result: PowerResult) -> Rows:
    yield "neurons", "trials", "power", "nonlinearity_power", "bend_power"
    grids = result.power, result.nonlinearity_power, result.bend_power
    for i, neurons in enumerate(result.neurons):
        for k, trials in enumerate(result.trials):
            yield neurons, trials, *(grid[i, k] for grid in grids)


def _needed(result: PowerResult) -> Rows:
    yield "neurons", "trials_needed"
    yield from zip(result.neurons, result.trials_needed, strict=True)


def _extras(_: PowerResult) -> dict[str, object]:
    return {"efficiency": EFFICIENCY, "lost_trials": LOST_TRIALS}


LAYOUT = Layout(("power",), _drawings, {"power": _power, "needed": _needed}, _extras)
