"""The picture on one person's page, written straight as SVG.

A report has one for each person, and Matplotlib would take a tenth of a second over each.
"""

import html
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from neurovalue._results import Floats
from neurovalue._wording import number
from neurovalue.choice._probit import Z75, curve
from neurovalue.presentation._style import GREY, HIGH, INK, LOW
from neurovalue.studies._risk.figures import MEASURES, SHOWN, place
from neurovalue.studies._risk.result import RiskResult, Subject

Scale = Callable[[float], float]
_TICKS = {"point_of_equivalence": (-2, -1, 0, 1, 2), "threshold": (0.03, 0.1, 0.3, 1, 3)}
_ENDS = {
    "point_of_equivalence": ("risk-averse", "risk-seeking"),
    "threshold": ("more sensitive", "less sensitive"),
}
_MOST_DOTS = 100
_LEFT, _RIGHT = 400, 705  # of the strips


def _scale(low: float, high: float, start: float, end: float, log: bool = False) -> Scale:
    warp: Scale = math.log if log else float
    return lambda x: (
        start
        + (end - start) * (warp(min(max(x, low), high)) - warp(low)) / (warp(high) - warp(low))
    )


def _line(
    points: Iterable[tuple[float, float]], colour: str, width: float, dashes: str = "none"
) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    stroke = f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
    return f'<polyline points="{path}" fill="none" {stroke}/>'


def _dots(points: Iterable[tuple[float, float]], colour: str, size: float) -> str:
    path = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points)
    return f'<path d="{path}" stroke="{colour}" stroke-width="{size}" stroke-linecap="round"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{html.escape(text)}</text>'


def _axis(
    ticks: Iterable[float], across: Scale, y: float, ends: tuple[float, float]
) -> Iterator[str]:
    yield _line([(ends[0], y), (ends[1], y)], INK, 0.8)
    for tick in ticks:
        yield _line([(across(tick), y), (across(tick), y + 4)], INK, 0.8)
        yield _text(across(tick), y + 16, number(tick))


class PersonPictures:
    """Call it with one of the result's subjects."""

    def __init__(self, result: RiskResult) -> None:
        self._result = result
        included = [s for s in result.subjects if s.included]
        groups: dict[str | None, list[Subject]] = (
            {None: included} if len(result.subjects) > 1 else {}
        )
        if result.cohorts:
            groups = {
                name: [s for s in included if s.cohort == name] for name in result.cohorts.groups
            }
        self._places = {
            name: {
                measure: self._some([place(s, measure) for s in members]) for measure in MEASURES
            }
            for name, members in groups.items()
        }

    @staticmethod
    def _some(places: list[float]) -> Floats:
        """All of a small group, and evenly spaced ranks of a large one."""
        known = np.sort([x for x in places if not math.isnan(x)])
        ranks = np.linspace(0, len(known) - 1, min(len(known), _MOST_DOTS))
        return np.asarray(known[ranks.round().astype(int)])

    def __call__(self, person: Subject) -> str:
        parts = [*self._curve(person)]
        for measure, top in zip(MEASURES, (14, 168), strict=True):
            parts += self._strip(person, measure, top)
        return (
            f'<svg viewBox="0 0 720 302" role="img" font-size="11" fill="{INK}">'
            f"<title>This person's choices and estimates</title>{''.join(parts)}</svg>"
        )

    def _curve(self, person: Subject) -> Iterator[str]:
        assert self._result.conditions is not None  # only the paper's task has these pages
        ratio = self._result.conditions.ev_ratio
        cohorts = self._result.cohorts
        reach = 1 if np.abs(ratio).max() <= 1 else 2
        across = _scale(-reach, reach, 56, 350)
        up = _scale(0, 1, 252, 30)
        fine = np.linspace(-reach, reach, 61)
        yield _text(48, 14, "Choices, and the fitted curve", "start", 'font-weight="600"')
        yield from _axis(reach * np.linspace(-1, 1, 5), across, 260, (48, 355))
        yield _text(203, 294, "EV-ratio: how much better the likelier prospect is")
        yield _line([(48, 24), (48, 260)], INK, 0.8)
        for share in (0, 0.25, 0.5, 0.75, 1):
            yield _text(44, up(share) + 4, f"{share:.0%}", "end")
        yield _text(-141, 9, "Chose the likelier prospect", more='transform="rotate(-90)"')
        yield _line([(48, up(0.5)), (355, up(0.5))], GREY, 0.8, "2 3")
        yield _line([(across(0), 24), (across(0), 260)], GREY, 0.8, "2 3")
        group = next(iter(cohorts.groups.values())) if cohorts else self._result.group
        slope = Z75 / group.threshold.estimate if group.threshold.estimate else math.nan
        usual = curve(fine, -slope * group.point_of_equivalence.estimate, slope, 0)
        own = curve(fine, person.intercept, person.slope, person.lapse)
        for chances, colour, shown in ((usual, GREY, self._places), (own, HIGH, True)):
            if shown and not np.isnan(chances).any():
                yield _line(zip(map(across, fine), map(up, chances), strict=True), colour, 2)
        seen = ~np.isnan(person.frequency)
        yield _dots(
            zip(map(across, ratio[seen]), map(up, person.frequency[seen]), strict=True), INK, 7
        )

    def _strip(self, person: Subject, measure: str, top: float) -> Iterator[str]:
        least, most = SHOWN[measure]
        across = _scale(least, most, _LEFT, _RIGHT, measure == "threshold")
        yield _text(_LEFT, top, MEASURES[measure], "start", 'font-weight="600"')
        yield from _axis(_TICKS[measure], across, top + 92, (_LEFT, _RIGHT))
        yield _text(_LEFT, top + 122, f"← {_ENDS[measure][0]}", "start")
        yield _text(_RIGHT, top + 122, f"{_ENDS[measure][1]} →", "end")
        names = [n for k, n in enumerate(self._places) if not k or n == person.cohort]
        for k, name in enumerate(names):
            x = self._places[name][measure]
            y = top + 38 + 44 * (k + 0.6) / len(names)
            spread = y + 26 / len(names) * ((0.5 + 0.618 * np.arange(len(x))) % 1 - 0.5)
            yield _dots(zip(map(across, x), spread, strict=True), LOW if k else GREY, 4.5)
        if math.isnan(own := place(person, measure)):
            yield _text(_LEFT, top + 26, "Not measured in this person", "start", f'fill="{HIGH}"')
            return
        ends = np.array(getattr(person, f"{measure}_interval"))
        yield _line(
            [(across(x), top + 24) for x in np.where(np.isnan(ends), (least, most), ends)], HIGH, 2
        )
        yield _line([(across(own), top + 24), (across(own), top + 92)], HIGH, 0.8, "3 2")
        yield _dots([(across(own), top + 24)], HIGH, 10)
