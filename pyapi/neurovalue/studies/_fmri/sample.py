"""Read and check everything but the scans, so that a fault shows before the long work starts."""

import fnmatch
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.fmri._contrasts import OWN_MODEL, Contrast, columns_named
from neurovalue.fmri._design import DesignMatrix, ScanTiming
from neurovalue.fmri._events import ROLES, Events, check_events, events_of, joined, of_runs
from neurovalue.fmri._models import (
    PAPER_COLUMNS,
    is_the_papers,
    models_of,
    with_prediction_errors,
)
from neurovalue.io import _bids as bids
from neurovalue.io._confounds import read_confounds
from neurovalue.io._nifti import Image
from neurovalue.io._sheets import read_sheets, sheets_for
from neurovalue.io._text import file_sha256
from neurovalue.studies._fmri.files import Files
from neurovalue.studies._fmri.result import Excluded, ScannedPerson
from neurovalue.studies._fmri.series import SERIES_ROLES, checked_series, series_events
from neurovalue.tables import Dropped, Role, Table, bind

ALL_ROLES = (*ROLES, *SERIES_ROLES, *(Role(name, "number", False) for name in PAPER_COLUMNS))
_LEAST_SCANS = 10


@dataclass(frozen=True)
class ScanRun:
    name: str
    sha256: str
    source: Image | Floats
    timing: ScanTiming
    events: Events
    motion_mm: float


@dataclass(frozen=True)
class ScannedSubject:
    label: str
    runs: Sequence[ScanRun]
    events: Events
    """Of those runs."""
    all_events: Events
    """Of the runs that were left out too."""
    _columns: dict[str, Floats] = field(default_factory=dict)

    @property
    def identity(self) -> object:
        """All that decides the person's maps, for a checkpoint."""
        given = []
        for run in self.runs:
            timing = run.timing.scans_s, run.timing.confounds
            listed = run.events
            events = listed.run, listed.onset, listed.duration, listed.kind, listed.numbers
            given.append((run.sha256, timing, events))
        return self.label, given, self.all_events.numbers.get("relative_score")

    @property
    def person(self) -> ScannedPerson:
        return ScannedPerson(
            subject=self.label,
            runs=len(self.runs),
            scans=sum(len(run.timing.scans_s) for run in self.runs),
            events=len(self.events.run),
            motion_mm=float(np.max([run.motion_mm for run in self.runs])),
        )

    def design(self, contrasts: Iterable[Contrast], paper: bool, response: str) -> DesignMatrix:
        models = models_of(self.events, (c for c in contrasts if c.model == OWN_MODEL), paper)
        timings = [run.timing for run in self.runs]
        return DesignMatrix(self.events, models, timings, response, self._columns)


