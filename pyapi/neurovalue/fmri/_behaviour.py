"""The paper's tests of regions' signal, and of its relation to what people did."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from neurovalue._results import Floats, result
from neurovalue.fmri._events import Events
from neurovalue.fmri._models import GAMES
from neurovalue.stats._logistic import LogisticFit
from neurovalue.stats._means import known_mean, t_estimate
from neurovalue.stats._pvalues import holm

LEAST_PEOPLE = 6
_NONE = (math.nan, math.nan)
_PAIRS = {
    "ofc": (("top_skill", "notop_skill"), ("top_luck", "notop_luck")),
    "striatum": (("sk_subtract", "lk_subtract"),),
}


@result
class Test:
    """Two-sided. What could not be estimated is NaN."""

    kind: str
    """wilcoxon, mann_whitney, regression or logit."""
    outcome: str
    predictor: str
    control: str | None = None
    people: int
    estimate: float = math.nan
    """A difference of means, a slope, or the mean effect on the chance of being a subtractor."""
    interval: tuple[float, float] = _NONE
    statistic: float = math.nan
    """z, or for a regression t."""
    pvalue: float = math.nan
    adjusted_pvalue: float = math.nan
    """By Holm's method, over the tests that relate signal to behaviour in all regions."""
    means: tuple[float, float] = _NONE
    """Of the two conditions, or of subtractors and the rest."""
    intercept: float = math.nan
    standardised: float = math.nan
    """The estimate for one standard deviation of the predictor. For a regression, r."""
    bounds: tuple[float, float] = _NONE
    """The slope, and the inverse of the reverse regression's. Errors leave the truth between."""


def behaviour_of(events: Events) -> dict[str, float]:
    """One person's means over trials, from the columns of the events that show all scores."""
    shown = {game: events.kind == f"{prefix}_rscore" for game, prefix in GAMES.items()}
    both = shown["skill"] | shown["luck"]
    found = {}
    for column in ("subtracted", "score"):
        for game, rows in shown.items():
            found[f"{column}_{game}"] = float(known_mean(events.column(column)[rows]))
    for column in ("disappointed", "unlucky"):
        found[column] = float(known_mean(events.column(column)[both]))
    return found | {"subtractor": float(np.sign(known_mean(events.column("subtracted")[both])))}


def _complete(*columns: Floats) -> Floats:
    table = np.array(columns)
    return table[:, np.isfinite(table).all(axis=0)]


def wilcoxon(v: Mapping[str, Floats], first: str, second: str) -> Test:
    from scipy import stats

    a, b = _complete(v[first], v[second])
    test = Test(kind="wilcoxon", outcome=first, predictor=second, people=len(a))
    if len(a) < LEAST_PEOPLE or (a == b).all():
        return test
    ranks = stats.rankdata(np.abs(differences := (a - b)[a != b]))
    return replace(
        test,
        estimate=float((a - b).mean()),
        means=(float(a.mean()), float(b.mean())),
        statistic=float(np.sign(differences) @ ranks / math.sqrt(ranks @ ranks)),
        pvalue=float(stats.wilcoxon(differences).pvalue),
    )


def mann_whitney(v: Mapping[str, Floats], outcome: str) -> Test:
    from scipy import stats

    y, group = _complete(v[outcome], v["subtractor"])
    a = y[group == 1]
    b = y[group == 0]
    test = Test(kind="mann_whitney", outcome=outcome, predictor="subtractor", people=len(y))
    if len(y) < LEAST_PEOPLE or min(len(a), len(b)) < 2 or not np.ptp(y):
        return test
    ranks = stats.rankdata(y) - (len(y) + 1) / 2
    variance = len(a) * len(b) * (ranks @ ranks) / (len(y) * (len(y) - 1))
    is_exact = len(y) <= 50 and len(set(y)) == len(y)
    return replace(
        test,
        estimate=float(a.mean() - b.mean()),
        means=(float(a.mean()), float(b.mean())),
        statistic=float(ranks[group == 1].sum() / math.sqrt(variance)),
        pvalue=float(stats.mannwhitneyu(a, b, method="exact" if is_exact else "asymptotic").pvalue),
    )


