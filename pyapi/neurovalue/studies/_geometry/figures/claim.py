"""The verdict as a picture: the population's path, and its bend in each group."""

import numpy as np
from matplotlib.axes import Axes

from neurovalue._wording import number
from neurovalue.neural._calibrated.path import Path
from neurovalue.neural._comparison import Groups
from neurovalue.presentation._canvas import Box, Canvas
from neurovalue.presentation._style import GREY, INK, LOW, shortened
from neurovalue.studies._geometry.result import Picture


def paths(picture: Picture, within: str | None, canvas: Canvas) -> None:
    """A row for each level: the path in the space of firing, and the same against value."""
    panels = canvas.grid(len(picture.paths), 2, 1.35 if len(picture.paths) == 1 else 1.0)
    reach = max(float((np.abs(p.off_line) + p.off_line_margin).max()) for p in picture.paths)
    for path, in_space, by_value in zip(picture.paths, panels[::2], panels[1::2], strict=True):
        level = ""
        if within and path.level is not None:
            level = f"{shortened(within)} {shortened(path.level)}\n"
        _in_space(in_space, path)
        in_space.set_title(f"{level}The path, marked with values")
        in_space.set_xlabel(f"Along the line ({picture.unit})")
        _by_value(by_value, path)
        by_value.set(title="Its distance from the line, by value", xlabel="Value")
        for panel in (in_space, by_value):
            panel.axhline(0, color=GREY, ls="--", lw=0.9, zorder=0)
            panel.set_ylabel(f"Off the line\n({picture.unit})")
            if reach > 0:
                panel.set_ylim(-1.25 * reach, 1.25 * reach)


def _in_space(panel: Axes, path: Path) -> None:
    low = path.off_line - path.off_line_margin
    high = path.off_line + path.off_line_margin
    panel.vlines(path.along_line, low, high, LOW, alpha=0.4, lw=1.6)
    panel.plot(path.along_line, path.off_line, "o-", color=LOW)
    panel.margins(x=0.08)
    for point in sorted({0, len(path.value) // 2, len(path.value) - 1}):
        top = path.along_line[point], high[point]
        panel.annotate(
            number(path.value[point]), top, (0, 2), textcoords="offset points", ha="center"
        )


def _by_value(panel: Axes, path: Path) -> None:
    low = path.off_line - path.off_line_margin
    high = path.off_line + path.off_line_margin
    panel.fill_between(path.value, low, high, color=LOW, alpha=0.2, lw=0)
    panel.plot(path.value, path.off_line, "o-", color=LOW)


def groups(compared: Groups, canvas: Canvas) -> None:
    names = [shortened(group.name) for group in compared.groups]
    box = Box(left=1.6, top=0.36, width=4.3, height=0.25 * (len(names) + 1))
    (panel,) = canvas.place([box])
    for place, group in enumerate(compared.groups):
        bend = group.curvature.bend
        if np.isnan(bend.effect):
            text = "not tested" if bend.reason else "too little value-related variance"
            panel.annotate(text, (0.02, place), xycoords=("axes fraction", "data"), color=GREY)
            continue
        panel.plot(100 * np.array(bend.interval), [place, place], color=INK, clip_on=False)
        panel.plot(100 * bend.effect, place, "o", color=INK, ms=4.5, clip_on=False)
    panel.set_yticks(range(len(names)), names)
    panel.set(xlim=(0, None), ylim=(len(names) - 0.4, -0.6))
    panel.set_title(f"The bend, by {shortened(compared.column)}")
    panel.set_xlabel("Value-related variance off the best line (%)")
