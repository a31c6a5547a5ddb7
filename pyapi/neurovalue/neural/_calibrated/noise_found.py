"""What drift and shared noise were found in a recording, and what was done about them."""

import numpy as np

from neurovalue._results import result
from neurovalue.neural._calibrated.flips import block_lengths
from neurovalue.neural._calibrated.hypotheses import Hypothesis


@result
class NoiseFound:
    """Counts are of the neurons that were tested."""

    order_known: bool
    """Whether `trial` gave the order. If not, drift could not be checked."""
    drifting: int
    """Those whose firing, with that of any recorded beside them, clearly drifts."""
    filtered: int
    """Those from which drift was filtered: the same, and any with slow values and a hint of it."""
    slow_values: int
    """Those that saw values in blocks, or changing slowly."""
    block_trials: int
    """For those, the median number of successive trials that shared a sign. Otherwise 0."""
    together: int
    """Those that were recorded with others."""
    whitened: int
    """Those among them that share noise beyond chance."""
    shared_variance: float
    """The share of their noise that lies in the shared components, or 0."""


def noise_found(hypothesis: Hypothesis, *, order_known: bool) -> NoiseFound:
    panels = [fit.prepared for fit in hypothesis.fits]
    sizes = [len(prepared.panel.series) for prepared in panels]

    def neurons(chosen: list[bool]) -> int:
        return len(np.unique(hypothesis.neuron[np.repeat(chosen, sizes)]))

    lengths = block_lengths(hypothesis.fits)
    blocks = [lengths[prepared.panel.clock] for prepared in panels if prepared.pace.is_slow]
    noises = [prepared.noise_beyond_value for prepared in panels]
    sharing = [noise for noise in noises if len(noise.sizes)]
    shared = sum(float((noise.sizes - noise.private).sum()) for noise in sharing)
    return NoiseFound(
        order_known=order_known,
        drifting=neurons([prepared.drifts_beyond_value for prepared in panels]),
        filtered=neurons([prepared.drift.gain is not None for prepared in panels]),
        slow_values=neurons([prepared.pace.is_slow for prepared in panels]),
        block_trials=round(float(np.median(blocks))) if blocks else 0,
        together=neurons([size > 1 for size in sizes]),
        whitened=neurons([len(noise.sizes) > 0 for noise in noises]),
        shared_variance=shared / sum(len(noise.scale) for noise in sharing) if sharing else 0.0,
    )
