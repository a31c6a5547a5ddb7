"""Arrays of whole numbers, as the games take them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurovalue._checks import numbers
from neurovalue._errors import InputError


def whole_array(name: str, data: ArrayLike, least: int, most: int) -> NDArray[np.int64]:
    exact = isinstance(data, np.ndarray) and data.dtype.kind in "iu"
    array = np.asarray(data) if exact else numbers(name, data)
    if (bad := ~((array >= least) & (array <= most) & (array == array.round()))).any():
        raise InputError(
            f"{name} takes whole numbers from {least} to {most:,}, not {array[bad].flat[0]:g}."
        )
    return np.asarray(array, np.int64, order="C")
