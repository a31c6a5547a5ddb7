"""Which figures a `geometry` result has."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from neurovalue.plot import curvature, decoding, tuning
from neurovalue.plot.style import as_svg
from neurovalue.studies import GeometryResult

FIGURES = (
    "calibrated_tests",
    "published_test",
    "tuning_examples",
    "tuning_summary",
    "distances",
    "components",
    "accepted",
    "rejected",
    "decoding_held_out",
    "decoding_in_sample",
)


def figures(result: GeometryResult) -> dict[str, str]:
    """The SVG text of each figure that the result allows, by its name in FIGURES."""
    unit = "Spikes a trial" if result.data.is_count else "Firing rate"
    draw: dict[str, Callable[[], Figure]] = {}
    if result.curvature.neurons:
        draw["calibrated_tests"] = partial(curvature.calibrated, result.curvature)
    if not result.published.reason:
        draw["published_test"] = partial(curvature.published, result.published)
    if result.tuning.tested:
        draw["tuning_examples"] = partial(tuning.examples, result.tuning, unit)
        draw["tuning_summary"] = partial(tuning.summary, result.tuning, result.population, unit)
    if result.population:
        draw["distances"] = partial(curvature.distances, result.population)
        draw["components"] = partial(curvature.components, result.population, result.published)
    for name in ("accepted", "rejected"):
        if (subset := result.subsets.get(name)) and subset.population:
            draw[name] = partial(curvature.subset, name, subset.population, subset.published)
    for name, decoded in vars(result.decoding).items():
        if decoded:
            draw[f"decoding_{name}"] = partial(decoding.decoding, decoded)
    return {name: as_svg(figure) for name, figure in draw.items()}
