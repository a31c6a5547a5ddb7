"""What the report of `risk` needs beyond its result and figures."""

from neurovalue.choice._effects import MeasureEffects
from neurovalue.studies._risk.comparison_figures import TITLES
from neurovalue.studies._risk.comparison_words import first_visits
from neurovalue.studies._risk.measures import WORDS
from neurovalue.studies._risk.person import PersonPictures
from neurovalue.studies._risk.result import OwnVisit, RiskResult


def template_variables(result: RiskResult) -> dict[str, object]:
    own_visits: dict[str, list[OwnVisit]] = {}
    for own in result.visits.subjects if result.visits else ():
        own_visits.setdefault(own.subject, []).append(own)
    return {
        "picture": PersonPictures(result),
        "effects": _effects(result),
        "first_visits": first_visits(result.visits),
        "own_visits": own_visits,
        "loss_titles": [TITLES[m] for m in result.losses.measures] if result.losses else [],
        "named_groups": [
            (f"{kind} {name}", group)
            for kind, split in (("Cohort", result.cohorts), ("Version", result.versions))
            for name, group in (split.groups.items() if split else ())
        ],
        "words": WORDS,
    }


def _effects(result: RiskResult) -> dict[str, MeasureEffects]:
    """Each comparison, under its heading."""
    found: dict[str, MeasureEffects] = {}
    for c in result.cohorts.contrasts if result.cohorts else ():
        found[f"Cohort {c.group} against {c.reference}"] = c
    if visits := result.visits:
        for d in visits.by_cohort:
            found[
                f"Change from visit {d.baseline} to {d.visit}: {d.group} against {d.reference}"
            ] = d
        for change in visits.changes:
            whose = f", within {change.cohort}" if change.cohort else ""
            found[f"Change from visit {change.baseline} to {change.visit}{whose}"] = change
    for slope in result.covariates:
        found[f"Covariate {slope.term}"] = slope
    for c in result.versions.contrasts if result.versions else ():
        found[f"Version {c.group} against {c.reference}"] = c
    return {
        name: each for name, each in found.items() if any(t.n for t in each._measured().values())
    }
