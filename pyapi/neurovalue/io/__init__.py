"""Files in and out."""

from typing import TYPE_CHECKING

from neurovalue._lazy import load_on_use

__all__ = ["Recording", "SpikeCounts", "read_asc", "spike_counts"]

if TYPE_CHECKING:
    from neurovalue.io._asc import Recording, read_asc
    from neurovalue.io._counts.pipeline import SpikeCounts, spike_counts
else:
    load_on_use(
        globals(),
        {
            "Recording": "_asc",
            "read_asc": "_asc",
            "SpikeCounts": "_counts.pipeline",
            "spike_counts": "_counts.pipeline",
        },
    )
