"""Assemble a results folder."""

import base64
import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from neurovalue import wording
from neurovalue.errors import InputError
from neurovalue.io._folder import check_writable, csv_text, publish
from neurovalue.report._drawing import draw_all
from neurovalue.report._layout import Layout
from neurovalue.results import Result, to_json
from neurovalue.studies._load import ANALYSES


def layout_of(analysis: str) -> Layout[Any]:
    name = analysis.replace("-", "_")
    layout: Layout[Any] = import_module(f"neurovalue.report._{name}_files").LAYOUT
    return layout


def _analysis(result: Result) -> str:
    if not isinstance(result, Result) or (name := getattr(result, "analysis", "")) not in ANALYSES:
        raise InputError(f"This takes a study's result, not {type(result).__name__}.")
    return str(name)


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """The tables that `write` saves for a study's result, by name."""
    made = {name: list(rows(result)) for name, rows in layout_of(_analysis(result)).tables.items()}
    return {
        name: pd.DataFrame(rows, columns=list(header)) for name, (header, *rows) in made.items()
    }


def write(result: Result, folder: str | os.PathLike[str]) -> Path:
    """Write result.json, report.html, tables/ and figures/, and return the report's path.

    They replace an earlier run's files all together, or not at all. Other files are left alone.
    """
    return write_with(result, folder, processes=1)


def write_with(result: Result, folder: str | os.PathLike[str], processes: int) -> Path:
    """Only the command line asks for more than one, since a user's program may not bear a fork."""
    analysis = _analysis(result)
    layout, page = layout_of(analysis), _environment().get_template(f"{analysis}.html")
    drawn = draw_all(layout.drawings(result), processes)
    extras = layout.extras(result) if layout.extras else {}
    files: dict[str, str | bytes] = {
        **(layout.images(result) if layout.images else {}),
        **{f"figures/{name}.svg": svg for name, svg in drawn.items()},
        **{f"tables/{name}.csv": csv_text(rows(result)) for name, rows in layout.tables.items()},
        "report.html": page.render(r=result, figures=drawn, **extras),
        "result.json": json.dumps(to_json(result), allow_nan=False, indent=1) + "\n",
    }
    check_writable(Path(folder), analysis)
    earlier = layout.earlier(Path(folder)) if layout.earlier else []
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
        listing=wording.listing,
        thousands="{:,}".format,
        base64=lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
        file_name=lambda path: Path(path).name,
    )
    return environment
