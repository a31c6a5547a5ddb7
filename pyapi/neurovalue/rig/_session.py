"""One session, from opening the devices to the summary."""

import contextlib
import datetime
import math
import platform
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from neurovalue._version import __version__
from neurovalue.resampling import Resampler
from neurovalue.rig import _log
from neurovalue.rig._calibration import Calibration
from neurovalue.rig._conductor import Conductor
from neurovalue.rig._config import Rig
from neurovalue.rig._devices import Devices, running
from neurovalue.rig._script import Rehearsal, Script
from neurovalue.rig._subject import SimulatedSubject
from neurovalue.statemachine._builder import INTERRUPTED
from neurovalue.tasks import Task
from neurovalue_hw.errors import DeviceError, need
from neurovalue_hw.records import Reason

if TYPE_CHECKING:
    from neurovalue_hw.display import Display

_LONGEST_VIRTUAL_LEAP_US = 5_000_000  # well within the ring


@dataclass(frozen=True, kw_only=True)
class Plan:
    task: Task
    rig: Rig
    calibration: Calibration | None
    rehearsal: Rehearsal
    folder: Path
    labels: tuple[str, str, str]
    """The subject, the session and the source of gaze."""
    started: datetime.datetime
    virtual: bool
    minutes: float | None
    seed: int

    @property
    def edf_name(self) -> str:
        """New each second, because the host PC overwrites a file of the same name."""
        return "NV" + np.base_repr(int(self.started.timestamp()), 36)[-6:]

    def header(self) -> dict[str, object]:
        task = self.task
        return {
            "task": task.name,
            "settings": task.settings,
            "table": task.table,
            "background": task.background,
            **dict(zip(("subject", "session", "gaze"), self.labels, strict=True)),
            "started": self.started.isoformat(timespec="seconds"),
            "virtual_clock": self.virtual,
            "seed": self.seed,
            "rig": self.rig,
            "calibration": self.calibration if self.rig.valve else None,
            "edf": f"{self.edf_name}.EDF" if self.rig.tracker else None,
            "versions": {"neurovalue": __version__, "python": platform.python_version()},
        }