@dataclass
class Reader:
    """Reads runs, and keeps the record of what it read and left out."""

    tr_s: float
    start_s: float | None
    columns: Mapping[str, str]
    encoding: str | None
    regress: Sequence[str] | None
    expressions: Sequence[str]
    inputs: dict[str, str] = field(default_factory=dict)
    masks: list[Path] = field(default_factory=list)
    confounds: dict[str, None] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)
    _dropped: Counter[str] = field(default_factory=Counter)

    @property
    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(Dropped(reason=reason, rows=n) for reason, n in self._dropped.items())

    @property
    def named_conditions(self) -> list[str]:
        """The contrasts' words, among which are the conditions that they name."""
        return re.findall(r"[\w/?]+", " ".join(self.expressions))

    def _record(self, table: Table) -> None:
        self.inputs[table.sheets[0].source] = table.sheets[0].sha256 or ""
        self.notes.update(table.notes)
        self._dropped.update({entry.reason: entry.rows for entry in table.dropped})

    def _events(self, files: Files, scans: int) -> Events:
        if not files.events:
            raise InputError(
                f"No events were found for {files.data}. Name its events file, or the raw BIDS "
                f"folder, with {option('events')}."
            )
        expected = [*(role.name for role in ROLES), *self.columns.values()]
        (sheet,) = read_sheets(files.events, expected, self.encoding)

        def bound(extra: Iterable[str]) -> Table:
            roles = (*ROLES, *(Role(name, "number", False) for name in extra))
            names = {role.name for role in roles}
            columns = {role: name for role, name in self.columns.items() if role in names}
            return bind([sheet], roles, columns, named={"trial_type": self.named_conditions})

        extra = {name for text in self.expressions for name in columns_named(text)}
        if is_the_papers(bound(()).labels["trial_type"].names):
            extra |= set(PAPER_COLUMNS)
        table = bound(sorted(extra - {role.name for role in ROLES}))
        table = check_events(table, scans, self.tr_s, str(files.data))
        self._record(table)
        return events_of(table)

    def _series_table(self, files: Files) -> Table:
        """Without an events file, its column `events` names the condition that starts at a scan."""
        roles = SERIES_ROLES[:1] if files.events else SERIES_ROLES
        columns = {
            role.name: self.columns[role.name] for role in roles if role.name in self.columns
        }
        sheets = sheets_for(files.data, roles, columns, self.encoding)
        return checked_series(bind(sheets, roles, columns, named={"events": self.named_conditions}))

    def told(self, runs: int) -> list[str]:
        if runs <= 1:
            return list(self.notes)
        return [f"{note} ({counted(n, 'run')})" for note, n in self.notes.items()]

    def runs(
        self, files: Sequence[Files], images: Sequence[Image], mask: Path | None
    ) -> list[ScanRun]:
        if self.regress != [] and len({bool(each.confounds) for each in files}) > 1:
            lacking = next(each.data for each in files if not each.confounds)
            raise InputError(
                f"Other runs have confounds, and {lacking} has none. Add them, or use "
                f"{option('regress', [])}."
            )
        runs = [self._run(each, images[k] if images else None) for k, each in enumerate(files)]
        for pattern in self.regress or ():
            if not fnmatch.filter(self.confounds, pattern):
                raise InputError(
                    f"No run has a confound that matches {pattern!r}. Check {option('regress')}."
                )
        for path in filter(None, [mask] if mask else [bids.find_mask(i.path) for i in images]):
            Image.open(path).check_grid(images[0])
            self.inputs[str(path)] = file_sha256(path)
            self.masks.append(path)
        return runs

    def _run(self, files: Files, image: Image | None) -> ScanRun:
        start_s = self.start_s
        events = None
        source: Image | Floats
        if image:
            source = image
            scans = image.scans
            if (digest := file_sha256(image.path)) in self.inputs.values():
                twin = next(path for path, other in self.inputs.items() if other == digest)
                raise InputError(f"{image.path} is a copy of {twin}. Give each run once.")
            self.inputs[str(image.path)] = digest
            if start_s is None and (stated := bids.sidecar_seconds(image.path, "StartTime")):
                start_s = stated[0]
                self.notes[f"Scans are timed from {start_s:g} s, the files' StartTime."] += 1
        else:
            table = self._series_table(files)
            events = series_events(table, self.tr_s, start_s or 0)
            source = table.numbers["bold"]
            scans = len(table)
            self._record(table)
        if scans < _LEAST_SCANS:
            raise InputError(
                f"{files.data} has {counted(scans, 'scan')}, and a run needs at least "
                f"{_LEAST_SCANS}. Give each run's whole series as one file."
            )
        events = events or self._events(files, scans)
        values = np.empty((scans, 0))
        motion_mm = math.nan
        if files.confounds:
            found = read_confounds(files.confounds, scans, self.regress)
            values = found.values
            motion_mm = found.motion_mm
            self.inputs[str(files.confounds)] = found.sha256
            self.confounds |= dict.fromkeys(found.names)
        elif self.regress:
            raise InputError(
                f"{option('regress')} needs confounds, and {files.data} has none. Use "
                f"{option('confounds')}."
            )
        scans_s = (start_s or 0) + self.tr_s * np.arange(scans)
        return ScanRun(
            files.data.name,
            self.inputs[str(image.path)] if image else "",
            source,
            ScanTiming(scans_s, values),
            events,
            motion_mm,
        )


def by_subject(
    labels: Sequence[str], runs: Sequence[ScanRun], motion_mm: float, without: Sequence[str]
) -> tuple[list[ScannedSubject], list[Excluded]]:
    """Apply the motion rule."""
    subjects = []
    excluded = []
    for label in dict.fromkeys(labels):
        own = [run for who, run in zip(labels, runs, strict=True) if who == label]
        kept = []
        for k, run in enumerate(own):
            if run.motion_mm > motion_mm:
                reason = f"the head moved {run.motion_mm:.2f} mm, over the limit of {motion_mm:g}"
                excluded.append(Excluded(subject=label, run=run.name, reason=reason))
            else:
                kept.append(k)
        if kept:
            events = joined([run.events for run in own])
            events = with_prediction_errors(events) if is_the_papers(events.kinds) else events
            subjects.append(
                ScannedSubject(label, [own[k] for k in kept], of_runs(events, kept), events)
            )
    if not subjects:
        raise InputError(
            f"No run is left: in every one the head moved more than {motion_mm:g} mm. Check the "
            f"confounds, or raise {option('motion_mm')}."
        )
    return subjects, [
        *(Excluded(subject=s, run=None, reason="by --without") for s in without),
        *excluded,
    ]
