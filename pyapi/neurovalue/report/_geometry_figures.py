"""Which figures a `geometry` result has."""

from functools import partial

from neurovalue.plot import claim, curvature, decoding, decoy, tuning
from neurovalue.report._layout import Drawings
from neurovalue.studies import GeometryResult

FIGURES = (
    "path",
    "groups",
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
    "decoys",
    "normalisation",
    "simulated_decoys",
)


def drawings(result: GeometryResult) -> Drawings:
    unit = "Spikes a trial" if result.data.is_count else "Firing rate"
    draw: Drawings = {}
    if result.picture:
        draw["path"] = partial(claim.paths, result.picture, result.settings.within)
    if result.groups:
        draw["groups"] = partial(claim.groups, result.groups)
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
    if result.decoy.pair:
        draw["decoys"] = partial(decoy.decoys, result.decoy)
    if result.decoy.normalisation:
        draw["normalisation"] = partial(decoy.normalisation, result.decoy.normalisation)
    if result.decoy.simulated:
        draw["simulated_decoys"] = partial(decoy.simulated, result.decoy.simulated)
    return draw
