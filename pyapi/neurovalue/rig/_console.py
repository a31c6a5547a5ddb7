"""The two windows of a live session, with the keyboard and the mouse."""

import contextlib
import math
import time
from collections.abc import Callable, Collection

import numpy as np
import pygame

from neurovalue._errors import InputError
from neurovalue.rig._calibration import Calibration
from neurovalue.rig._conductor import Conductor
from neurovalue.rig._config import Rig, Screen
from neurovalue.rig._draw import Painter, contrasting
from neurovalue.rig._operator import SIZE_PX, Operator
from neurovalue.rig._script import check_pulse
from neurovalue.statemachine._compiled import key_code
from neurovalue.statemachine._shapes import Shape
from neurovalue_hw.display import Display
from neurovalue_hw.errors import DeviceError
from neurovalue_hw.records import Reason
from neurovalue_hw.tracker_graphics import graphics

_OPERATOR_KEYS = ("f1", "f2", "f3", "f4", "escape")
_OPERATOR_EVERY_S = 0.03
_RECENTRE_MS = 100
_MOST_RECENTRING_DEG = 5


def open_display(screen: Screen) -> contextlib.closing[Display]:
    display = Display(
        screen.size_px,
        refresh_hz=screen.refresh_hz,
        monitor=screen.monitor,
        fullscreen=screen.fullscreen,
        patch_corner=None if screen.photodiode == "none" else screen.photodiode,
        patch_px=screen.photodiode_px,
        operator_px=SIZE_PX,
    )
    return contextlib.closing(display)


def check_keys(names: Collection[str]) -> None:
    """The display must be open."""
    for name in names:
        try:
            known = pygame.key.name(pygame.key.key_code(name)) == name.casefold()
        except ValueError:
            known = False
        if not known or name.casefold() in _OPERATOR_KEYS:
            why = "belongs to the operator" if known else "is not pygame's name for any key"
            raise InputError(f"The task waits for the key {name!r}, which {why}.")


