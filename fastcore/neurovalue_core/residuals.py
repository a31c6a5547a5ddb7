"""Numba kernels that flip and permute residuals, look by look, for the calibrated nulls.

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

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]
Starts = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ABSENT = np.uint32(0xFFFFFFFF)


# Reassociation lets LLVM turn the sums into vector code for this processor. Nothing here
# allocates, so reference counting (_nrt) is off, which shortens the first compilation.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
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
    key: np.uint64, replicate: int, group: int, size: int, order: Indices, signs: Floats
) -> None:
    """Fill the first `size` places with a uniform permutation, and with independent signs."""
    state = _mix(_mix(key + _mix(np.uint64(replicate) + _GOLDEN)) + np.uint64(group))
    for i in range(size):
        state += _GOLDEN
        bits = _mix(state)
        signs[i] = np.int64(bits & np.uint64(2)) - 1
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


@_helper
def _score(response: Floats, linear: Floats, square: Floats) -> tuple[float, float]:
    """Refit the line to `response`. For its residuals e, (q.e)^2 over sum(q^2 e^2) and mean(e^2).

    The response has a mean square of 1.
    """
    mean = slope = product = spread = 0.0
    for i in range(len(linear)):
        mean += response[i]
        slope += linear[i] * response[i]
    mean /= len(linear)
    for i in range(len(linear)):
        term = square[i] * (response[i] - mean - slope * linear[i])
        product += term
        spread += term * term
    variance = 1 - mean * mean - slope * slope / len(linear)
    robust = product * product / spread if spread > 1e-20 else 0.0
    return robust, product * product / variance if variance > 1e-9 else 0.0


@_kernel
def fill(
    neuron_start: Starts,
    group_start: Starts,
    group_looks: Starts,
    look: Indices,
    terms: Floats,
    noise: Floats,
    coefficients: Floats,
    key: np.uint64,
    first: int,
    indices: Indices,
    reals: Floats,
    out: Floats,
) -> None:
    """Add replicates first, first + 1, ... to out (replicates, 3 + 7 * fits), which holds zeros.

    terms (3, rows) holds the unit linear and square terms, and the line's residuals at unit scale.
    Each fit has coefficients C in `coefficients` (fits, 2, neurons), and each row's part in their
    error in `noise` (fits, 2, rows). Flipped and summed for each neuron, those parts make N.

    The columns of `out` are the robust nonlinearity statistic under flips and under permutations,
    and the pooled one under permutations; then, for each fit, entries 00, 01 and 11 of N N', and
    C N' by rows.

    indices (3, most looks), all 2^32 - 1, and reals (2, most looks) are scratch space.
    """
    order, place, rows = indices[0], indices[1], indices[2]
    signs, response = reals[0], reals[1]
    for group in range(len(group_looks)):
        for r in range(len(out)):
            _draw_looks(key, first + r, group, group_looks[group], order, signs)
            for neuron in range(group_start[group], group_start[group + 1]):
                a, b = neuron_start[neuron], neuron_start[neuron + 1]
                linear, square, residual = terms[0][a:b], terms[1][a:b], terms[2][a:b]
                own, source, flips = look[a:b], order, signs
                if b - a < group_looks[group]:
                    _restrict(order, own, place, rows)
                    for i in range(b - a):
                        response[i] = signs[own[i]]
                    source, flips = rows, response
                for fit in range(len(noise)):
                    parts_0, parts_1 = noise[fit][0][a:b], noise[fit][1][a:b]
                    n0 = n1 = 0.0
                    for i in range(b - a):
                        n0 += flips[i] * parts_0[i]
                        n1 += flips[i] * parts_1[i]
                    sums = out[r][3 + 7 * fit :]
                    sums[0] += n0 * n0
                    sums[1] += n0 * n1
                    sums[2] += n1 * n1
                    for k in range(2):
                        sums[3 + 2 * k] += coefficients[fit, k, neuron] * n0
                        sums[4 + 2 * k] += coefficients[fit, k, neuron] * n1
                for i in range(b - a):
                    response[i] = flips[i] * residual[i]
                out[r, 0] += _score(response, linear, square)[0]
                for i in range(b - a):
                    response[i] = residual[source[i]]
                robust, pooled = _score(response, linear, square)
                out[r, 1] += robust
                out[r, 2] += pooled


@_kernel
def shuffle_rows(
    neuron_start: Starts,
    group_start: Starts,
    group_looks: Starts,
    look: Indices,
    key: np.uint64,
    replicate: int,
    indices: Indices,
    reals: Floats,
    out: Indices,
) -> None:
    """Fill out (rows,) with the permutation of each neuron's rows that `fill` uses.

    Rows are numbered within their neuron. The scratch space is as for `fill`.
    """
    for group in range(len(group_looks)):
        _draw_looks(key, replicate, group, group_looks[group], indices[0], reals[0])
        for neuron in range(group_start[group], group_start[group + 1]):
            a, b = neuron_start[neuron], neuron_start[neuron + 1]
            _restrict(indices[0], look[a:b], indices[1], out[a:b])


def scratch(group_looks: Starts) -> tuple[Indices, Floats]:
    """One thread's scratch space for `fill` and `shuffle_rows`."""
    most = int(group_looks.max())
    return np.full((3, most), _ABSENT), np.empty((2, most))
