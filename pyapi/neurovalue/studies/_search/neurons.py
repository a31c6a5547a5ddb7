"""The decoy effect that a recording's neurons predict, on the animal's own trials."""

import math
import os
from typing import NamedTuple

import numpy as np
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue._wording import number, percent
from neurovalue.neural._decoy_test import OfferSets, ValueCode, separation
from neurovalue.search._effects import Effects
from neurovalue.search._valuation import Valuation
from neurovalue.studies._geometry.result import GeometryResult
from neurovalue.studies._load import load
from neurovalue.studies._search.result import NeuralLink

Geometry = GeometryResult | str | os.PathLike[str]
_LEAST_KEPT = 0.1
_MOST_OUTSIDE = 0.1
_MARGIN = 0.1  # of the neurons' range of values


class Neural(NamedTuple):
    code: ValueCode
    pvalue: float


def read_code(geometry: Geometry) -> Neural:
    found = load(geometry) if isinstance(geometry, str | os.PathLike) else geometry
    if not isinstance(found, GeometryResult):
        raise InputError(
            f"{option('geometry')} takes the result of geometry, or its folder, and not "
            f"{type(found).__name__}."
        )
    test = found.decoy.test
    if test is None:
        raise InputError("That geometry result is from an earlier release. Run geometry again.")
    if test.code is None:
        raise InputError(f"Those neurons predict nothing about decoys, because {test.reason}.")
    return Neural(test.code, test.pvalue)


def check_scales(code: ValueCode, value: Floats | None) -> None:
    if value is None:
        raise InputError(f"{option('geometry')} needs a column value, as the neurons had.")
    low = float(code.value.min())
    high = float(code.value.max())
    margin = _MARGIN * (high - low)
    outside = float(np.mean((value < low - margin) | (value > high + margin)))
    if outside > _MOST_OUTSIDE or np.ptp(value) < margin:
        raise InputError(
            f"The neurons saw values from {number(low)} to {number(high)}, and the offers here "
            f"run from {number(value.min())} to {number(value.max())}, with {percent(outside)} "
            "outside. Give both tables' values in one unit."
        )


def link(
    neural: Neural, value: Floats, valuation: Valuation, effects: Effects
) -> NeuralLink | None:
    """The neurons say how each set blurs its best two offers, and the choices set the scale.

    `value` has an entry for each offer. None if the choices have no test.
    """
    code = neural.code
    observed = effects.chose_best
    if effects.regression is None or valuation.subjective is None or observed.reason:
        return None
    duels = effects.regression.duels
    offers = valuation.offers
    shown = np.isin(offers.trial, duels.trial)
    member_of = np.searchsorted(duels.trial, offers.trial[shown])
    pair = np.sort([value[duels.first], value[duels.other]], axis=0)
    sets = OfferSets(value[shown], member_of, best=pair[1], second=pair[0])
    utility = valuation.subjective.utility
    log_odds = utility[duels.first] - utility[duels.other]
    context = effects.regression.context
    freeing = effects.regression.freeing

    def predicted(bend_size: float) -> float:
        if not bend_size:
            return 0.0
        in_set, alone = separation(code, sets, bend_size)
        kept = np.divide(in_set, alone, out=np.ones(len(alone)), where=alone > 1e-9)
        relative = kept / max(kept.mean(), _LEAST_KEPT)
        change = special.expit(log_odds * relative) - special.expit(log_odds)
        return float(context @ freeing(change[:, None])[:, 0] / (context @ context))

    possible = [predicted(size) for size in (*code.bend_size_interval, code.bend_size)]
    margins = (max(possible) - min(possible)) / 2, (observed.interval[1] - observed.interval[0]) / 2
    difference = observed.mean - possible[-1]
    margin = math.hypot(*margins)
    return NeuralLink(
        predicted=possible[-1],
        predicted_interval=(min(possible), max(possible)),
        neural_pvalue=neural.pvalue,
        difference=difference,
        difference_interval=(difference - margin, difference + margin),
    )
