"""The luck game."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurovalue._errors import InputError
from neurovalue.games._whole import whole_array

DIAL = 12


def dial_score(guess: ArrayLike, draw: ArrayLike) -> NDArray[np.int64]:
    """6 less the distance round the dial between two numbers from 1 to 12. Arrays broadcast."""
    red = whole_array("guess", guess, 1, DIAL)
    blue = whole_array("draw", draw, 1, DIAL)
    try:
        return np.asarray(abs(abs(red - blue) - DIAL // 2), np.int64)
    except ValueError:
        raise InputError(f"guess has the shape {red.shape}, and draw {blue.shape}.") from None


def luck_scores() -> dict[int, float]:
    """{score: probability}, for any guess. The mean is 3."""
    return dict(enumerate((np.bincount(dial_score(1, range(1, DIAL + 1))) / DIAL).tolist()))
