"""Render a report from its template."""

import base64
from collections.abc import Mapping
from pathlib import Path

import jinja2

from neurovalue import _wording as wording


def render(package: str, variables: Mapping[str, object]) -> str:
    """That package's report.html. It may use its neighbours, and the shared templates."""
    own = jinja2.PackageLoader(package, "")
    shared = jinja2.PackageLoader("neurovalue.presentation")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([own, shared]),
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
        conditions=wording.conditions,
        kind_of=wording.kind_of,
        listing=wording.listing,
        thousands="{:,}".format,
        base64=lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
        file_name=lambda path: Path(path).name,
    )
    return environment.get_template("report.html").render(variables)
