"""The CSV tables of a `risk` result."""

import math
from collections.abc import Iterator

from neurovalue.choice._choice_table import PAIR
from neurovalue.choice._groups import Group, Split
from neurovalue.choice._published import MEASURES, GroupCurve
from neurovalue.choice._value import PARAMETERS
from neurovalue.presentation._rows import ESTIMATE, Rows, cells
from neurovalue.stats._ranks import Ranked
from neurovalue.studies._risk.result import RiskResult

_ESTIMATES = ("point_of_equivalence", "threshold")
_FIT = ("risk_premium", "intercept", "slope", "lapse", "deviance", "fit_pvalue", "fit_pvalue_error")
_VALUES = PARAMETERS[:3]
_NO_ENDS = math.nan, math.nan


def _subjects(result: RiskResult) -> Rows:
    own = "subject", "cohort", "version", "included", "trials", "likelier_rate"
    yield (
        *own,
        *("controls", "controls_correct", "controls_passed"),
        *(f"{name}{end}" for name in _ESTIMATES for end in ("", "_low", "_high")),
        *_FIT,
        *(f"published_{name}" for name in MEASURES),
        "flags",
    )
    for s in result.subjects:
        yield (
            *(getattr(s, name) for name in own),
            *(s.controls.trials, s.controls.correct, s.controls.passed),
            *(s.point_of_equivalence, *s.point_of_equivalence_interval),
            *(s.threshold, *s.threshold_interval),
            *(getattr(s, name) for name in _FIT),
            *(getattr(s.published, name) for name in MEASURES),
            " ".join(s.flags),
        )


def _groups(result: RiskResult) -> Rows:
    def row(test: Ranked) -> tuple[float, ...]:
        return test.estimate, *test.interval, test.pvalue, test.n

    def medians(by: str | None, name: str | None, group: Group) -> Rows:
        for measure in _ESTIMATES:
            yield by, name, None, f"median {measure}", *row(getattr(group, measure))

    yield "by", "group", "reference", "measure", "estimate", "low", "high", "pvalue", "n"
    yield from medians(None, None, result.group)
    splits: dict[str, Split | None] = {"cohort": result.cohorts, "version": result.versions}
    for by, split in splits.items():
        for name, group in split.groups.items() if split else ():
            yield from medians(by, name, group)
        for c in split.contrasts if split else ():
            yield (
                by,
                c.group,
                c.reference,
                "difference in point_of_equivalence",
                *row(c.point_of_equivalence),
            )
            yield by, c.group, c.reference, "ratio of thresholds", *row(c.threshold_ratio)
    for measure in _ESTIMATES if result.reliability else ():
        half = getattr(result.reliability, measure)
        people = result.group.people
        yield (
            None,
            None,
            None,
            f"reliability of {measure}",
            half.reliability,
            *half.interval,
            None,
            people,
        )


def _curves(result: RiskResult) -> Iterator[tuple[str | None, str | None, GroupCurve]]:
    yield None, None, result.published
    yield from (("version", *item) for item in result.published.versions.items())
    yield from (("cohort", *item) for item in result.published.cohorts.items())


def _published(result: RiskResult) -> Rows:
    p = result.published
    yield "by", "group", "reference", "measure", *ESTIMATE
    for by, name, curve in _curves(result):
        yield from ((by, name, None, f"curve's {k}", *cells(e)) for k, e in curve.estimates.items())
    yield None, None, None, "mean point_of_equivalence", *cells(p.mean_point_of_equivalence)
    yield None, None, None, "mean threshold", *cells(p.mean_threshold)
    for d in p.version_differences:
        for k, e in d.estimates.items():
            yield "version", d.version, d.reference, f"difference in {k}", *cells(e)


def _anova(result: RiskResult) -> Rows:
    yield "effect", "statistic", "df", "error_df", "pvalue", "corrected_pvalue"
    if anova := result.published.anova:
        effects = {"ev_ratio": anova.within, "version": anova.between, "both": anova.interaction}
        for name, e in effects.items():
            if e:
                yield name, e.statistic, *e.df, e.pvalue, e.corrected_pvalue


def _frequencies(result: RiskResult) -> Rows:
    yield "by", "group", *PAIR, "ev_ratio", "perceived_difference", "frequency", "sem"
    c = result.conditions
    seen = result.perceived
    for by, name, curve in _curves(result):
        fit = seen if not by else seen.versions[name] if seen and name and by == "version" else None
        for k, pair in enumerate(c.pairs):
            difference = fit.difference[k] if fit else None
            yield by, name, *pair, c.ev_ratio[k], difference, curve.frequency[k], curve.sem[k]
    for s in result.subjects:
        for pair, ratio, share in zip(c.pairs, c.ev_ratio, s.frequency, strict=True):
            yield "subject", s.subject, *pair, ratio, None, share, None


def _prospect(result: RiskResult) -> Rows:
    named = (f"{name}{end}" for name in _VALUES for end in ("", "_low", "_high"))
    yield "level", "subject", "trials", "loglik", *named, "flags"
    if t := result.prospect:
        for level, fits in (
            ("pooled", {"": t.pooled}),
            ("person", t.subjects),
            ("shrunk", t.shrunk),
        ):
            for subject, fit in fits.items():
                values = (
                    x for k in _VALUES for x in (getattr(fit, k), *fit.intervals.get(k, _NO_ENDS))
                )
                yield level, subject, fit.trials, fit.loglik, *values, " ".join(fit.flags)


def _held_out(result: RiskResult) -> Rows:
    yield "level", "model", "loglik", "accuracy", *(f"theory_advantage_{name}" for name in ESTIMATE)
    for h in result.prospect.held_out if result.prospect else ():
        advantage = cells(h.theory_advantage) if h.theory_advantage else [None] * len(ESTIMATE)
        yield h.level, h.model, h.loglik, h.accuracy, *advantage


def _influence(result: RiskResult) -> Rows:
    yield "parameter", "value", *_ESTIMATES
    for one in result.influence:
        points = zip(one.values, one.point_of_equivalence, one.threshold, strict=True)
        yield from ((one.parameter, *point) for point in points)


TABLES = {
    "subjects": _subjects,
    "groups": _groups,
    "published": _published,
    "anova": _anova,
    "frequencies": _frequencies,
    "prospect": _prospect,
    "held_out": _held_out,
    "influence": _influence,
}