class Sitting:
    def __init__(self, plan: Plan, tell: Callable[[str], None] | None) -> None:
        self._plan = plan
        self._listener = tell
        self._notices: list[str] = []
        self._ended = ""
        self._display: Display | None = None

    def run(self) -> _log.Summary:
        plan = self._plan
        with contextlib.ExitStack() as stack:
            if not plan.virtual:
                need("pygame", "rig")
                from neurovalue.rig._console import check_keys, open_display

                self._display = stack.enter_context(open_display(plan.rig.screen))
                check_keys(plan.rehearsal.keys)
            devices = self._devices = stack.enter_context(
                running(plan.rig, plan.calibration, virtual=plan.virtual)
            )
            if devices.tracker and (wired := plan.rig.tracker):
                devices.tracker.configure(
                    file=plan.edf_name, calibration=wired.calibration, link_filter=wired.filter
                )
            stack.enter_context(self._signals())
            script = Script(plan.task, plan.rig, plan.calibration, plan.seed, rehearsal=False)
            log = _log.Writer(plan.folder, plan.task.table, plan.header())
            with contextlib.closing(log):
                conductor = Conductor(devices, script, log, plan.labels, self._tell)
                self._began_us = devices.loop.now_us()
                try:
                    self._conduct(conductor)
                finally:
                    summary = self._wind_up(conductor)
            log.check()
        return summary

    def _tell(self, notice: str) -> None:
        self._notices.append(notice)
        if self._listener:
            with contextlib.suppress(OSError):  # the terminal may be gone
                self._listener(notice)

    def _stop(self, why: str) -> None:
        self._devices.loop.halt()
        self._ended = self._ended or why

    @contextlib.contextmanager
    def _signals(self) -> Iterator[None]:
        """A signal closes the valve, and ends the session in order. A second is not caught."""

        def handle(*_: object) -> None:
            self._stop("signal")
            restore()

        def restore() -> None:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

        in_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if in_main else ()
        before = {n: h for n in numbers if (h := signal.getsignal(n)) != signal.SIG_IGN}
        for number in before:
            signal.signal(number, handle)
        try:
            yield
        finally:
            restore()

    def _conduct(self, conductor: Conductor) -> None:
        plan = self._plan
        devices = self._devices
        subject = None
        for notice in (*(self._display.notices if self._display else ()), *devices.notices):
            self._tell(notice)
        if plan.rehearsal.gives_juice and not plan.rig.valve and not plan.virtual:
            self._tell("The rig has no valve, so the juice is simulated.")
        if plan.labels[2] == "simulated":
            subject = SimulatedSubject(devices, Resampler(plan.seed, 1).generator("subject"))
            conductor.on_onset = subject.see
        if self._display:
            advance = self._live(conductor, self._display)
        else:
            advance = lambda: self._leap(conductor, subject.due_us if subject else math.inf)  # noqa: E731
        devices.loop.set_paused(False)
        self._began_us = devices.loop.now_us()
        while not self._ended:
            advance()
            conductor.log.check()
            if subject:
                subject.act()
            if devices.loop.paused == Reason.VOLUME_LIMIT:
                self._stop("volume limit")
            elif conductor.finished:
                self._stop("finished")
            elif self._seconds() >= 60 * (plan.minutes or math.inf) and not devices.board.busy:
                self._stop("time limit")

    def _live(self, conductor: Conductor, display: "Display") -> Callable[[], None]:
        from neurovalue.rig._console import Console

        plan = self._plan
        subject, _, gaze = plan.labels
        console = Console(
            conductor,
            display,
            plan.rig,
            calibration=plan.calibration,
            title=f"{plan.task.name}    subject: {subject}    gaze: {gaze}",
            background=plan.task.background,
            mouse=gaze == "mouse",
            stop=self._stop,
            stopped=lambda: bool(self._ended),
            notices=self._notices,
        )
        if plan.rig.tracker and plan.rig.tracker.calibrate_first:
            console.set_up_tracker()
        elif self._devices.tracker:
            self._devices.tracker.record()
        return console.frame

    def _leap(self, conductor: Conductor, due_us: float) -> None:
        """On the virtual clock, to whatever happens next. A screen appears at the next frame."""
        loop = self._devices.loop
        screen = self._plan.rig.screen
        loop.advance(math.ceil(min(due_us, loop.now_us() + _LONGEST_VIRTUAL_LEAP_US)))
        conductor.attend()
        if conductor.awaits_flip is not None:
            frame_us = 1e6 / screen.refresh_hz
            flip_us = (loop.now_us() // frame_us + 1) * frame_us + 1000 * screen.lag_ms
            loop.flipped(round(flip_us), conductor.awaits_flip)
            conductor.awaits_flip = None
        conductor.hear_task()
        if loop.paused == Reason.PULSES_PILED_UP:  # and no operator is there to resume
            self._stop("error")

    def _seconds(self) -> float:
        return (self._devices.loop.now_us() - self._began_us) / 1e6

    def _wind_up(self, conductor: Conductor) -> _log.Summary:
        """The valve first, then the log, and last the transfer that may fail."""
        devices = self._devices
        self._stop("error")
        devices.loop.stop()
        seconds = self._seconds()
        conductor.closing = True
        try:
            conductor.attend()
            conductor.hear_task()
        finally:
            if devices.tracker:
                try:
                    devices.tracker.fetch(self._plan.folder / f"{self._plan.edf_name}.edf")
                except DeviceError as cause:
                    self._tell(str(cause))
            summary = self._summary(conductor, devices, seconds)
            conductor.log.add(_log.SUMMARY, summary)
        return summary

    def _summary(self, conductor: Conductor, devices: Devices, seconds: float) -> _log.Summary:
        display = self._display
        counts = devices.counts() | {"late_frames": display.late_frames if display else 0}
        return _log.Summary(
            ended=self._ended,
            log=str(conductor.log.path),
            table=str(conductor.log.table),
            seed=self._plan.seed,
            seconds=round(seconds, 3),
            status=str(conductor.script.session.status),
            rows=conductor.rows,
            finished_trials=conductor.ends.total() - conductor.ends[INTERRUPTED],
            interrupted_trials=conductor.ends[INTERRUPTED],
            pulses=devices.board.pulses,
            given_ul=round(devices.board.given_ul, 3),
            withheld_ul=round(conductor.withheld_ul, 3),
            counts=counts | {"unsent_messages": conductor.unsent_messages},
            flip_intervals_ms=tuple(display.intervals_ms() if display else ()),
            notices=tuple(self._notices),
        )
