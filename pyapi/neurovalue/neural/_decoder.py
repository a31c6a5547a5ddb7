"""Linear decoders of value (Equation 4)."""

import numpy as np
from numpy.typing import ArrayLike

from neurovalue._checks import finite_array, numbers, real_number, same_length
from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue_core import least_squares
from neurovalue_core.readout import Readout


class Decoder(Readout):
    """value = counts @ weights + intercept, from `fit_decoder`. Immutable, and picklable.

    `decode_one(row)` is for real-time loops: given a contiguous float64 row (neurons,), it copies
    nothing. There, as in `predict`, a count that is NaN gives a value that is NaN.
    """

    __slots__ = ()

    def predict(self, counts: ArrayLike) -> Floats:
        """The decoded values (...) of counts (..., neurons)."""
        rows = numbers("counts", counts)
        if rows.shape[-1:] != self.weights.shape:
            raise InputError(
                f"The decoder has {len(self.weights)} neurons, so counts must have that many "
                f"along its last axis, but its shape is {rows.shape}."
            )
        return rows @ self.weights + self.intercept

    def _as_row(self, row: ArrayLike) -> Floats:
        array = numbers("row", row)
        if array.shape != self.weights.shape:
            raise InputError(
                f"decode_one takes one count for each of {len(self.weights)} neurons, "
                f"but the row's shape is {array.shape}. For several trials, use predict."
            )
        return array.copy()

    def __repr__(self) -> str:
        return f"<Decoder of {len(self.weights)} neurons, intercept {self.intercept:.4g}>"


def fit_decoder(counts: ArrayLike, value: ArrayLike, *, ridge: float = 0.0) -> Decoder:
    """Fit value (trials,) on counts (trials, neurons) by least squares.

    It minimises the sum of squared errors plus `ridge` times the sum of squared weights; the
    intercept is free. Where several weights fit equally well (silent or identical neurons, or
    more neurons than trials), the shortest are returned.
    """
    rows = finite_array("counts", counts, ("trials", "neurons"))
    values = finite_array("value", value, ("trials",))
    same_length(counts=rows, value=values)
    weights = np.empty(rows.shape[1])
    intercept = least_squares.fit(rows, values, real_number("ridge", ridge, 0), weights)
    return Decoder(weights, intercept)