class Console:
    """Each call of `frame` shows one frame. `stop` ends the session, for the reason given."""

    def __init__(
        self,
        conductor: Conductor,
        display: Display,
        rig: Rig,
        *,
        calibration: Calibration | None,
        title: str,
        background: str,
        mouse: bool,
        stop: Callable[[str], None],
        stopped: Callable[[], bool],
        notices: list[str],
    ) -> None:
        self._conductor = conductor
        self._devices = conductor.devices
        self._rig = rig
        self._display = display
        self._window = display.operator
        self._calibration = calibration
        self._background = background
        self._mouse = mouse
        self._stop = stop
        self._stopped = stopped
        self._notices = notices
        self._canvas = Painter(self._display.surface, rig.screen)
        self._operator = Operator(self._window.get_surface(), rig, title, background)
        self._shown: tuple[Shape, ...] | None = None
        self._operator_drawn = -math.inf
        self._offset = np.zeros(2)
        pygame.mouse.set_visible(mouse or not display.operator_hidden)

    def frame(self) -> None:
        conductor = self._conductor
        loop = self._devices.loop
        while self._display.may_wait():
            self._listen()
            time.sleep(0.001)
        self._listen()
        conductor.attend()
        asker = conductor.awaits_flip
        conductor.awaits_flip = None
        if conductor.screen is not self._shown:
            self._shown = conductor.screen
            self._canvas.paint(self._background, self._shown)
        if loop.paused > Reason.NOT_STARTED and self._display.operator_hidden:
            self._shown = None
            self._display.surface.blit(self._window.get_surface())
        self._display.flip(new_screen=asker is not None)
        if asker is not None:
            loop.flipped(loop.now_us() + round(1000 * self._rig.screen.lag_ms), asker)
        conductor.hear_task()
        self._show_operator()

    def _show_operator(self, banner: str = "") -> None:
        if time.monotonic() - self._operator_drawn >= _OPERATOR_EVERY_S:
            self._operator_drawn = time.monotonic()
            self._operator.draw(self._conductor, self._display.late_frames, self._notices, banner)
            self._window.flip()

    def _listen(self) -> None:
        loop = self._devices.loop
        orders = {
            pygame.K_F1: self._resume if loop.paused else lambda: loop.set_paused(True),
            pygame.K_F2: self._reward,
            pygame.K_F3: self._recentre,
            pygame.K_F4: self.set_up_tracker,
            pygame.K_ESCAPE: lambda: self._stop("stopped"),
        }
        for press in self._presses():
            if press.key in orders:
                self._attempt(orders[press.key])
            else:
                loop.pressed(loop.now_us(), key_code(pygame.key.name(press.key)))

    def _attempt(self, order: Callable[[], None]) -> None:
        try:
            order()
        except (DeviceError, InputError) as refusal:
            self._conductor.tell(str(refusal))

    def _presses(self) -> list[pygame.Event]:
        events = pygame.event.get()
        for event in events:
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                self._stop("stopped")
            elif self._mouse and getattr(event, "window", None) is not self._window:
                self._point(event)
        return [event for event in events if event.type == pygame.KEYDOWN]

    def _point(self, event: pygame.Event) -> None:
        """The right button shuts the eye."""
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            place = self._rig.screen.degrees(event.pos[0] + 0.5, event.pos[1] + 0.5)
            blinking = pygame.mouse.get_pressed()[2]
            self._devices.pointer.move(*((math.nan, math.nan) if blinking else place))
        elif event.type == pygame.WINDOWLEAVE:
            self._devices.pointer.move(math.nan, math.nan)

    def _resume(self) -> None:
        if self._devices.tracker:
            self._devices.tracker.record()
            self._display.forget_last_flip()
        self._devices.loop.set_paused(False)

    def _reward(self) -> None:
        volume_ul = self._rig.valve.manual_ul if self._rig.valve else 20
        check_pulse("A manual reward", volume_ul, self._rig, self._calibration)
        self._devices.loop.reward(volume_ul)

    def _recentre(self) -> None:
        gaze = self._conductor.recent_gaze(_RECENTRE_MS)
        if not len(gaze) or not np.isfinite(gaze["a"]).all():
            raise InputError("Not recentred: the eye was not seen throughout the last 100 ms.")
        offset = self._offset - [np.median(gaze["a"]), np.median(gaze["b"])]
        if (size := math.hypot(*offset)) > _MOST_RECENTRING_DEG:
            raise InputError(f"Not recentred: gaze is {size:.1f}° off, which needs a calibration.")
        self._move_by(offset)
        self._conductor.tell(
            f"Recentred: gaze is now moved by {offset[0]:z.2f}°, {offset[1]:z.2f}°."
        )

    def _move_by(self, offset: np.typing.NDArray[np.float64]) -> None:
        self._offset = offset
        self._devices.loop.recentre(*offset.tolist())

    def set_up_tracker(self) -> None:
        """The task stays paused afterwards, and any recentring is dropped."""
        tracker = self._devices.tracker
        if tracker is None:
            raise InputError("There is no tracker to set up.")
        self._devices.loop.set_paused(True)
        colours = self._background, contrasting(self._background)
        try:
            tracker.set_up(graphics(tracker.pylink, self._display, colours, self._tracker_keys))
        finally:
            self._shown = None
            self._display.forget_last_flip()
        if self._offset.any():
            self._move_by(np.zeros(2))
        tracker.record()

    def _tracker_keys(self) -> list[pygame.Event]:
        """An animal is rewarded during calibration too, and a stop must get through."""
        presses = self._presses()
        if any(press.key == pygame.K_F2 for press in presses):
            self._attempt(self._reward)
        self._conductor.attend()
        self._show_operator("The tracker's set-up. Esc leaves it.")
        return [pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)] if self._stopped() else presses
