"""Open the results that a command saved."""

import json
import os
import typing
from dataclasses import replace
from importlib import util
from pathlib import Path

from neurovalue.errors import InputError
from neurovalue.io.nifti import load_whole
from neurovalue.results import from_json
from neurovalue.studies._fmri.result import FmriResult
from neurovalue.studies._geometry.result import GeometryResult
from neurovalue.studies._power.result import PowerResult
from neurovalue.studies._risk.result import RiskResult
from neurovalue.studies._risk_power.result import RiskPowerResult
from neurovalue.studies._search.result import SearchResult
from neurovalue.studies._social.result import SocialResult
from neurovalue.studies._timing import TimingResult

StudyResult = (
    GeometryResult
    | SearchResult
    | PowerResult
    | RiskResult
    | RiskPowerResult
    | SocialResult
    | FmriResult
    | TimingResult
)
KINDS = {kind.analysis: kind for kind in typing.get_args(StudyResult)}


def load(path: str | os.PathLike[str]) -> StudyResult:
    """Read a results folder, or its result.json, from this release or an earlier one.

    An fMRI result gets the maps that are in its folder, if the extra "fmri" is installed.
    """
    file = Path(path) / "result.json" if Path(path).is_dir() else Path(path)
    loaded = read_result(file)
    if isinstance(loaded, FmriResult) and util.find_spec("nibabel"):
        files = {name: file.parent / "maps" / f"{name}.nii.gz" for name in loaded.map_names()}
        return replace(loaded, maps={k: load_whole(f) for k, f in files.items() if f.exists()})
    return loaded


def read_result(file: Path) -> StudyResult:
    try:
        data = json.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as cause:
        raise InputError(f"{file} cannot be read: {cause.strerror}. Check the path.") from None
    except ValueError as cause:
        raise InputError(f"{file} is damaged, or is not JSON: {cause}.") from None
    if not isinstance(data, dict) or not isinstance(data.get("format_version"), int):
        raise InputError(f"{file} has no format_version, so it is not a neurovalue result.")
    kind = KINDS.get(str(data.get("analysis")))
    if kind is None or data["format_version"] > kind.format_version:
        raise InputError(
            f"{file} is a {data.get('analysis')!r} result in format {data['format_version']}, "
            "which this release does not know. Upgrade neurovalue."
        )
    try:
        loaded: StudyResult = from_json(kind, data)
    except (TypeError, ValueError) as cause:
        raise InputError(f"{file} is damaged, or from a later release: {cause}.") from None
    return loaded
