"""A Numba kernel that shuffles each neuron's rows, alike for neurons that were recorded together.

Rows are sorted by neuron, then by look. A group is a run of neurons recorded together:

    neuron_start  (neurons + 1,)  each neuron's first row
    group_start   (groups + 1,)   each group's first neuron
    group_looks   (groups,)       how many looks the group has
    look          (rows,)         each row's look, numbered within its group

The whole call chain stays in this file, because Numba's cache misses edits to a callee elsewhere.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Indices = NDArray[np.uint32]
Starts = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ABSENT = np.uint32(0xFFFFFFFF)


# Nothing here allocates, so reference counting (_nrt) is off, which shortens the first compilation.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _helper(function: _Function) -> _Function:
    """Compile a function that only other compiled functions may call."""
    return register_jitable(**_OPTIONS)(function)


def _kernel(function: _Function) -> _Function:
    try:
        return cast(_Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written, so compile in each process
        return cast(_Function, numba.njit(nogil=True, **_OPTIONS)(function))


@_helper
def _mix(z: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@_helper
def _draw_looks(
    key: np.uint64, replicate: int, group: int, size: int, order: Indices
) -> None:
    """Fill the first `size` places with a uniform permutation."""
    state = _mix(_mix(key + _mix(np.uint64(replicate) + _GOLDEN)) + np.uint64(group))
    for i in range(size):
        state += _GOLDEN
        bits = _mix(state)
        # The top 62 bits times i + 1, in two halves: the bias is below size / 2^62.
        span, half = np.uint64(i + 1), np.uint64(32)
        low = (bits & np.uint64(0xFFFFFFFC)) * span >> half
        other = ((bits >> half) * span + low) >> half
        order[i] = order[other]
        order[other] = i


@_helper
def _restrict(order: Indices, look: Indices, place: Indices, out: Indices) -> None:
    """The permutation that `order` induces on one neuron's looks, as rows of that neuron.

    A look that the neuron missed is stepped over, by following `order` on from there. The result
    is uniform, and agrees with the other neurons' wherever it can. `place` is all _ABSENT.
    """
    for i in range(len(look)):
        place[look[i]] = i
    for i in range(len(look)):
        source = order[look[i]]
        while place[source] == _ABSENT:
            source = order[source]
        out[i] = place[source]
    for i in range(len(look)):
        place[look[i]] = _ABSENT


@_kernel
def shuffle_rows(
    neuron_start: Starts,
    group_start: Starts,
    group_looks: Starts,
    look: Indices,
    key: np.uint64,
    replicate: int,
    indices: Indices,
    out: Indices,
) -> None:
    """Fill out (rows,) with a uniform permutation of each neuron's rows.

    Rows are numbered within their neuron. `indices` comes from `scratch`.
    """
    for group in range(len(group_looks)):
        _draw_looks(key, replicate, group, group_looks[group], indices[0])
        for neuron in range(group_start[group], group_start[group + 1]):
            a, b = neuron_start[neuron], neuron_start[neuron + 1]
            _restrict(indices[0], look[a:b], indices[1], out[a:b])


def scratch(group_looks: Starts) -> Indices:
    """One thread's scratch space for `shuffle_rows`."""
    return np.full((2, int(group_looks.max())), _ABSENT)
