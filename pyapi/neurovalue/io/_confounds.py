"""A run's confounds and motion: fMRIPrep's table, or six bare columns from SPM, FSL or AFNI."""

import fnmatch
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue.io._sheets import read_sheets
from neurovalue.io._text import as_utf8, read_bytes, unzipped
from neurovalue.tables import Sheet
from neurovalue.tables._cells import Column, as_number
from neurovalue.tables._sheet import normal_name, quoted

_SHIFTS = ("trans_x", "trans_y", "trans_z")
_MOTION = (*_SHIFTS, "rot_x", "rot_y", "rot_z")
_MOTION_NAME = re.compile(r"column\d|(t|r|d|rot|trans)?[ _]?[xyz]|d[slp]|pitch|roll|yaw")
_UNSTEADY = "non_steady_state_outlier*"


@dataclass(frozen=True)
class Confounds:
    values: Floats
    """(scans, names)."""
    names: tuple[str, ...]
    motion_mm: float
    """The widest range of the head's position along an axis, or NaN."""
    sha256: str


def _bare(path: Path, raw: bytes) -> Sheet | None:
    """The numbers of a file without a header."""
    lines = as_utf8(path, unzipped(path, raw)).decode().splitlines()
    rows = {n: line.split() for n, line in enumerate(lines, 1) if line.strip()[:1] not in "#"}
    if not rows or None in map(as_number, first := next(iter(rows.values()))):
        return None
    for n, row in rows.items():
        if len(row) != len(first):
            raise InputError(
                f"{path}, line {n} has {len(row)} cells, and the first has {len(first)}."
            )
    names = [f"column{k}" for k in range(1, len(first) + 1)]
    frame = pd.DataFrame(list(rows.values()), columns=names, dtype=object)
    return Sheet(frame, str(path), np.array(list(rows)))


def read_confounds(path: Path, scans: int, wanted: Sequence[str] | None) -> Confounds:
    """`wanted` are names or patterns. By default, motion and the marks of unsteady scans.

    Six bare columns are motion in an unknown order, as are six with other usual names for it. All
    then count as positions: radians are far too small to matter, and a degree counts as a mm.
    """
    raw = read_bytes(path)
    sheet = _bare(path, raw) or read_sheets(path, [*_MOTION, *(wanted or ())])[0]
    names = [normal_name(name) for name in sheet.frame.columns]
    if len(sheet.frame) != scans:
        raise InputError(
            f"{path} has {len(sheet.frame):,} rows, but its image has {scans:,} scans. Check that "
            "it belongs to this run, and that neither was trimmed alone."
        )

    def read(name: str) -> Floats:
        column = Column(sheet, names.index(name), np.arange(scans))
        values = column.numbers().copy()
        if np.isnan(values[0]) and scans > 1:  # a derivative has no first value
            values[0] = values[1]
        column.refuse_any(np.isnan(values), "is missing. Every scan needs its confounds.")
        return values

    is_named = set(_SHIFTS) <= set(names)
    is_six = len(names) == len(_MOTION) and all(map(_MOTION_NAME.fullmatch, names))
    moves = _SHIFTS if is_named else names if is_six else ()
    if wanted is None and not moves:
        raise InputError(
            f"{path} has neither trans_x, trans_y and trans_z, nor just six columns of motion. "
            f"Name the confounds to use with {option('regress')}. {sheet.listing()}"
        )
    chosen: list[str] = []
    for pattern in (*(_MOTION if is_named else names), _UNSTEADY) if wanted is None else wanted:
        chosen += (found := fnmatch.filter(names, pattern) if "*" in pattern else [pattern])
        if "*" not in pattern and pattern not in names:
            raise InputError(f"{path} has no confound {quoted(found[0])}. {sheet.listing()}")
    chosen = list(dict.fromkeys(chosen))
    return Confounds(
        np.array([read(name) for name in chosen]).reshape(-1, scans).T,
        tuple(chosen),
        max((float(np.ptp(read(name))) for name in moves), default=np.nan),
        hashlib.sha256(raw).hexdigest(),
    )
