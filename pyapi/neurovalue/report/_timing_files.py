"""The figure and CSV table of a `rig timing` result."""

from functools import partial

from neurovalue.plot.timing import latency
from neurovalue.report._layout import Drawings, Layout, Rows
from neurovalue.studies._timing import TimingResult


def _drawings(result: TimingResult) -> Drawings:
    return {"latency": partial(latency, result)}


def _histogram(result: TimingResult) -> Rows:
    yield "from_us", "to_us", "idle_native", "idle_python", "busy_native", "busy_python"
    counts = (run.histogram for run in result.runs().values())
    yield from zip(result.edges_us[:-1], result.edges_us[1:], *counts, strict=True)


LAYOUT = Layout(("latency",), _drawings, {"histogram": _histogram})
