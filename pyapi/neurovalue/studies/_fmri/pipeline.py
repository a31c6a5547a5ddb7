"""The order of the `fmri` study's steps."""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata, util
from pathlib import Path
from typing import Any

import numpy as np

from neurovalue.checks import real_number
from neurovalue.errors import InputError, MissingExtra
from neurovalue.fmri._averages import OWN_UNITS, PERCENT, check_baseline, why_not_percent
from neurovalue.fmri._behaviour import behaviour_of
from neurovalue.fmri._clusters import as_point
from neurovalue.fmri._contrasts import Contrast
from neurovalue.fmri._design import RESPONSES, Design
from neurovalue.fmri._first_level import NOISES
from neurovalue.fmri._monte_carlo import allowed_exceedances, check_p_voxel
from neurovalue.io import _bids as bids
from neurovalue.io._nifti import Image, is_image
from neurovalue.io._sheets import Paths
from neurovalue.resampling import (
    Checkpoint,
    Progress,
    Resampler,
    Rng,
    Scheduler,
    check_resamples,
    single_threaded_blas,
)
from neurovalue.results import Floats
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._fmri import sample
from neurovalue.studies._fmri.contrasts import (
    Contrasts,
    check_own,
    choose_contrasts,
    gaps,
    named_expressions,
)
from neurovalue.studies._fmri.files import Files, gather, repetition_time, space_name
from neurovalue.studies._fmri.first_level import FirstLevel, first_level
from neurovalue.studies._fmri.readings import readings
from neurovalue.studies._fmri.regions import as_mask, measure_regions, with_doubts, with_tests
from neurovalue.studies._fmri.result import Data, FmriResult, Map, Settings, Space
from neurovalue.studies._fmri.second_level import second_level
from neurovalue.studies._fmri.selection import Regions, Selection, all_terms, read_regions, select
from neurovalue.studies._fmri.verdict import verdict
from neurovalue.studies._provenance import Run, opened
from neurovalue.tables import Where, normal_columns, normal_where
from neurovalue.wording import counted

_LIBRARIES = ("nilearn", "nibabel", "isal")
_Path = str | os.PathLike[str]


