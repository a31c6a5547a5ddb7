"""Figures 2 and 3 of the risk paper, people's estimates, and what moves them."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from neurovalue._results import Floats
from neurovalue._wording import fixed, people
from neurovalue.choice._groups import Group
from neurovalue.choice._perceived import Influence, Logit, Perceived
from neurovalue.choice._probit import curve
from neurovalue.choice._prospect import ProspectTheory
from neurovalue.choice._published import GroupCurve, Published
from neurovalue.presentation._canvas import WIDTH_IN, Canvas, Drawings, boxes
from neurovalue.presentation._style import GREY, HIGH, INK, LOW, blank
from neurovalue.studies._risk import comparison_figures as compared
from neurovalue.studies._risk.result import RiskResult, Subject

MEASURES = {"point_of_equivalence": "Point of equivalence", "threshold": "75% threshold"}
SHOWN = {"point_of_equivalence": (-2.0, 2.0), "threshold": (0.03, 3.0)}
"""Estimates beyond these are drawn at the edge."""
_COLUMNS = 3


def _panels(n: int, canvas: Canvas) -> list[Axes]:
    columns = min(max(n, 2), _COLUMNS)
    wanted = boxes(math.ceil(n / columns), columns, 1.75)[:n]
    if n == 1:
        wanted = [wanted[0]._replace(left=wanted[0].left + WIDTH_IN / 4)]
    return canvas.place(wanted)


def _short(name: str) -> str:
    return name if len(name) <= 16 else f"{name[:15]}…"


def _frequencies(panel: Axes, x: Floats, group: GroupCurve, title: str, label: str) -> Floats:
    """Draw the data, and give a fine grid that spans them."""
    panel.axhline(0.5, color=GREY, ls=":", lw=0.7)
    panel.axvline(0, color=GREY, ls=":", lw=0.7)
    sem = np.nan_to_num(group.sem)
    panel.vlines(x, group.frequency - sem, group.frequency + sem, INK, lw=0.7, zorder=3)
    panel.plot(x, group.frequency, "o", color=INK, zorder=3)
    panel.set(title=title, xlabel=label, ylabel="Chose the likelier", ylim=(-0.03, 1.03))
    panel.set_yticks([0, 0.25, 0.5, 0.75, 1])
    low = np.nanmin([*x, 0])
    high = np.nanmax([*x, 0])
    fine = np.linspace(low - 0.08 * (high - low), high + 0.08 * (high - low), 100)
    if high > low:
        panel.set_xlim(fine[0], fine[-1])
    return fine


def curves(
    ratio: Floats,
    kind: str,
    groups: Mapping[str, GroupCurve],
    whole: Published | None,
    canvas: Canvas,
) -> None:
    named = [(f"{kind} {_short(name)}", group) for name, group in groups.items()]
    named = [("All", whole), *named] if whole else named
    panels = _panels(len(named), canvas)
    for panel, (name, group) in zip(panels, named, strict=True):
        point = group.point_of_equivalence
        threshold = group.threshold
        title = f"{name}, {people(group.people)}\npoint {fixed(point, 2)}, "
        title += f"threshold {fixed(threshold, 2)}"
        x = _frequencies(panel, ratio, group, title, "EV-ratio")
        panel.plot(x, curve(x, group.intercept, group.slope, 0), color=LOW)
        for share, at in ((0.25, point - threshold), (0.75, point + threshold)):
            panel.plot([x[0], at, at], [share, share, -0.03], color=GREY, lw=0.7)


def perceived(found: Perceived, published: Published, canvas: Canvas) -> None:
    parts: list[tuple[str, Logit, GroupCurve]] = [("All", found, published)]
    parts += [
        (f"Version {_short(v)}", fit, published.versions[v]) for v, fit in found.versions.items()
    ]
    panels = _panels(len(parts), canvas)
    for panel, (name, fit, group) in zip(panels, parts, strict=True):
        point = fixed(fit.point_of_equivalence, 3)
        title = f"{name}, {people(group.people)}\ncrosses a half at {point}"
        x = _frequencies(panel, fit.difference, group, title, "Difference in perceived value")
        panel.plot(x, special.expit(fit.intercept + fit.slope * x), color=HIGH)


def place(subject: Subject, measure: str) -> float:
    """Where to draw an estimate, or NaN. One that is beyond measure is at the edge."""
    estimate = getattr(subject, measure)
    least, most = SHOWN[measure]
    low, high = getattr(subject, f"{measure}_interval")
    if math.isnan(estimate) and math.isnan(low) != math.isnan(high):
        estimate = least if math.isnan(low) else most
    elif math.isnan(estimate) and measure == "threshold" and low == 0:
        estimate = least
    return float(np.clip(estimate, least, most))


def estimates(result: RiskResult, canvas: Canvas) -> None:
    rows: list[tuple[str, Group, list[Subject]]] = []
    included = [s for s in result.subjects if s.included]
    for kind, split in (("cohort", result.cohorts), ("version", result.versions)):
        for name, group in split.groups.items() if split else ():
            members = [s for s in included if getattr(s, kind) == name]
            rows.append((f"{kind.capitalize()} {_short(name)}", group, members))
    rows.insert(0, ("All", result.group, included))
    panels = canvas.grid(1, 2, 0.45 + 0.4 * len(rows))
    for panel, (measure, title) in zip(panels, MEASURES.items(), strict=True):
        for k, (name, group, members) in enumerate(rows):
            x = np.array([place(s, measure) for s in members])
            compared.people_strip(panel, k, name, x, getattr(group, measure), SHOWN[measure])
        panel.set(title=title, ylim=(len(rows) - 0.5, -0.6), yticks=[])
    panels[0].axvline(0, color=GREY, ls=":", lw=0.7)
    panels[0].set(
        xlabel="EV-ratio (lower is more risk-averse)", xlim=(-2.1, 2.1), xticks=range(-2, 3)
    )
    panels[1].set(xscale="log", xlabel="EV-ratio (lower is more sensitive)")
    panels[1].set_xticks([0.03, 0.1, 0.3, 1, 3], ["0.03", "0.1", "0.3", "1", "3"])
    panels[1].set(xlim=(0.027, 3.3))
    panels[1].minorticks_off()


def influence(moved: Sequence[Influence], theory: ProspectTheory, canvas: Canvas) -> None:
    panels = canvas.grid(2, len(moved), 1.1)
    for row, (measure, label) in enumerate(MEASURES.items()):
        known = np.concatenate([getattr(one, measure) for one in moved])
        known = known[np.isfinite(known)].clip(-2, 3)
        for panel, one in zip(panels[row * len(moved) :], moved, strict=False):
            if not np.isfinite(y := getattr(one, measure)).any():
                blank(panel, label)
                continue
            panel.plot(one.values, y, color=LOW)
            panel.axvline(getattr(theory.pooled, one.parameter), color=GREY, ls="--", lw=0.7)
            low = min(known.min(), 0)
            high = max(known.max(), 0)
            margin = 0.05 * (high - low) + 0.01
            panel.set(
                xlabel=one.parameter.capitalize(), ylabel=label, ylim=(low - margin, high + margin)
            )


def drawings(result: RiskResult) -> Drawings:
    published = result.published
    draw = Drawings()
    if result.visits and result.visits.groups:
        measures = result.losses.measures if result.losses else tuple(MEASURES)
        draw["visits"] = partial(compared.visits, result.visits, measures)
    if result.response_times and result.response_times.groups:
        draw["response_times"] = partial(compared.response_times, result.response_times)
    if result.losses and result.group.people > 1:
        draw["gambles"] = partial(compared.gambles, result, result.losses)
    if published is None or result.conditions is None:
        return draw
    of_groups = partial(curves, result.conditions.ev_ratio)
    if published.people:
        draw["curves"] = partial(of_groups, "Version", published.versions, published)
    if published.cohorts:
        draw["cohort_curves"] = partial(of_groups, "Cohort", published.cohorts, None)
    if published.people > 1:
        draw["estimates"] = partial(estimates, result)
    if result.prospect and result.perceived:
        draw["perceived"] = partial(perceived, result.perceived, published)
        draw["influence"] = partial(influence, result.influence, result.prospect)
    return draw


EXAMPLE = """
>>> table = nv.simulate.risky_choice(people=6, patients=6, visits=2, rng=1).trials
>>> table["response_ms"] = 600 + 10 * table["m1"]
>>> result = nv.studies.risk(table, n_resamples=19, rng=1)
"""
OTHER_EXAMPLES = {
    "gambles": """
>>> import numpy as np
>>> import pandas as pd
>>> gain, loss, noise = np.random.default_rng(1).uniform(5, 40, size=(3, 600))
>>> table = pd.DataFrame({"subject": np.arange(600) // 100, "gain": gain, "loss": loss})
>>> result = nv.studies.risk(table.assign(choice=gain + noise > 2 * loss), rng=1)
""",
}
FIGURES = {
    "estimates": "Draw each person's bias and threshold, with the groups' medians.",
    "curves": "Draw the group's curve of choices, and each version's (Figure 2).",
    "cohort_curves": "Draw each cohort's curve of choices.",
    "perceived": "Draw choices by the difference in perceived value (Figure 3).",
    "influence": "Draw how prospect theory's parameters move the bias and the threshold.",
    "visits": "Draw each person's estimates at each visit, with the cohorts' medians.",
    "response_times": "Draw response times by difficulty, cohort and visit.",
    "gambles": "Draw each person's loss aversion and other measures of gambles.",
}
