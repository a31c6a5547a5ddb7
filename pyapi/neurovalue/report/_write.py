"""Assemble a results folder."""

import base64
import json
import os
from pathlib import Path
from typing import Any

import jinja2

from neurovalue import wording
from neurovalue.errors import InputError
from neurovalue.io.folder import check_writable, csv_text, publish
from neurovalue.plot.style import as_svg
from neurovalue.report import (
    _fmri_files,
    _geometry_figures,
    _geometry_tables,
    _power_files,
    _risk_files,
    _risk_power_files,
    _search_files,
    _social_files,
    _timing_files,
)
from neurovalue.report._layout import Layout
from neurovalue.results import to_json
from neurovalue.studies._load import StudyResult

LAYOUTS: dict[str, Layout[Any]] = {
    "geometry": Layout(
        _geometry_figures.FIGURES, _geometry_figures.drawings, _geometry_tables.TABLES
    ),
    "search": _search_files.LAYOUT,
    "power": _power_files.LAYOUT,
    "risk": _risk_files.LAYOUT,
    "risk-power": _risk_power_files.LAYOUT,
    "social": _social_files.LAYOUT,
    "fmri": _fmri_files.LAYOUT,
    "timing": _timing_files.LAYOUT,
}


def write(result: StudyResult, folder: str | os.PathLike[str]) -> Path:
    """Write result.json, report.html, tables/ and figures/, and return the report's path.

    They replace an earlier run's files all together, or not at all. Other files are left alone.
    """
    if not isinstance(result, StudyResult):
        raise InputError(f"write takes a study's result, not {type(result).__name__}.")
    layout, page = LAYOUTS[result.analysis], _environment().get_template(f"{result.analysis}.html")
    drawn = {name: as_svg(draw) for name, draw in layout.drawings(result).items()}
    extras = layout.extras(result) if layout.extras else {}
    files: dict[str, str | bytes] = {
        **(layout.images(result) if layout.images else {}),
        **{f"figures/{name}.svg": svg for name, svg in drawn.items()},
        **{f"tables/{name}.csv": csv_text(rows(result)) for name, rows in layout.tables.items()},
        "report.html": page.render(r=result, figures=drawn, **extras),
        "result.json": json.dumps(to_json(result), allow_nan=False, indent=1) + "\n",
    }
    check_writable(Path(folder), result.analysis)
    earlier = _fmri_files.maps_in(Path(folder)) if layout.images else []
    publish(Path(folder), files, [*(f"figures/{name}.svg" for name in layout.figures), *earlier])
    return Path(folder) / "report.html"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neurovalue.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=wording.number,
        fixed=wording.fixed,
        percent=wording.percent,
        pvalue=wording.pvalue,
        p_equals=wording.p_equals,
        counted=wording.counted,
        people=wording.people,
        limits=wording.limits,
        thousands="{:,}".format,
        base64=lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
        file_name=lambda path: Path(path).name,
    )
    return environment
