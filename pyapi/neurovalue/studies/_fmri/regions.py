"""Measure every person in every region, and relate the signal to behaviour."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurovalue._results import Floats
from neurovalue.fmri._averages import check_baseline, summarise
from neurovalue.fmri._behaviour import paper_tests
from neurovalue.fmri._contrasts import OWN_MODEL
from neurovalue.fmri._design import DesignMatrix, peak_of
from neurovalue.fmri._first_level import weigh_voxels
from neurovalue.fmri._regions import SITES, Measured, Voxels, measure
from neurovalue.fmri._volume import Mask
from neurovalue.resampling import Resampler
from neurovalue.stats._means import known_mean
from neurovalue.studies._fmri.first_level import FirstLevel, images_of
from neurovalue.studies._fmri.result import FmriSettings, Map, Region
from neurovalue.studies._fmri.sample import ScannedSubject
from neurovalue.studies._fmri.selection import Selection
from neurovalue.studies._fmri.verdict import at_site, significant


def as_mask(voxels: Voxels, mask: Mask) -> Mask:
    region = np.zeros(mask.shape, np.bool_)
    region.flat[np.flatnonzero(mask)[voxels]] = True
    return region


def measure_regions(
    subjects: Sequence[ScannedSubject],
    design_of: Callable[[ScannedSubject], DesignMatrix],
    selections: Sequence[Selection],
    level: FirstLevel | None,
    declined: str | None,
    settings: FmriSettings,
    resampler: Resampler,
) -> list[Region]:
    """Without a first `level`, each run is already a region's series."""
    measured: list[list[Measured]] = [[] for _ in selections]
    baseline = check_baseline(settings.baseline)
    for k, subject in enumerate(resampler.each(subjects if selections else (), "regions")):
        if level:
            masks = [as_mask(each.voxels[k], level.mask) for each in selections]
            blocks = (image.blocks() for image in images_of(subject))
            runs = [weigh_voxels(b, masks, level.grid, settings.smoothing_mm) for b in blocks]
        else:
            runs = [np.asarray(run.source)[None] for run in subject.runs]
        design = design_of(subject)
        for j, (each, people) in enumerate(zip(selections, measured, strict=True)):
            people.append(measure([r[j] for r in runs], design, each.terms, baseline, not declined))
    return [
        _region(*both, declined, settings.response)
        for both in zip(selections, measured, strict=True)
    ]


def _region(
    selection: Selection, people: Sequence[Measured], declined: str | None, response: str
) -> Region:
    kinds = dict.fromkeys(kind for person in people for kind in person.trials)
    kinds = dict.fromkeys(t for t in selection.terms if t in kinds) | kinds
    epochs = {kind: [p.trials[kind] for p in people if kind in p.trials] for kind in kinds}
    rows = {
        kind: np.array([known_mean(trials) for trials in each]) if len(people) > 1 else each[0]
        for kind, each in epochs.items()
    }
    trials = {kind: sum(map(len, each)) for kind, each in epochs.items()}
    durations = np.concatenate([person.durations for person in people])
    duration_s = float(np.median(durations)) if len(durations) else 0.0
    peak = peak_of(duration_s, response)
    return Region(
        name=selection.name,
        selection=selection.how,
        description=selection.description,
        voxels=float(np.median(list(map(len, selection.voxels)) or math.nan)),
        duration_s=duration_s,
        change={
            term: peak * np.array([p.change[term] for p in people]) for term in selection.terms
        },
        average=summarise(rows, trials, declined, not declined),
    )


def with_doubts(
    regions: Sequence[Region], selections: Sequence[Selection], tables: Mapping[str, Map]
) -> list[Region]:
    """Mark the unsettled regions, and withhold their Wilcoxon tests."""
    marked = list(regions)
    for k, (region, each) in enumerate(zip(regions, selections, strict=True)):
        if each.how == "left_out":
            table = tables[each.contrast]
            clusters = [c for c in significant(table) if c.peak_t > 0]
            if not (clusters if table.model == OWN_MODEL else at_site(each.name, tables)):
                tests = (
                    replace(t, statistic=math.nan, pvalue=math.nan) if t.kind == "wilcoxon" else t
                    for t in region.tests
                )
                marked[k] = replace(region, unsettled=True, tests=tuple(tests))
    return marked


def with_tests(regions: Sequence[Region], behaviour: Mapping[str, Floats]) -> list[Region]:
    """The circular regions' tests are a family of their own."""
    tested = list(regions)
    for circular in (False, True):
        places = {
            region.name: k
            for k, region in enumerate(regions)
            if region.name in SITES and (region.selection == "circular") == circular
        }
        signals = {name: regions[k].change for name, k in places.items()}
        for name, tests in paper_tests(signals, behaviour).items():
            tested[places[name]] = replace(regions[places[name]], tests=tests)
    return tested


def other_maps(level: FirstLevel, chosen: Sequence[Selection]) -> dict[str, Any]:
    """A region's map is the share of people whose region has each voxel."""
    volumes: dict[str, Any] = {"mask": level.mask.astype(np.uint8), "mean": level.mean}
    for each in chosen:
        count = sum(as_mask(voxels, level.mask).astype(np.float32) for voxels in each.voxels)
        volumes.setdefault(f"{each.name}_region", np.asarray(count) / len(each.voxels))
    return {name: level.grid.image(volume) for name, volume in volumes.items()}
