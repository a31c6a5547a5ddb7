"""Files in and out."""

from typing import TYPE_CHECKING

import lazy_loader

__all__ = ["Recording", "SpikeCounts", "read_asc", "spike_counts"]

if TYPE_CHECKING:
    from neurovalue.io._asc import Recording, read_asc
    from neurovalue.io._counts.pipeline import SpikeCounts, spike_counts
else:
    _NAMES = {
        "_asc": ["Recording", "read_asc"],
        "_counts.pipeline": ["SpikeCounts", "spike_counts"],
    }
    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs=_NAMES)
