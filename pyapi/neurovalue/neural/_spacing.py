"""How values are spaced along the straight path that fits the population best.

On a straight path, every neuron's mean firing is a + b f(value), with one f for all. If f is not a
parabola and the neurons saw different values, each neuron's parabola catches a different part of
it, and that looks like a bend. The bend test removes this with the f that is estimated here.
"""

import numpy as np

from neurovalue.neural._recording import Recording
from neurovalue.results import Floats
from neurovalue.stats._bins import quantile_edges

_PIECES = 8
_MOST_ITERATIONS = 200


def shared_spacing(recording: Recording, pooled: Floats, firing: Floats) -> Floats:
    """f at each row (rows,): a parabola plus a broken line with knots at the values' octiles.

    `pooled` (3, rows) is the quadratic basis, and `firing` (rows,) is z-scored for each neuron.
    Alternating least squares, begun from even spacing, fits f and the neurons' slopes b.
    """
    linear, square = pooled[1], pooled[2]
    knots = quantile_edges(np.sort(linear), _PIECES)[:, None]

    def terms(rows: slice) -> Floats:
        return np.vstack([linear[rows], square[rows], np.maximum(linear[rows] - knots, 0)])

    size, neurons = 2 + len(knots), len(recording.names)
    grams, moments = np.empty((neurons, size, size)), np.empty((neurons, size))
    for j, (_, rows) in enumerate(recording):
        own = terms(rows)
        own -= own.mean(axis=1, keepdims=True)
        grams[j], moments[j] = own @ own.T, own @ firing[rows]
    shape, explained = np.eye(size)[0], 0.0
    for _ in range(_MOST_ITERATIONS):
        products, sizes = moments @ shape, grams @ shape @ shape
        slopes = products / np.maximum(sizes, 1e-12 * sizes.max())
        before, explained = explained, float(slopes @ products)
        if explained <= before * (1 + 1e-7) + 1e-20:
            break
        shape = np.linalg.lstsq(np.tensordot(slopes**2, grams, 1), slopes @ moments, 1e-10)[0]
    return np.concatenate([shape @ terms(rows) for _, rows in recording])
