"""The order of the `risk` study's steps."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._spelling import column_option, option
from neurovalue.choice._choice_table import ROLES, check_choices, normal_labels
from neurovalue.choice._gambles import Gambles
from neurovalue.choice._groups import compare, summarise
from neurovalue.choice._pairs import Mask
from neurovalue.choice._perceived import Influence, Perceived, influence, perceived
from neurovalue.choice._probit import Lapse, normal_lapse, scores
from neurovalue.choice._prospect import ProspectTheory, fit_prospects
from neurovalue.choice._published import Frequencies, published
from neurovalue.choice._reliability import reliability
from neurovalue.choice._trials import ChoiceTrials, describe
from neurovalue.choice._value import normal_fixed, normal_weighting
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
from neurovalue.studies._provenance import Run, opened
from neurovalue.studies._read import read_table
from neurovalue.studies._risk.flags import flags
from neurovalue.studies._risk.readings import readings
from neurovalue.studies._risk.result import Conditions, RiskData, RiskResult, RiskSettings
from neurovalue.studies._risk.subjects import describe_subjects, note_unanswered, rankable
from neurovalue.studies._risk.verdict import verdict
from neurovalue.tables import Labels, Where, normal_columns, normal_where
from neurovalue.tables._cells import as_text
from neurovalue.tables._sheet import quoted

_MOST_GROUPS = 12
_LEAST_FOR_THEORY = 20
_CONTROLS = re.compile(r"control|ctrl|healthy|hcs?([^a-z]|$)", re.IGNORECASE)


def risk(
    table: pd.DataFrame | Paths,
    *,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    encoding: str | None = None,
    choice_labels: Sequence[object] | None = None,
    lapse: Lapse = 0.0,
    reference: str | None = None,
    keep_failed: bool = False,
    weighting: str = "prelec",
    exponent: float | None = None,
    gamma: float | None = None,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> RiskResult:
    """Run all of `neurovalue risk` on a DataFrame, a file or a list of files.

    Parameters
    ----------
    table : pandas.DataFrame or path or list of paths
        A row for each trial, with the columns subject, p1, m1, p2, m2 and choice, and optionally
        trial, block, version and cohort.
    columns : mapping, optional
        Your column's name for any role.
    where : mapping, optional
        Keeps the rows that have the given value, or one of the given values, in each column.
    encoding : str, optional
        Of text files that are not UTF-8, UTF-16 or Windows-1252, such as "cp1250".
    choice_labels : sequence of object, optional
        What the choice column says for the first and the second prospect. By default, 1 and 2.
    lapse : float or "fit", default 0.0
        The share of trials answered at random, or "fit".
    reference : str, optional
        The cohort that others are compared with. By default the controls, or else the first.
    keep_failed : bool, default False
        Whether people who fail the control trials stay in the group.
    weighting : str, default "prelec"
        Of prospect theory: "prelec", "tversky-kahneman" or "linear".
    exponent : float, optional
        A power of utility to hold in prospect theory's fits.
    gamma : float, optional
        A curvature of the weights to hold there.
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
    RiskResult
        The `verdict`, and every number of the report.

    Examples
    --------
    >>> import neurovalue as nv
    >>> table = nv.simulate.risky_choice(people=8, bias=-0.6, bias_sd=0.1, rng=1).trials
    >>> nv.studies.risk(table, n_resamples=19, rng=1).verdict.finding
    'averse'
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    lapse = normal_lapse(lapse)
    weighting = normal_weighting(weighting)
    settings = RiskSettings(
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        lapse=None if lapse == "fit" else lapse,
        weighting=weighting,
        fixed=normal_fixed(weighting, exponent=exponent, gamma=gamma),
        reference=None if reference is None else as_text(reference),
        keep_failed=bool(keep_failed),
        choice_labels=normal_labels(choice_labels),
        columns=normal_columns(columns, ROLES),
        where=normal_where(where),
    )
    bound, inputs = read_table(table, ROLES, settings.columns, settings.where, encoding)
    trials = describe(check_choices(bound, settings.choice_labels))
    ratio, cell = np.unique(trials.ratio, return_inverse=True)
    shown, yes = trials.counts(cell)
    allowed = np.array([keep_failed or c.passed is not False for c in trials.controls], np.bool_)
    included = allowed & shown.any(axis=1)
    versions = _groups("version", trials.version, included, None)
    cohorts = _groups(
        "cohort", trials.cohort, included, _reference(trials.cohort, included, settings)
    )
    conditions = Conditions(
        ev_ratio=trials.by_condition(trials.ratio),
        pairs=np.column_stack([trials.by_condition(c) for c in trials.pairs.T]).round(9),
        binned=trials.binned,
    )
    times, chosen = trials.counts(trials.condition)
    frequencies = Frequencies(conditions.ev_ratio, times, chosen / np.where(times, times, np.nan))
    with opened(resampler, "risk", settings, bound), single_threaded_blas():
        ranked = rankable(scores(ratio, shown, yes, lapse), shown.sum(axis=1))
        subjects = describe_subjects(
            trials, frequencies, ranked, included, cohorts, lapse, resampler, settings.resamples
        )
        subjects = note_unanswered(subjects, bound)
        halves = reliability(ratio, shown[included], yes[included], lapse, resampler)
        as_published = published(frequencies, included, versions, cohorts)
        theory, replotted, moved = _prospects(trials, included, versions, settings, resampler)
    group = summarise(ranked[included])
    by_cohort = compare(ranked, cohorts)
    by_version = compare(ranked, versions)
    return RiskResult(
        verdict=verdict(subjects, group, by_cohort, by_version, as_published, theory),
        flags=flags(subjects, conditions, group, by_cohort, as_published, halves, theory),
        settings=settings,
        data=RiskData(
            rows_read=trials.table.rows_read,
            rows_used=len(trials.table),
            control_trials=len(trials.table) - len(trials.ratio),
            dropped=trials.table.dropped,
            notes=trials.table.notes,
        ),
        conditions=conditions,
        group=group,
        cohorts=by_cohort,
        versions=by_version,
        reliability=halves,
        published=as_published,
        subjects=subjects,
        prospect=theory,
        perceived=replotted,
        influence=moved,
        readings=readings(replotted),
        provenance=run.provenance(inputs, resampler),
    )


