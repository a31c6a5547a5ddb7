"""Slices through a t map."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from scipy.optimize import linear_sum_assignment

from neurovalue.fmri._clusters import as_point
from neurovalue.fmri._grid import Point
from neurovalue.presentation._canvas import WIDTH_IN, Box, Canvas
from neurovalue.presentation._style import blank
from neurovalue.studies._fmri.result import FmriResult
from neurovalue.studies._fmri.verdict import significant

ROW_IN = 2.05
_COLOURS = "RdBu_r"


def _framed(t: Any, at: Point | None) -> tuple[Any, Point, int | None]:
    """The map with a margin, a voxel's place to cut at, and for a thin map the axis to cut across.

    A thin map is set upright, or it would leave the plane that is drawn.
    """
    from nilearn.image import new_img_like

    values = np.asarray(t.dataobj)
    steps = t.affine[:3, :3]
    voxel = np.array(np.unravel_index(np.abs(values).argmax(), t.shape))
    if at:
        voxel = np.linalg.solve(t.affine, [*at, 1])[:3].round().clip(0, np.array(t.shape) - 1)
    place = t.affine[:3] @ [*voxel, 1]
    affine = np.eye(4)
    across = None
    if min(t.shape) < 3:
        main = np.eye(3)[:, linear_sum_assignment(-np.abs(steps).T)[1]]
        across = int(main[:, np.argmin(t.shape)].argmax())
        steps = main * np.sign(steps) * np.linalg.norm(steps, axis=0)
    affine[:3] = np.column_stack([steps, place - steps @ (voxel + 1)])
    return new_img_like(t, np.pad(values, 1), affine), as_point(place), across


def row_box(row: int) -> Box:
    return Box(left=0.07, top=row * ROW_IN + 0.25, width=0.9 * WIDTH_IN, height=ROW_IN - 0.3)


def slices(panel: Axes, result: FmriResult, name: str, title: str, at: Point | None = None) -> None:
    """A row of three. Significant clusters are outlined."""
    from nilearn import plotting
    from nilearn.image import new_img_like

    if not {f"{name}_t", f"{name}_clusters", "mean", "mask"} <= result.maps.keys():
        blank(panel, title)
        return
    panel.set_title(title)
    table = result.contrasts[name]
    at = at or (table.clusters[0].peak_mm if table.clusters else None)
    t, at, across = _framed(result.maps[f"{name}_t"], at)
    values, rows, mean, inside = (
        np.pad(np.asarray(result.maps[each].dataobj), 1)
        for each in (f"{name}_t", f"{name}_clusters", "mean", "mask")
    )
    limit = max(*map(abs, table.t_range), table.t_threshold + 1)
    within = mean[inside > 0]
    shades = inside * (0.45 + 0.4 * (mean - within.min()) / (np.ptp(within) or 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of maps in which nothing passes the threshold
        shown = plotting.plot_img(
            new_img_like(t, shades),
            cut_coords=list(at) if across is None else [at[across]],
            display_mode="ortho" if across is None else "xyz"[across],
            figure=panel.figure,
            axes=panel,
            threshold=0.1,
            cmap="gray",
            vmin=0,
            vmax=1,
            colorbar=False,
            annotate=False,
            draw_cross=False,
            resampling_interpolation="nearest",
        )
        if np.abs(values).max() > table.t_threshold:
            shown.add_overlay(
                t, threshold=table.t_threshold, cmap=_COLOURS, vmin=-limit, vmax=limit
            )
        if n := len(significant(table)):
            outlined = new_img_like(t, ((rows > 0) & (rows <= n)).astype(np.float32))
            shown.add_contours(outlined, levels=[0.5], colors="black", linewidths=0.6)
        shown.annotate(size=6.5)
    _scale(panel.inset_axes((1.02, 0.1, 0.015, 0.75)), limit)


def _scale(panel: Axes, limit: float) -> None:
    assert panel.figure
    panel.figure.colorbar(ScalarMappable(Normalize(-limit, limit), _COLOURS), cax=panel)
    panel.set_title("t")


def maps(result: FmriResult, canvas: Canvas) -> None:
    panels = canvas.place([row_box(row) for row in range(len(result.contrasts))], below_in=0.05)
    for panel, (name, table) in zip(panels, result.contrasts.items(), strict=True):
        slices(panel, result, name, table.title)
