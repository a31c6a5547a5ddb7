"""Read and check everything but the scans, so that a fault shows before the long work starts."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neurovalue.errors import InputError
from neurovalue.fmri._contrasts import OWN_MODEL, Contrast, columns_named, parse
from neurovalue.fmri._design import Design, Inestimable, Timing
from neurovalue.fmri._events import ROLES, Events, check_events, events_of, joined
from neurovalue.fmri._models import PAPER_COLUMNS, PAPER_CONTRASTS, is_the_papers, models_of
from neurovalue.io import bids
from neurovalue.io.confounds import read_confounds
from neurovalue.io.delimited import read_sheets
from neurovalue.io.nifti import Image
from neurovalue.results import Floats
from neurovalue.studies._fmri.files import Files
from neurovalue.studies._fmri.result import Excluded, Person
from neurovalue.studies._fmri.series import SERIES_ROLES, read_series
from neurovalue.tables import Dropped, Role, Table, bind
from neurovalue.tables.sheet import quoted
from neurovalue.wording import counted

Contrasts = Mapping[str, str] | Sequence[str] | str
ALL_ROLES = (*ROLES, *SERIES_ROLES, *(Role(name, "number", False) for name in PAPER_COLUMNS))
MOST_CONTRASTS = 30
_LEAST_SCANS = 10


@dataclass(frozen=True)
class Run:
    source: Image | Floats
    timing: Timing
    events: Events
    motion_mm: float


@dataclass(frozen=True)
class Subject:
    label: str
    runs: Sequence[Run]
    _columns: dict[str, Floats] = field(default_factory=dict)

    @property
    def events(self) -> Events:
        return joined([run.events for run in self.runs])

    @property
    def person(self) -> Person:
        return Person(
            subject=self.label,
            runs=len(self.runs),
            scans=sum(len(run.timing.scans_s) for run in self.runs),
            events=len(self.events.run),
            motion_mm=float(np.max([run.motion_mm for run in self.runs])),
        )

    def design(self, contrasts: Iterable[Contrast], paper: bool, response: str) -> Design:
        events = self.events
        models = models_of(events, (c for c in contrasts if c.model == OWN_MODEL), paper)
        return Design(events, models, [run.timing for run in self.runs], response, self._columns)


@dataclass
class Reader:
    """Reads runs, and keeps the record of what it read and left out."""

    tr_s: float
    start_s: float | None
    columns: Mapping[str, str]
    regress: Sequence[str] | None
    expressions: Sequence[str]
    inputs: dict[str, str] = field(default_factory=dict)
    confounds: dict[str, None] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)
    _dropped: Counter[str] = field(default_factory=Counter)

    @property
    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(Dropped(reason=reason, rows=n) for reason, n in self._dropped.items())

    def _record(self, table: Table) -> None:
        self.inputs[table.sheets[0].source] = table.sheets[0].sha256 or ""
        self.notes.update(table.notes)
        self._dropped.update({entry.reason: entry.rows for entry in table.dropped})

    def _events(self, files: Files, scans: int) -> Events:
        if not files.events:
            raise InputError(
                f"No events were found for {files.data}. Name its events file, or the raw BIDS "
                "folder, with --events."
            )
        (sheet,) = read_sheets(
            files.events, [*(role.name for role in ROLES), *self.columns.values()]
        )

        def bound(extra: Iterable[str]) -> Table:
            roles = (*ROLES, *(Role(name, "number", False) for name in extra))
            names = {role.name for role in roles}
            return bind([sheet], roles, {k: v for k, v in self.columns.items() if k in names})

        extra = {name for text in self.expressions for name in columns_named(text)}
        if is_the_papers(bound(()).labels["trial_type"].names):
            extra |= set(PAPER_COLUMNS)
        table = bound(sorted(extra - {role.name for role in ROLES}))
        self._record(table := check_events(table, scans, self.tr_s, str(files.data)))
        return events_of(table)

    def run(self, files: Files, image: Image | None) -> Run:
        start_s, events = self.start_s, None
        source: Image | Floats
        if image:
            source, scans = image, image.scans
            self.inputs[str(image.path)] = ""
            if start_s is None and (stated := bids.sidecar_seconds(image.path, "StartTime")):
                start_s = stated[0]
                self.notes[f"Scans are timed from {start_s:g} s, the files' StartTime."] += 1
        else:
            table, events = read_series(files, self.columns, self.tr_s, start_s or 0)
            source, scans = table.numbers["bold"], len(table)
            self._record(table)
        if scans < _LEAST_SCANS:
            raise InputError(
                f"{files.data} has {counted(scans, 'scan')}, and a run needs at least "
                f"{_LEAST_SCANS}. Give each run's whole series as one file."
            )
        events, values, motion_mm = (
            events or self._events(files, scans),
            np.empty((scans, 0)),
            math.nan,
        )
        if files.confounds:
            found = read_confounds(files.confounds, scans, self.regress)
            values, motion_mm = found.values, found.motion_mm
            self.inputs[str(files.confounds)] = found.sha256
            self.confounds |= dict.fromkeys(found.names)
        elif self.regress:
            raise InputError(
                f"--regress needs confounds, and {files.data} has none. Use --confounds."
            )
        scans_s = (start_s or 0) + self.tr_s * np.arange(scans)
        return Run(source, Timing(scans_s, values), events, motion_mm)


def by_subject(
    labels: Sequence[str], runs: Sequence[Run], motion_mm: float, without: Sequence[str]
) -> tuple[list[Subject], list[Excluded]]:
    """Apply the motion rule."""
    subjects, excluded = [], []
    for label in dict.fromkeys(labels):
        kept = []
        for k, run in enumerate(
            (r for who, r in zip(labels, runs, strict=True) if who == label), 1
        ):
            if run.motion_mm > motion_mm:
                reason = f"the head moved {run.motion_mm:.2f} mm, over the limit of {motion_mm:g}"
                excluded.append(Excluded(subject=label, run=k, reason=reason))
            else:
                kept.append(run)
        subjects += [Subject(label, kept)] if kept else []
    if not subjects:
        raise InputError(
            f"No run is left: in every one the head moved more than {motion_mm:g} mm. Check the "
            "confounds, or raise --motion-mm."
        )
    return subjects, [
        *(Excluded(subject=s, run=None, reason="by --without") for s in without),
        *excluded,
    ]


def named_expressions(contrasts: Contrasts | None) -> dict[str, str]:
    """Each under a name that can be part of a file's."""
    if isinstance(contrasts, Mapping):
        pairs = list(contrasts.items())
    else:
        texts = [contrasts] if isinstance(contrasts, str) else contrasts or ()
        pairs = [text.rpartition("=")[::2] for text in map(str, texts)]
    named: dict[str, str] = {}
    for given, text in pairs:
        name = file_word(given) if str(given).strip() else _word_for(str(text))
        if name in named:
            raise InputError(f"Two contrasts are called {name}. Name them, as in NAME='a - b'.")
        named[name] = str(text)
    return named


