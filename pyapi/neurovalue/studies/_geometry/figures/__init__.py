"""Which figures a `geometry` result has."""

from functools import partial

from neurovalue.presentation._canvas import Drawings
from neurovalue.studies._geometry.figures import claim, curvature, decoding, decoy, tuning
from neurovalue.studies._geometry.result import GeometryResult

EXAMPLE = """
>>> table = nv.simulate.menu_search(sessions=8, trials=200, neurons=24, rng=1).counts
>>> table["half"] = table["session"].astype("category").cat.codes % 2
>>> result = nv.studies.geometry(table, compare="half", n_resamples=19, rng=1)
"""
FIGURES = {
    "path": "Draw the population's path against its best straight line.",
    "groups": "Draw the bend in each group that was compared.",
    "calibrated_tests": "Draw both tests of curvature against their nulls, and their sizes.",
    "published_test": "Draw the published test of curvature (the paper's Figure 3i).",
    "tuning_examples": "Draw the tuning curves of example neurons (Figure 2a-c).",
    "tuning_summary": "Draw the kinds of tuning, and the mean response (Figure 2d, e).",
    "distances": "Draw the distances between value bins (Figure 3e).",
    "components": "Draw the principal components of the value bins (Figure 3f-h).",
    "accepted": "Draw the geometry of the accepted offers alone (Figure 3j, k).",
    "rejected": "Draw the geometry of the rejected offers alone (Figure 3l, m).",
    "decoding_held_out": "Draw the linear decoders, scored on held-out trials (Figure 4).",
    "decoding_in_sample": "Draw the linear decoders, scored in-sample as published (Figure 4).",
    "decoys": "Draw the decoy effects in decoding (Figure 5a, b).",
    "normalisation": "Draw decoding after a low and a high first offer (Figure S13).",
    "simulated_decoys": "Draw the decoy effects in the paper's simulated populations (Figure 5c).",
}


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
