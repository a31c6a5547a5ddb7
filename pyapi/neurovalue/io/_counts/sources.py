"""Tell what a recording or a set of events was given as, and read it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from neurovalue._checks import unreadable
from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue.io._counts import arrays, mat, nwb, phy
from neurovalue.io._counts.events import roles_for
from neurovalue.io._counts.mat_file import is_mat
from neurovalue.io._counts.units import Spikes
from neurovalue.io._sheets import sheets_for, split_part
from neurovalue.io._text import file_sha256
from neurovalue.tables import Sheet
from neurovalue.tables._file_names import as_label, bare_name


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def several(given: Any) -> list[Any]:
    """A list of paths is several things. Anything else is one."""
    is_list = isinstance(given, list | tuple) and given and all(map(is_path, given))
    return list(given) if is_list else [given]


def _located(given: Any) -> tuple[Path, str | None]:
    path, part = split_part(given)
    return path.parent if path.name in ("params.py", "spike_times.npy") else path, part


def _kind(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 (Path raises if the name is too long)
        return "phy"
    if path.is_fifo():
        return "table"
    try:
        with path.open("rb") as file:
            opening = file.read(520)
    except OSError as cause:
        raise unreadable(path, cause) from None
    if is_mat(opening):
        return "mat"
    return "nwb" if b"\x89HDF" in (opening[:4], opening[512:516]) else "table"


def read_spikes(given: Any, sample_rate_hz: float | None, time_unit: str | None) -> Spikes:
    if not is_path(given):
        return arrays.read_spikes(given)
    path, part = _located(given)
    if (kind := _kind(path)) == "table":
        raise InputError(
            f"{path} is not an NWB file, a MAT file of version 5 or later, or a Phy folder. Unpack "
            f"it if it is compressed. Give a table of events with {option('events')}."
        )
    if kind == "phy":
        return phy.read_spikes(path, sample_rate_hz, time_unit)
    return mat.read_spikes(path, part) if kind == "mat" else nwb.read_spikes(path, part)


def read_events(
    given: Any, recording: Any, columns: Mapping[str, str], encoding: str | None
) -> tuple[Sheet, bool]:
    """The events, or else the recording's own, and whether they are from NWB."""
    if given is None:
        if not is_path(recording) or _kind(given := _located(recording)[0]) == "phy":
            raise InputError(
                f"{recording if is_path(recording) else 'The recording'} has no events. Give a "
                f"table with the columns time and value: {option('events')}."
            )
    elif not is_path(given):
        return arrays.read_events(given), False
    path, part = split_part(given)
    if (kind := _kind(path)) == "nwb":
        return nwb.read_events(path, part), True
    if kind == "mat":
        return mat.read_events(path, part, columns.get("time", "time")), False
    return sheets_for(given, roles_for(columns), columns, encoding)[0], False


def names(recordings: Sequence[Any]) -> list[str]:
    """Each one's file or folder, with as much of its path as tells it from the others."""
    if not is_path(recordings[0]):
        return ["1"]
    located = [_located(recording) for recording in recordings]
    paths = [Path(os.path.normpath(path.absolute())) for path, _ in located]
    places = [(path.resolve(), part) for path, part in located]
    if len(set(places)) < len(places):
        twice = next(r for r, p in zip(recordings, places, strict=True) if places.count(p) > 1)
        raise InputError(f"{twice} is given twice, so its trials would count twice. Give it once.")
    short = [(*p.parts[1:-1], p.name if os.path.isdir(p) else bare_name(p)) for p in paths]  # noqa: PTH112
    for depth in range(1, max(map(len, short)) + 1):
        found = [as_label("/".join(parts[-depth:])) for parts in short]
        if len(set(found)) == len(found):
            return found
    names = []
    for path, (_, part) in zip(paths, located, strict=True):
        names.append(as_label(f"{path.name}#{part}" if part else path.name))
    return names


def hashes(given: Sequence[Any]) -> dict[str, str | None]:
    """The SHA-256 of each file that was read, but for those of over a gigabyte."""
    paths = [_located(item)[0] for item in given if is_path(item)]
    found: dict[str, str | None] = {}
    for file in (f for path in paths for f in (phy.files_in(path) if path.is_dir() else [path])):
        found[str(file)] = None
        if file.is_file() and file.stat().st_size <= 10**9:
            found[str(file)] = file_sha256(file)
    return found