def _word_for(expression: str) -> str:
    return file_word(re.sub(r"\s[-−]\s", " minus ", expression))


def file_word(text: object) -> str:
    return re.sub(r"\W+", "_", str(text).casefold()).strip("_")[:48] or "unnamed"


def choose_contrasts(
    subjects: Sequence[Subject], expressions: Mapping[str, str]
) -> tuple[dict[str, Contrast], bool]:
    """The paper's if the events are its own, then the user's. Failing both, each condition."""
    events = joined([subject.events for subject in subjects])
    paper, kinds = is_the_papers(events.kinds), events.kinds
    own = {name: parse(text, kinds, events.numbers) for name, text in expressions.items()}
    for name in (name for name in own if name != _word_for(expressions[name])):
        own[name] = replace(own[name], title=name)
    if paper and (taken := own.keys() & PAPER_CONTRASTS.keys()):
        raise InputError(f"{min(taken)} is one of the paper's contrasts. Give yours another name.")
    if not (paper or own):
        words = Counter(map(file_word, kinds))
        for k, kind in enumerate(kinds, 1):
            name = file_word(kind) + f"_{k}" * (words[file_word(kind)] > 1)
            own[name] = Contrast(OWN_MODEL, {kind: 1})
    if len(own) > MOST_CONTRASTS:
        raise InputError(
            f"That makes {len(own):,} contrasts. Name up to {MOST_CONTRASTS} with --contrast."
        )
    return {**(PAPER_CONTRASTS if paper else {}), **own}, paper


def check_own(subject: Subject, design: Design, contrasts: Mapping[str, Contrast]) -> None:
    """By chance a person may lack one of the paper's conditions, but not one of the user's."""
    for contrast in (each for each in contrasts.values() if each.model == OWN_MODEL):
        try:
            design.vector(contrast)
        except Inestimable as why:
            raise InputError(
                f"The contrast {quoted(contrast.expression)} cannot be estimated for subject "
                f"{quoted(subject.label)}: {why}. Check the events, choose contrasts with "
                "--contrast, or leave the person out with --without."
            ) from None
