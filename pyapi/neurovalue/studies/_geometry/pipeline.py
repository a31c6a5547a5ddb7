"""The order of the `geometry` study's steps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovalue.checks import real_number, whole_number
from neurovalue.io._sheets import Paths
from neurovalue.neural._curvature import CurvatureResult, calibrated_tests
from neurovalue.neural._linearized import LEAST_BINS
from neurovalue.neural._recording import Exclusion, Recording
from neurovalue.neural._spike_table import ROLES, Arranged, arrange
from neurovalue.neural._tuning import tuning
from neurovalue.resampling import (
    Checkpoint,
    Progress,
    Resampler,
    Rng,
    Scheduler,
    check_resamples,
    single_threaded_blas,
)
from neurovalue.studies._geometry.decoys import analyse_decoys
from neurovalue.studies._geometry.population import PopulationParts, analyse_population
from neurovalue.studies._geometry.readings import PAPER_BINS, readings
from neurovalue.studies._geometry.result import (
    Data,
    GeometryResult,
    Neurons,
    Settings,
    Skipped,
    Subset,
)
from neurovalue.studies._geometry.verdict import verdict
from neurovalue.studies._provenance import Run, opened
from neurovalue.studies._read import read_table
from neurovalue.tables import Where, normal_columns, normal_where
from neurovalue.wording import counted

MOST_BINS = 100
MOST_PSEUDOTRIALS = 1000
_SUBSET_BINS = 10


def geometry(
    table: pd.DataFrame | Paths,
    *,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    tracked: bool = False,
    window_ms: float | None = None,
    bins: int = PAPER_BINS,
    pseudotrials: int = 28,
    zscore: bool = False,
    decoy_ridge: float = 0.0,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> GeometryResult:
    """Run all of `neurovalue geometry` on a DataFrame, a file or a list of files.

    `columns`, `where` and `tracked` are as for `neural.curvature_test`. `window_ms` turns rates in
    Hz into counts. `bins` is the most value bins to use, `pseudotrials` the number drawn in each,
    and `zscore` scales each neuron before the PCA. `decoy_ridge` penalises the held-out decoy
    decoders, as in `neural.fit_decoder`. `progress(step, done, total)` is called as the resampling
    goes. It runs on a Dask `scheduler` (an address or a client) if one is given, and is saved in
    and resumed from a `checkpoint` folder. Nothing else is written: see `report.write`.
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    if window_ms is not None:
        window_ms = real_number("The window (window_ms)", window_ms, 0, strict=True)
    settings = Settings(
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        most_bins=whole_number("bins", bins, LEAST_BINS, MOST_BINS),
        pseudotrials=whole_number("pseudotrials", pseudotrials, 2, MOST_PSEUDOTRIALS),
        zscore=bool(zscore),
        decoy_ridge=real_number("The ridge (decoy_ridge)", decoy_ridge, 0),
        tracked=bool(tracked),
        window_ms=window_ms,
        columns=normal_columns(columns, ROLES),
        where=normal_where(where),
    )
    recording, data, unselected, inputs = _read(table, settings)
    with opened(resampler, "geometry", settings, recording.identity), single_threaded_blas():
        tuned, untuned = tuning(recording, settings.most_bins, resampler, settings.resamples)
        curvature = calibrated_tests(recording, resampler, settings.resamples)
        parts = analyse_population(recording, settings, resampler, decoders=True)
        decoy, unsplit, undone = analyse_decoys(recording, parts, settings, resampler)
        excluded = [*untuned, *curvature.excluded, *parts.excluded, *unsplit]
        subsets, skipped = {}, _skipped(curvature, parts) + undone
        for name, flag in (("accepted", 1), ("rejected", 0)):
            offers = f"{name} offers"
            if recording.accepted is None:
                skipped.append(Skipped(analysis=offers, reason="there is no accepted column"))
            elif not (rows := recording.accepted == flag).any() or rows.all():
                reason = f"{'every' if rows.any() else 'no'} offer was {name}"
                skipped.append(Skipped(analysis=offers, reason=reason))
            else:
                part = recording.keep_rows(rows)
                subsets[name], more, undone = _subset(part, offers, settings, resampler)
                excluded, skipped = excluded + more, skipped + undone
    return GeometryResult(
        verdict=verdict(curvature, parts.published, decoy, settings.resamples),
        settings=settings,
        data=data,
        neurons=Neurons(
            read=len(recording.names), excluded=_merge(excluded, recording), unselected=unselected
        ),
        curvature=replace(curvature, dropped=data.dropped, notes=data.notes),
        published=parts.published,
        tuning=tuned,
        population=parts.population,
        decoding=parts.decoding,
        decoy=decoy,
        subsets=subsets,
        skipped=tuple(skipped),
        readings=readings(settings, parts.population, parts.decoding, decoy, recording.is_count),
        provenance=run.provenance(inputs, resampler),
    )