def regression(v: Mapping[str, Floats], outcome: str, on: str, control: str | None = None) -> Test:
    table = _complete(v[outcome], v[on], *([v[control]] if control else []))
    n = table.shape[1]
    df = table.shape[1] - len(table)
    test = Test(kind="regression", outcome=outcome, predictor=on, control=control, people=n)
    if n < LEAST_PEOPLE:
        return test
    others = np.column_stack([np.ones(n), *table[2:]])
    y, x = table[:2] - (others @ np.linalg.lstsq(others, table[:2].T)[0]).T
    if min(x @ x - 1e-20 * (table[1] @ table[1]), y @ y - 1e-20 * (table[0] @ table[0])) <= 0:
        return test
    slope = float(x @ y / (x @ x))
    r = float(x @ y / math.sqrt((x @ x) * (y @ y)))
    found = t_estimate(slope, math.sqrt(max(1 - r * r, 0) * (y @ y) / (x @ x) / df), n, df)
    return replace(
        test,
        estimate=slope,
        interval=found.interval,
        statistic=slope / found.standard_error if found.standard_error else math.nan,
        pvalue=found.pvalue,
        intercept=float(table[0].mean() - slope * table[1].mean()),
        standardised=r,
        bounds=(slope, slope / r**2) if r else _NONE,
    )


def logit(v: Mapping[str, Floats], on: str) -> Test:
    """The mean marginal effect, with the score test, which holds its level in small groups."""
    y, x = _complete(v["subtractor"], v[on])
    test = Test(kind="logit", outcome="subtractor", predictor=on, people=len(y))
    if len(y) < LEAST_PEOPLE or min(y.sum(), (1 - y).sum()) < 2 or not np.ptp(x):
        return test
    z = float(np.corrcoef(x, y)[0, 1]) * math.sqrt(len(y))
    test = replace(test, statistic=z, pvalue=float(2 * special.ndtr(-abs(z))))
    if (fit := LogisticFit.find(x[:, None], y, 0)) is None:
        return test
    design = np.column_stack([np.ones(len(x)), x])
    p = special.expit(design @ fit.coef)
    slope = fit.coef[1]
    weight = p * (1 - p)
    effect = float(slope * weight.mean())
    gradient = slope * (weight * (1 - 2 * p)) @ design / len(x) + [0, weight.mean()]
    variance = gradient @ np.linalg.pinv(design.T * weight @ design) @ gradient
    return replace(
        test,
        estimate=effect,
        interval=t_estimate(effect, math.sqrt(variance), len(x), math.inf).interval,
        standardised=effect * float(x.std(ddof=1)),
    )


def _battery(
    region: str, signal: Mapping[str, Floats], did: Mapping[str, Floats]
) -> Iterator[Test]:
    v = {**did, **signal}
    for first, second in _PAIRS[region]:
        v[f"{first} - {second}"] = v[first] - v[second]
        yield wilcoxon(v, first, second)
    if region == "ofc":
        gap = "top_skill - notop_skill"
        v["exp(top_skill)"] = np.exp(v["top_skill"].clip(-50, 50))
        for on in ("top_skill", gap):
            yield from (regression(v, "subtracted_skill", on), mann_whitney(v, on), logit(v, on))
            yield regression(v, "score_skill", on)
        yield regression(v, "subtracted_luck", "top_luck")
        yield from (regression(v, y, "exp(top_skill)") for y in ("disappointed", "unlucky"))
        return
    for game, prefix in GAMES.items():
        on = f"{prefix}_subtract"
        amount = f"subtracted_{game}"
        yield from (regression(v, amount, on), regression(v, amount, on, f"score_{game}"))
        yield from (mann_whitney(v, on), logit(v, on))
    yield regression(v, "disappointed", "sk_subtract - lk_subtract")
    yield mann_whitney(v, "disappointed")


def paper_tests(
    signals: Mapping[str, Mapping[str, Floats]], did: Mapping[str, Floats]
) -> dict[str, tuple[Test, ...]]:
    """For ofc and striatum, from each term's signal and each measure of behaviour (people,)."""
    found = [(name, test) for name in signals for test in _battery(name, signals[name], did)]
    family: Sequence[float] = [math.nan if t.kind == "wilcoxon" else t.pvalue for _, t in found]
    adjusted = holm(np.array(family)).tolist()
    return {
        name: tuple(
            replace(test, adjusted_pvalue=p)
            for (region, test), p in zip(found, adjusted, strict=True)
            if region == name
        )
        for name in signals
    }