def _reference(cohort: Labels, included: Mask, settings: RiskSettings) -> str | None:
    present = [name for k, name in enumerate(cohort.names) if included[cohort.codes == k].any()]
    if settings.reference is None:
        return next((name for name in present if _CONTROLS.match(name)), None)
    alike = [name for name in present if name.casefold() == settings.reference.casefold()]
    if not alike:
        remedy = f"Name the column with {column_option('cohort')}."
        if present:
            remedy = f"The cohorts are {', '.join(map(quoted, present[:_MOST_GROUPS]))}."
        raise InputError(
            f"{option('reference')} is {quoted(settings.reference)}, but nobody in the analysis is "
            f"of that cohort. {remedy}"
        )
    return settings.reference if settings.reference in alike else alike[0]


def _groups(role: str, labels: Labels, included: Mask, first: str | None) -> dict[str, Mask]:
    """The included people of each label, if there are two or more such groups."""
    members = {name: included & (labels.codes == k) for k, name in enumerate(labels.names)}
    names = sorted((name for name in members if members[name].any()), key=lambda n: n != first)
    if len(names) > _MOST_GROUPS:
        raise InputError(
            f"The column for {role} has {len(names):,} labels, and at most {_MOST_GROUPS} can be "
            f"compared. Merge some, keep some with {option('where')}, or rename the column if it "
            "is not that."
        )
    return {name: members[name] for name in names} if len(names) > 1 else {}


def _prospects(
    trials: ChoiceTrials,
    included: Mask,
    versions: Mapping[str, Mask],
    settings: RiskSettings,
    resampler: Resampler,
) -> tuple[ProspectTheory | None, Perceived | None, tuple[Influence, ...]]:
    rows = included[trials.subject]
    if rows.sum() < _LEAST_FOR_THEORY or len(np.unique(trials.ratio[rows])) < 2:
        return None, None, ()
    subject = trials.subject[rows]
    pairs = trials.pairs[rows]
    gambles = Gambles.of(
        trials.subjects, subject, pairs, np.zeros((len(pairs), 2)), trials.likelier[rows]
    )
    theory = fit_prospects(gambles, settings.weighting, settings.fixed, False, resampler)
    among = {name: members[subject] for name, members in versions.items()}
    conditions = trials.condition[rows], int(trials.condition.max()) + 1
    replotted = perceived(gambles, theory, settings.fixed, *conditions, among)
    return theory, replotted, influence(theory, np.unique(pairs, axis=0))
