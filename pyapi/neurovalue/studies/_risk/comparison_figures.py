"""People's visits, their response times, and their fits to gambles with losses."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from neurovalue._results import Floats
from neurovalue.choice._groups import Median
from neurovalue.choice._response_times import DIFFICULTIES, ResponseTimes
from neurovalue.presentation._canvas import Canvas
from neurovalue.presentation._style import GREY, HIGH, INK, LOW, shortened
from neurovalue.studies._risk.result import Losses, RiskResult, Visits

TITLES = {
    "point_of_equivalence": "Point of equivalence",
    "threshold": "75% threshold",
    "loss_aversion": "Loss aversion",
    "risk_aversion": "Risk aversion",
    "bias": "Bias to accept",
    "sensitivity": "Sensitivity",
}
_NEUTRAL = {"point_of_equivalence": 0, "loss_aversion": 1, "risk_aversion": 0, "bias": 0}
_COLOURS: list[ColorType] = [
    LOW,
    HIGH,
    *(colormaps["tab20"](k) for k in (4, 8, 10, 12, 14, 16, 18, 1, 3, 5)),
]
_DASHES = ("-", "--", ":", "-.")
_MOST_LINES = 200


def _reach(numbers: Floats) -> tuple[float, float]:
    """Limits that a few wild estimates do not stretch."""
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return 0, 1
    low, high = np.quantile(known, [0.25, 0.75])
    spread = 3 * (high - low) or 1
    return max(known.min(), low - spread), min(known.max(), high + spread)


def _with_interval(
    panel: Axes, x: Floats, medians: list[Median], colour: ColorType, dashes: str
) -> None:
    lows, highs = np.array([median.interval for median in medians]).T
    panel.vlines(x, lows, highs, [colour], lw=1.2, zorder=3)
    panel.plot(
        x, [m.estimate for m in medians], "o", ls=dashes, color=colour, ms=4, lw=1.6, zorder=3
    )


def _legend(panel: Axes, lines: dict[str, tuple[ColorType, str]]) -> None:
    """Each name has a colour and dashes."""
    handles = [Line2D([], [], color=colour, ls=dashes) for colour, dashes in lines.values()]
    panel.legend(handles, list(map(shortened, lines)), ncols=1 + len(lines) // 5, loc="best")


def visits(found: Visits, measures: tuple[str, ...], canvas: Canvas) -> None:
    cohorts = list(dict.fromkeys(group.cohort for group in found.groups))
    place = {name: k for k, name in enumerate(found.names)}
    shown = [own for own in found.subjects if own.included]
    panels = canvas.grid(1, len(measures), 1.9)
    for panel, measure in zip(panels, measures, strict=True):
        numbers = np.array([getattr(own.probit or own.gambles, measure) for own in shown])
        numbers = numbers.clip(*_reach(numbers))
        for k, (cohort, colour) in enumerate(zip(cohorts, _COLOURS, strict=False)):
            nudge = 0.2 * ((k + 0.5) / len(cohorts) - 0.5)
            courses: dict[str, list[tuple[float, float]]] = {}
            for own, number in zip(shown, numbers, strict=True):
                if cohort in (None, own.cohort):
                    courses.setdefault(own.subject, []).append((place[own.visit] + nudge, number))
            gap = (np.nan, np.nan)
            points = [p for course in list(courses.values())[:_MOST_LINES] for p in (*course, gap)]
            panel.plot(*np.array(points).T, ".-", color=colour, alpha=0.2, lw=0.5, ms=2)
            groups = [group for group in found.groups if group.cohort == cohort]
            x = np.array([place[group.visit] + nudge for group in groups])
            _with_interval(panel, x, [getattr(group, measure) for group in groups], colour, "-")
        panel.set_xticks(range(len(place)), list(map(shortened, place)))
        panel.set(title=TITLES[measure], xlabel="Visit", xlim=(-0.4, len(place) - 0.6))
    if len(cohorts) > 1:
        _legend(panels[0], {str(n): (c, "-") for n, c in zip(cohorts, _COLOURS, strict=False)})


def response_times(found: ResponseTimes, canvas: Canvas) -> None:
    (panel,) = canvas.grid(1, 1, 1.9)
    cohorts = list(dict.fromkeys(group.cohort for group in found.groups))
    occasions = list(dict.fromkeys(group.visit for group in found.groups))
    levels = [d for d in DIFFICULTIES if any(g.by_difficulty_ms[d].n for g in found.groups)]
    lines: dict[str, tuple[ColorType, str]] = {}
    for k, group in enumerate(found.groups if levels else ()):
        colour = _COLOURS[cohorts.index(group.cohort)]
        dashes = _DASHES[occasions.index(group.visit) % len(_DASHES)]
        x = np.arange(len(levels), dtype=np.float64) + 0.25 * ((k + 0.5) / len(found.groups) - 0.5)
        _with_interval(panel, x, [group.by_difficulty_ms[d] for d in levels], colour, dashes)
        lines[", ".join(filter(None, [group.cohort, group.visit]))] = colour, dashes
    panel.set_xticks(range(len(levels)), levels)
    panel.set(xlabel="Kind of trial", ylabel="Response time (ms)", xlim=(-0.4, len(levels) + 0.2))
    if len(lines) > 1:
        _legend(panel, lines)


def gambles(result: RiskResult, losses: Losses, canvas: Canvas) -> None:
    included = [s for s in losses.subjects if s.included]
    rows = {"All": (result.group, included)}
    for name, group in result.cohorts.groups.items() if result.cohorts else ():
        rows[f"Cohort {shortened(name)}"] = group, [s for s in included if s.cohort == name]
    panels = canvas.grid(1, len(losses.measures), 0.45 + 0.4 * len(rows))
    for panel, measure in zip(panels, losses.measures, strict=True):
        reach = _reach(np.array([getattr(s, measure) for s in included]))
        for k, (name, (group, members)) in enumerate(rows.items()):
            x = np.clip([getattr(s, measure) for s in members], *reach)
            people_strip(panel, k, name, x, getattr(group, measure), reach)
        if measure in _NEUTRAL:
            panel.axvline(_NEUTRAL[measure], color=GREY, ls=":", lw=0.7)
        panel.set(title=TITLES[measure], ylim=(len(rows) - 0.5, -0.6), yticks=[])


def people_strip(
    panel: Axes, row: int, name: str, x: Floats, median: Median, reach: tuple[float, float]
) -> None:
    """A dot for each person, and the median with its interval, which ends at `reach` if open."""
    y = row + 0.4 * ((0.5 + 0.618 * np.arange(len(x))) % 1 - 0.5)
    panel.plot(x, y, "o", color=LOW, alpha=0.4, mew=0)
    ends = np.where(np.isnan(median.interval), reach, median.interval)
    if not np.isnan(median.interval).all():
        panel.plot(ends.clip(*reach), [row, row], color=INK, lw=1.4)
    panel.plot(np.clip(median.estimate, *reach), row, "|", color=INK, ms=11, mew=1.4)
    panel.text(0.01, row - 0.3, name, transform=panel.get_yaxis_transform(), color=INK)
    panel.spines["left"].set_visible(False)
