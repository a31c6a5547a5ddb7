"""The order of the `search` study's steps."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from neurovalue._checks import real_number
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
from neurovalue.search._acceptance import fit_acceptance
from neurovalue.search._difficulty import difficulty
from neurovalue.search._equation7 import decoy_models
from neurovalue.search._look_table import ROLES, check_looks
from neurovalue.search._returns import returns
from neurovalue.search._stopping import LOOK_MS, OVERHEAD_MS, fit_geometric, optimum
from neurovalue.search._trials import Mask, SearchTrials, describe
from neurovalue.studies._provenance import Run, opened
from neurovalue.studies._read import read_table
from neurovalue.studies._search.flags import flags
from neurovalue.studies._search.readings import readings
from neurovalue.studies._search.result import (
    Menu,
    SearchData,
    Searcher,
    SearchResult,
    SearchSettings,
    SearchSummary,
    SessionSummary,
)
from neurovalue.studies._search.verdict import verdict
from neurovalue.tables import Where, normal_columns, normal_where
from neurovalue.tables._codes import Codes


def search(
    table: pd.DataFrame | Paths,
    *,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    encoding: str | None = None,
    distinct_offers: bool = False,
    look_ms: float = LOOK_MS,
    overhead_ms: float = OVERHEAD_MS,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Run all of `neurovalue search` on a DataFrame, a file or a list of files.

    Parameters
    ----------
    table : pandas.DataFrame or path or list of paths
        A row for each look, in order, with the columns session, trial, offer, value and accepted,
        and optionally subject, menu_size and look.
    columns : mapping, optional
        Your column's name for any role.
    where : mapping, optional
        Keeps the rows that have the given value, or one of the given values, in each column.
    encoding : str, optional
        Of text files that are not UTF-8, UTF-16 or Windows-1252, such as "cp1250".
    distinct_offers : bool, default False
        Whether the geometric fit counts offers, and not looks.
    look_ms : float, default 400.0
        The time that one more look takes, for the optimal threshold.
    overhead_ms : float, default 4350.0
        The rest of a trial, likewise.
    n_resamples : int, default 1000
        The number of resamples.
    rng : int or numpy.random.Generator, optional
        A seed makes the result repeatable. By default, one is drawn.
    workers : int, optional
        Threads, which do not change the result. By default, the cores that the process may use.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    checkpoint : path, optional
        A folder to save progress in, and to resume from.
    progress : callable, optional
        Called as `progress(step, done, total)` as the work goes on.

    Returns
    -------
    SearchResult
        The `verdict`, and every number of the report.

    Examples
    --------
    >>> import neurovalue as nv
    >>> looks = nv.simulate.menu_search(sessions=3, trials=60, neurons=3, rng=1).looks
    >>> nv.studies.search(looks, n_resamples=19, rng=1).chose_best_rate > 0.5
    True
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    settings = SearchSettings(
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        distinct_offers=bool(distinct_offers),
        look_ms=real_number("The time of a look (look_ms)", look_ms, 1, 1e9),
        overhead_ms=real_number("The rest of a trial (overhead_ms)", overhead_ms, 1, 1e9),
        columns=normal_columns(columns, ROLES),
        where=normal_where(where),
    )
    bound, inputs = read_table(table, ROLES, settings.columns, settings.where, encoding)
    checked = check_looks(bound)
    trials = describe(checked)
    everything = np.ones(len(trials), np.bool_)
    with opened(resampler, "search", settings, bound), single_threaded_blas():
        pooled = _searcher(trials, everything, settings)
        subjects = {
            name: _searcher(trials, trials.subject == k, settings)
            for k, name in enumerate(trials.subjects)
        }
        decoy = decoy_models(trials, resampler, settings.resamples)
        by_difficulty = difficulty(trials)
    optimal = optimum(
        trials.looks.value[~trials.looks.is_return], settings.look_ms, settings.overhead_ms
    )
    sessions = zip(trials.sessions, trials.by_session(everything), strict=True)
    menus = _menus(trials)
    return SearchResult(
        **vars(pooled),
        verdict=verdict(pooled, decoy, trials),
        flags=flags(trials, pooled, subjects, menus, decoy, settings),
        settings=settings,
        data=SearchData(
            rows_read=checked.rows_read,
            rows_used=len(checked),
            dropped=checked.dropped,
            value_range=trials.value_range,
            usual_span=trials.usual_span,
            notes=checked.notes,
        ),
        optimal=optimal,
        returns=returns(trials),
        difficulty=by_difficulty,
        decoy=decoy,
        sessions=tuple(
            SessionSummary(**vars(_summary(trials, rows)), **name._asdict())
            for name, rows in sessions
        ),
        subjects=subjects,
        menus=menus,
        readings=readings(settings),
        provenance=run.provenance(inputs, resampler),
    )


def _summary(trials: SearchTrials, among: Mask | Codes) -> SearchSummary:
    looks = trials.n_looks[among]
    offers = trials.n_offers[among]
    return SearchSummary(
        trials=len(looks),
        mean_looks=float(looks.mean()),
        mean_offers=float(offers.mean()),
        return_rate=float(np.mean(looks > offers)),
        chose_best_rate=float(np.mean(trials.chosen[among] == trials.best[among])),
    )


def _searcher(trials: SearchTrials, among: Mask, settings: SearchSettings) -> Searcher:
    looks = trials.looks
    rows = among[trials.looks.trial]
    viewed = trials.n_offers if settings.distinct_offers else trials.n_looks
    return Searcher(
        **vars(_summary(trials, among)),
        acceptance=fit_acceptance(looks.value[rows], looks.accepted[rows]),
        geometric=fit_geometric(viewed[among], looks.value[rows & ~looks.is_return]),
    )


def _menus(trials: SearchTrials) -> tuple[Menu, ...]:
    sizes = np.unique(trials.menu_size[~np.isnan(trials.menu_size)])
    return tuple(
        Menu(
            **vars(_summary(trials, among := trials.menu_size == size)),
            menu_size=int(size),
            saw_all_rate=float(np.mean(trials.n_offers[among] == size)),
        )
        for size in sizes
    )
