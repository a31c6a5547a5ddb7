"""The order of the `fmri` study's steps."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata, util
from pathlib import Path
from typing import Any

import numpy as np

from neurovalue._checks import real_number
from neurovalue._errors import InputError, MissingExtra
from neurovalue.fmri._averages import OWN_UNITS, PERCENT, check_baseline
from neurovalue.fmri._behaviour import behaviour_of
from neurovalue.fmri._clusters import as_point
from neurovalue.fmri._design import RESPONSES, DesignMatrix
from neurovalue.fmri._first_level import NOISES
from neurovalue.fmri._monte_carlo import allowed_exceedances, check_p_voxel
from neurovalue.io._nifti import is_image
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
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._fmri import sample
from neurovalue.studies._fmri.contrasts import (
    Contrasts,
    check_own,
    choose_contrasts,
    gaps,
    named_expressions,
)
from neurovalue.studies._fmri.files import (
    gather,
    leave_out,
    open_images,
    repetition_time,
    space_name,
)
from neurovalue.studies._fmri.first_level import FirstLevel, first_level, mappable
from neurovalue.studies._fmri.readings import readings
from neurovalue.studies._fmri.regions import measure_regions, other_maps, with_doubts, with_tests
from neurovalue.studies._fmri.result import FmriData, FmriResult, FmriSettings, Map, Space
from neurovalue.studies._fmri.second_level import second_level
from neurovalue.studies._fmri.selection import Regions, Selection, all_terms, read_regions, select
from neurovalue.studies._fmri.series import declined_of
from neurovalue.studies._fmri.verdict import verdict
from neurovalue.studies._provenance import Run, opened
from neurovalue.tables import Where, normal_columns, normal_where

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
    settings = FmriSettings(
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
    expressions = named_expressions(contrasts)
    brain = Path(mask) if mask else None
    tr_s = _optional("tr_s", tr_s, 0.05, 30)
    start_s = _optional("start_s", start_s, -1000, 1000)
    files, left = leave_out(
        gather(data, events, confounds, subjects, settings.where), _words(without)
    )
    if not is_image(files[0].data) and (tr_s is None or mask or regions):
        raise InputError(
            f"{files[0].data} is not a NIfTI image, so it is taken for a region's series. That "
            "needs --tr-s, and takes no --mask or --region."
        )
    images = open_images(files)
    tr_s, notes = repetition_time(images, tr_s)
    reader = sample.Reader(
        tr_s, start_s, settings.columns, _words(regress), [*expressions.values()]
    )
    runs = reader.runs(files, images, brain)
    people, excluded = sample.by_subject([f.subject for f in files], runs, settings.motion_mm, left)
    wanted, paper = choose_contrasts(people, expressions)
    settings = replace(
        settings,
        response=settings.response or ("paper" if paper else "spm"),
        noise=settings.noise or ("ar1" if len(people) == 1 and images else "ols"),
    )

    def design_of(subject: sample.ScannedSubject) -> DesignMatrix:
        return subject.design(wanted.values(), paper, settings.response)

    tables = dict[str, Map]()
    maps = dict[str, Any]()
    skipped = dict[str, str]()
    content = [reader.inputs[str(path)] for path in reader.masks], [p.identity for p in people]
    more = {"contrasts": list(expressions.items())}
    with single_threaded_blas(), opened(resampler, "fmri", settings, content, **more):
        for subject in people:
            check_own(subject, design_of(subject), wanted)
        if images:
            given = read_regions(regions, images[0])
            level = first_level(people, design_of, wanted, brain, settings, resampler)
            mapped = mappable(wanted, level, len(people), skipped)
            tables, maps = second_level(level, mapped, len(people) > 1, settings, resampler)
            chosen = select(level, mapped, given, paper, len(people), settings.p_voxel, skipped)
            maps |= other_maps(level, chosen)
            declined = level.declined
            notes = notes + level.notes
        else:
            level = None
            declined = declined_of([np.asarray(r.source) for p in people for r in p.runs])
            chosen = [
                Selection("series", "given", "the table's series", all_terms(wanted, paper), ())
            ]
        measured = measure_regions(people, design_of, chosen, level, declined, settings, resampler)
    did = [behaviour_of(subject.all_events) for subject in people if paper]
    behaviour = {name: np.array([each[name] for each in did]) for name in (did[0] if did else ())}
    found = FmriData(
        people=tuple(subject.person for subject in people),
        excluded=tuple(excluded),
        paper=paper,
        space=_space(str(space or space_name(images[0])), level) if level else None,
        tr_s=tr_s,
        unit=OWN_UNITS if declined else PERCENT,
        declined=declined,
        confounds=tuple(reader.confounds),
        dropped=reader.dropped,
        notes=(*notes, *reader.told(len(runs)), *gaps(people, wanted, paper)),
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


def _space(name: str, level: FirstLevel) -> Space:
    grid = level.grid
    return Space(
        name=name, shape=grid.shape, voxel_mm=as_point(grid.voxel_mm), voxels=int(level.mask.sum())
    )
