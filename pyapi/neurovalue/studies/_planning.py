"""What the studies of power share: the sizes to try, and the size that is enough."""

import math
from collections.abc import Iterable

import numpy as np

from neurovalue._checks import whole_number
from neurovalue._errors import InputError
from neurovalue._results import Floats

_MOST_SIZES = 50


def sizes(name: str, given: int | Iterable[int], least: int, most: int) -> tuple[int, ...]:
    several = given if isinstance(given, Iterable) else [given]
    found = sorted({whole_number(name, size, least, most) for size in several})
    if not 0 < len(found) <= _MOST_SIZES:
        raise InputError(f"Give from 1 to {_MOST_SIZES} numbers of {name}, not {len(found)}.")
    return tuple(found)


def size_needed(tried: Floats, curve: Floats, target: float) -> float:
    """Where the curve last rises through the target, rounded up to two significant digits."""
    if curve[-1] < target:
        return math.nan
    if not len(short := np.flatnonzero(curve < target)):
        return float(tried[0])
    around = slice(short[-1], short[-1] + 2)
    exact = math.exp(np.interp(target, curve[around], np.log(tried[around])))
    step = 10 ** (len(str(int(exact))) - 2) if exact >= 10 else 1
    return float(math.ceil(exact / step - 1e-9) * step)
