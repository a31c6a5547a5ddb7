"""Assemble a results folder."""

import base64
import json
import os
from pathlib import Path

import jinja2

from neurovalue import wording
from neurovalue.errors import InputError
from neurovalue.io.folder import publish
from neurovalue.report._geometry_figures import FIGURES, figures
from neurovalue.report._geometry_tables import TABLES, tables
from neurovalue.results import to_json
from neurovalue.studies import GeometryResult


def write(result: GeometryResult, folder: str | os.PathLike[str]) -> Path:
    """Write result.json, report.html, tables/ and figures/, and return the report's path.

    They replace an earlier run's files all together, or not at all. Other files are left alone.
    """
    if not isinstance(result, GeometryResult):
        raise InputError(f"write takes a study's result, not {type(result).__name__}.")
    drawn = figures(result)
    files = {
        **{f"figures/{name}.svg": svg for name, svg in drawn.items()},
        **{f"tables/{name}.csv": text for name, text in tables(result).items()},
        "report.html": _environment().get_template("geometry.html").render(r=result, figures=drawn),
        "result.json": json.dumps(to_json(result), allow_nan=False, indent=1) + "\n",
    }
    ours = [f"figures/{name}.svg" for name in FIGURES] + [f"tables/{name}.csv" for name in TABLES]
    publish(Path(folder), files, ours)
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
        tenths=wording.tenths,
        percent=wording.percent,
        pvalue=wording.pvalue,
        p_equals=wording.p_equals,
        counted=wording.counted,
        thousands="{:,}".format,
        base64=lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
        file_name=lambda path: Path(path).name,
    )
    return environment
