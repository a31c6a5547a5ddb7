"""Cluster thresholds and event-related averages of arrays. `studies.fmri` does it all."""

from neurovalue.fmri._averages import EventAverage, event_average
from neurovalue.fmri._monte_carlo import ClusterThreshold, cluster_threshold
from neurovalue.fmri._sign_flips import sign_flip_threshold
from neurovalue.fmri._smoothness import estimate_smoothness

__all__ = [
    "ClusterThreshold",
    "EventAverage",
    "cluster_threshold",
    "estimate_smoothness",
    "event_average",
    "sign_flip_threshold",
]
