"""Checks of the arguments that public functions take."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurovalue._errors import InputError


def whole_number(name: str, number: Any, least: int, most: int | None = None) -> int:
    """`number` as an int, if it is one within the limits."""
    try:
        whole = None if isinstance(number, bool) else operator.index(number)
    except TypeError:
        whole = None
    if whole is None or whole < least or (most is not None and whole > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {number!r}.")
    return whole


def real_number(
    name: str, number: Any, least: float, most: float = math.inf, *, strict: bool = False
) -> float:
    """`number` as a float, if it is finite and within the limits (above `least`, if `strict`)."""
    real = float(number) if isinstance(number, int | float | np.integer | np.floating) else math.nan
    if not math.isfinite(real) or not least <= real <= most or (strict and real == least):
        limit = f"above {least:g}" if strict else f"of at least {least:g}"
        limit += f" and at most {most:g}" if math.isfinite(most) else ""
        raise InputError(f"{name} must be a finite number {limit}, not {number!r}.")
    return real


def numbers(name: str, data: ArrayLike) -> NDArray[np.float64]:
    """`data` as a contiguous float64 array, with masked entries as NaN."""
    try:
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(np.float64), np.nan)
        array = np.asarray(data)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it is of type {array.dtype}")
        return np.asarray(array, np.float64, order="C")
    except (TypeError, ValueError) as cause:
        raise InputError(f"{name} must be an array of real numbers: {cause}.") from None


def finite_array(name: str, data: ArrayLike, axes: tuple[str, ...]) -> NDArray[np.float64]:
    """`data` as a contiguous float64 array that has the named axes, and only finite entries."""
    array = numbers(name, data)
    if array.ndim != len(axes) or not array.size:
        raise InputError(
            f"{name} must have the shape ({', '.join(axes)}) and not be empty, "
            f"but its shape is {array.shape}."
        )
    finite = np.isfinite(array)
    if not finite.all():
        refuse_entry(name, array, ~finite, "Every entry must be a finite number.")
    return array


def refuse_entry(name: str, array: NDArray[Any], bad: NDArray[np.bool_], rule: str) -> None:
    """Raise for the first entry that `bad` marks, if there is one."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise InputError(f"{name}[{', '.join(map(str, place))}] is {array[place]:g}. {rule}")


def same_length(**arrays: NDArray[Any]) -> None:
    """Raise unless the arrays agree on their first axis."""
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = " and ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise InputError(f"Each row needs its partner, but {lengths}.")


def unreadable(path: object, cause: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {cause.strerror}. Check the path.")


def rising_edges(name: str, edges: ArrayLike, most_bins: int) -> NDArray[np.float64]:
    """The edges between bins, as an array (bins - 1,)."""
    array = finite_array(name, np.atleast_1d(numbers(name, edges)), ("edges",))
    if len(array) >= most_bins:
        raise InputError(f"{name} can have at most {most_bins - 1:,} edges, not {len(array):,}.")
    refuse_entry(name, array, np.diff(array, prepend=-np.inf) <= 0, "The edges must rise.")
    return array


def check_edges_divide(value: NDArray[np.float64], edges: NDArray[np.float64]) -> None:
    """Raise unless some edge has values on both sides."""
    if not ((edges >= value.min()) & (edges < value.max())).any():
        raise InputError(
            f"bin_edges leave every value in one bin: the values run from {value.min():g} to "
            f"{value.max():g}. Give the largest value of each bin but the last, in the same unit."
        )