def fmri(
    data: Paths,
    *,
    events: Paths | None = None,
    confounds: Paths | None = None,
    subjects: Sequence[str] | None = None,
    without: Sequence[str] = (),
    mask: _Path | None = None,
    contrasts: Contrasts | None = None,
    regions: Regions | None = None,
    regress: Sequence[str] | None = None,
    tr_s: float | None = None,
    start_s: float | None = None,
    space: str | None = None,
    smoothing_mm: float = 7,
    motion_mm: float = 3,
    response: str | None = None,
    noise: str | None = None,
    p_voxel: float = 0.0005,
    noise_fwhm_mm: float | None = None,
    baseline: str = "file",
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> FmriResult:
    """Run all of `neurovalue fmri` on fMRIPrep's folder, on images, or on a region's series.

    The options are the command's, which docs/fmri.md describes. `events`, `confounds` and
    `subjects` go with the runs in order. `contrasts` are texts such as "house - face", or a mapping
    from names to those. `regions` maps names to a mask's path or to (x, y, z, radius) in mm.
    `regress=[]` uses no confounds. `where` selects by the parts of BIDS names, such as task.
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    if not all(map(util.find_spec, _LIBRARIES)):
        raise MissingExtra("fmri")
    allowed_exceedances(n_resamples, ALPHA)
    settings = Settings(
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        smoothing_mm=real_number("smoothing_mm", smoothing_mm, 0, 50),
        motion_mm=real_number("motion_mm", motion_mm, 0, strict=True),
        response=_one_of("response", response, RESPONSES),
        noise=_one_of("noise", noise, NOISES),
        p_voxel=check_p_voxel(p_voxel),
        noise_fwhm_mm=_optional("noise_fwhm_mm", noise_fwhm_mm, 0, 100),
        baseline=check_baseline(baseline),
        columns=normal_columns(columns, sample.ALL_ROLES),
        where=normal_where(where),
    )
    expressions, regress = named_expressions(contrasts), _words(regress)
    files, left = _without(
        gather(data, events, confounds, subjects, settings.where), _words(without)
    )
    images = [Image.open(each.data) for each in files if is_image(each.data)]
    for image in images:
        image.check_grid(images[0])
    if not images and (tr_s is None or mask or regions):
        raise InputError(
            f"{files[0].data} is not a NIfTI image, so it is taken for a region's series. That "
            "needs --tr-s, and takes no --mask or --region."
        )
    tr_s, notes = repetition_time(images, _optional("tr_s", tr_s, 0.05, 30))
    start_s = _optional("start_s", start_s, -1000, 1000)
    reader = sample.Reader(tr_s, start_s, settings.columns, regress, list(expressions.values()))
    if regress != [] and len({bool(each.confounds) for each in files}) > 1:
        lacking = next(each.data for each in files if not each.confounds)
        raise InputError(
            f"Other runs have confounds, and {lacking} has none. Add them, or use --regress none."
        )
    runs = [reader.run(each, images[k] if images else None) for k, each in enumerate(files)]
    for pattern in regress or ():
        if not fnmatch.filter(reader.confounds, pattern):
            raise InputError(f"No run has a confound that matches {pattern!r}. Check --regress.")
    people, excluded = sample.by_subject([f.subject for f in files], runs, settings.motion_mm, left)
    wanted, paper = choose_contrasts(people, expressions)
    settings = replace(
        settings,
        response=settings.response or ("paper" if paper else "spm"),
        noise=settings.noise or ("ar1" if len(people) == 1 and images else "ols"),
    )

    def design_of(subject: sample.Subject) -> Design:
        return subject.design(wanted.values(), paper, settings.response)

    tables, maps, skipped = dict[str, Map](), dict[str, Any](), dict[str, str]()
    brain = Path(mask) if mask else None
    masks = [bids.find_mask(image.path) for image in images] if brain is None else [brain]
    reader.inputs |= {str(path): Image.open(path).sha256() for path in masks if path}
    content = list(reader.inputs.values()), [[run.timing for run in each.runs] for each in people]
    more = {"contrasts": expressions, "subjects": [each.label for each in people]}
    with single_threaded_blas(), opened(resampler, "fmri", settings, content, **more):
        for subject in people:
            check_own(subject, design_of(subject), wanted)
        if images:
            given = read_regions(regions, images[0])
            level = first_level(people, design_of, wanted, brain, settings, resampler)
            mapped = _mappable(wanted, level, len(people), skipped)
            tables, maps = second_level(level, mapped, len(people) > 1, settings, resampler)
            chosen = select(level, mapped, given, paper, len(people), settings.p_voxel, skipped)
            maps |= _other_maps(level, chosen)
            declined, notes = level.declined, notes + level.notes
        else:
            level, declined = (
                None,
                _declined([np.asarray(r.source) for p in people for r in p.runs]),
            )
            chosen = [
                Selection("series", "given", "the table's series", all_terms(wanted, paper), ())
            ]
        measured = measure_regions(people, design_of, chosen, level, declined, settings, resampler)
    did = [behaviour_of(subject.all_events) for subject in people if paper]
    behaviour = {name: np.array([each[name] for each in did]) for name in (did[0] if did else ())}
    notes += [
        f"{note} ({counted(n, 'run')})" if len(runs) > 1 else note
        for note, n in reader.notes.items()
    ]
    found = Data(
        people=tuple(subject.person for subject in people),
        excluded=tuple(excluded),
        paper=paper,
        space=_space(str(space or space_name(images[0])), level) if level else None,
        tr_s=tr_s,
        unit=OWN_UNITS if declined else PERCENT,
        declined=declined,
        confounds=tuple(reader.confounds),
        dropped=reader.dropped,
        notes=(*notes, *gaps(people, wanted, paper)),
    )
    measured = with_tests(measured, behaviour) if paper and len(people) > 1 else measured
    measured = with_doubts(measured, chosen, tables)
    provenance = run.provenance(reader.inputs, resampler)
    versions = {**provenance.versions, **{name: metadata.version(name) for name in _LIBRARIES}}
    return FmriResult(
        verdict=verdict(tables, measured, found, settings, skipped),
        settings=settings,
        data=found,
        contrasts=tables,
        skipped=skipped,
        regions=tuple(measured),
        behaviour=behaviour,
        readings=readings(settings, found),
        provenance=replace(provenance, versions=versions),
        maps=maps,
    )


def _one_of(name: str, given: str | None, choices: Sequence[str]) -> str:
    if given is not None and given not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {given!r}.")
    return given or ""


def _optional(name: str, number: float | None, least: float, most: float) -> float | None:
    return None if number is None else real_number(name, number, least, most)


def _words(given: Sequence[str] | None) -> list[str] | None:
    several = [given] if isinstance(given, str | int) else given
    return None if several is None else [str(word).strip().casefold() for word in several]


def _without(files: list[Files], labels: Sequence[str] | None) -> tuple[list[Files], list[str]]:
    """The other people's files, and the subjects that `labels` meant."""
    left = []
    for label in labels or ():
        found = [f.subject for f in files if bids.same_label(f.subject, label.removeprefix("sub-"))]
        if not found:
            raise InputError(f"There is no subject {label!r} to leave out. Check --without.")
        left.append(found[0])
    if not (kept := [each for each in files if each.subject not in left]):
        raise InputError("--without leaves nobody.")
    return kept, left


def _mappable(
    contrasts: Mapping[str, Contrast], level: FirstLevel, n: int, skipped: dict[str, str]
) -> dict[str, Contrast]:
    for name in (name for name in contrasts if len(level.people[name]) < min(n, 2)):
        lacking = level.left_out[name]
        skipped[name] = f"for {len(lacking)} of {n} people, " * (n > 1) + lacking[0].reason
    if len(skipped) == len(contrasts):
        name, why = next(iter(skipped.items()))
        raise InputError(f"No contrast can be estimated. Of {name}: {why}. Check the events.")
    return {name: contrast for name, contrast in contrasts.items() if name not in skipped}


def _other_maps(level: FirstLevel, chosen: Sequence[Selection]) -> dict[str, Any]:
    """A region's map is the share of people whose region has each voxel."""
    volumes: dict[str, Any] = {"mask": level.mask.astype(np.uint8), "mean": level.mean}
    for each in chosen:
        count = sum(as_mask(voxels, level.mask).astype(np.float32) for voxels in each.voxels)
        volumes.setdefault(f"{each.name}_region", np.asarray(count) / len(each.voxels))
    return {name: level.grid.image(volume) for name, volume in volumes.items()}


def _declined(series: Sequence[Floats]) -> str | None:
    reasons = [why_not_percent(float(each.mean()), float(each.min())) for each in series]
    if any(reasons) and not all(reasons):
        raise InputError(
            "Only some of the series have had their baseline removed. Treat all alike."
        )
    return reasons[0]


def _space(name: str, level: FirstLevel) -> Space:
    grid = level.grid
    return Space(
        name=name, shape=grid.shape, voxel_mm=as_point(grid.voxel_mm), voxels=int(level.mask.sum())
    )
