"""Private. The one driver of every bootstrap, shuffle and simulation.

Replicate `i` of a job draws from a stream keyed by (seed, purpose, i). So a result depends on
neither the workers, the chunks nor a restart, and a longer run begins with the shorter one.
"""

from neurovalue.resampling._driver import (
    MOST_RESAMPLES,
    MOST_WORKERS,
    Checkpoint,
    Progress,
    Resampler,
    Rng,
    Scheduler,
    check_resamples,
)
from neurovalue.resampling._job import Job, replicate_generator, stream_key
from neurovalue.resampling._threads import single_threaded_blas, usable_cores

__all__ = [
    "MOST_RESAMPLES",
    "MOST_WORKERS",
    "Checkpoint",
    "Job",
    "Progress",
    "Resampler",
    "Rng",
    "Scheduler",
    "check_resamples",
    "replicate_generator",
    "single_threaded_blas",
    "stream_key",
    "usable_cores",
]