def _read(
    table: pd.DataFrame | Paths, settings: Settings
) -> tuple[Recording, Data, tuple[str, ...], dict[str, str]]:
    """The recording, its description, the unselected neurons and the files' hashes."""
    bound, hashes = read_table(table, ROLES, settings.columns, settings.where)
    arranged = arrange(bound, tracked=settings.tracked, window_ms=settings.window_ms)
    return arranged.recording, _data(arranged), bound.unselected.get("neuron", ()), hashes


def _data(arranged: Arranged) -> Data:
    recording, table = arranged.recording, arranged.table
    sessions, notes = table.labels.get("session"), table.notes
    if recording.accepted is not None and (unknown := int(np.isnan(recording.accepted).sum())):
        notes += (f"{counted(unknown, 'row')} without accepted are in neither subset of offers.",)
    return Data(
        rows_read=table.rows_read,
        rows_used=len(table),
        dropped=table.dropped,
        is_count=recording.is_count,
        sessions=int(np.count_nonzero(np.bincount(sessions.codes))) if sessions else None,
        most_recorded_together=int(np.bincount(recording.look).max()),
        distinct_values=len(np.unique(recording.value)),
        value_range=(float(recording.value.min()), float(recording.value.max())),
        notes=notes,
    )


def _skipped(curvature: CurvatureResult, parts: PopulationParts) -> list[Skipped]:
    tests = {"nonlinearity test": curvature.nonlinearity, "bend test": curvature.bend}
    untested = [Skipped(analysis=name, reason=t.reason) for name, t in tests.items() if t.reason]
    return [*untested, *parts.skipped]


def _subset(
    recording: Recording, offers: str, settings: Settings, resampler: Resampler
) -> tuple[Subset, list[Exclusion], list[Skipped]]:
    resampler = resampler.within(offers)
    settings = replace(settings, most_bins=min(settings.most_bins, _SUBSET_BINS))
    curvature = calibrated_tests(recording, resampler, settings.resamples)
    parts = analyse_population(recording, settings, resampler, decoders=False)
    subset = Subset(
        rows=len(recording.value),
        curvature=curvature,
        population=parts.population,
        published=parts.published,
    )
    excluded = [
        replace(entry, excluded_from=tuple(f"{name} of {offers}" for name in entry.excluded_from))
        for entry in (*curvature.excluded, *parts.excluded)
    ]
    skipped = [replace(s, analysis=f"{s.analysis} of {offers}") for s in _skipped(curvature, parts)]
    return subset, excluded, skipped


def _merge(excluded: Iterable[Exclusion], recording: Recording) -> tuple[Exclusion, ...]:
    """One entry for each neuron and reason, in the neurons' order."""
    merged: dict[str, dict[str, list[str]]] = {name: {} for name in recording.names}
    for entry in excluded:
        merged[entry.neuron].setdefault(entry.reason, []).extend(entry.excluded_from)
    return tuple(
        Exclusion(neuron=neuron, excluded_from=tuple(analyses), reason=reason)
        for neuron, reasons in merged.items()
        for reason, analyses in reasons.items()
    )
