"""The operator's view: the subject's screen with gaze and windows, and how the session is going."""

import numpy as np
import pygame

from neurovalue.rig._conductor import Conductor
from neurovalue.rig._config import Rig
from neurovalue.rig._draw import Painter
from neurovalue.statemachine._builder import INTERRUPTED
from neurovalue.statemachine._compiled import ON_WINDOWS
from neurovalue_hw.display import font
from neurovalue_hw.records import WHY, Reason

SIZE_PX = (880, 500)
_PICTURE = pygame.Rect(10, 50, 548, 411)
_PAPER = "#20252b"
_INK = "#f0f3f6"
_QUIET = "#9aa3ad"
_GOOD = "#1f9d55"
_BAD = "#ffb020"
_GAZE = "#ff2fa0"
_KEYS = "F1 pause or resume     F2 reward     F3 recentre     F4 tracker set-up     Esc stop"
_TRAIL_MS = 200


class Operator:
    def __init__(self, surface: pygame.Surface, rig: Rig, title: str, background: str) -> None:
        self._surface = surface
        self._rig = rig
        self._title = title
        self._background = background
        frame = pygame.Rect((0, 0), rig.screen.size_px).fit(_PICTURE)
        self._canvas = Painter(surface.subsurface(frame), rig.screen)

    def draw(self, conductor: Conductor, late_frames: int, notices: list[str], banner: str) -> None:
        self._surface.fill(_PAPER)
        if paused := Reason(conductor.devices.loop.paused):
            banner = banner or f"Paused: {WHY[paused]}. F1 resumes."
            self._surface.fill(_BAD, (0, 0, SIZE_PX[0], 40))
            self._write(banner, (10, 10), "black", 28)
        else:
            self._write(self._title, (10, 10), _INK, 28)
        self._picture(conductor)
        y = _PICTURE.top
        for text, colour in self._lines(conductor, late_frames, notices):
            y += self._write(text, (_PICTURE.right + 15, y), colour, 20, wrap_px=298) + 4
        self._write(_KEYS, (10, SIZE_PX[1] - 26), _QUIET, 22)

    def _write(
        self, text: str, place: tuple[int, int], colour: str, size: int, wrap_px: int = 0
    ) -> int:
        words = font(size).render(text, True, colour, wraplength=wrap_px)
        self._surface.blit(words, place)
        return words.height if text else 4

    def _picture(self, conductor: Conductor) -> None:
        canvas = self._canvas
        canvas.paint(self._background, conductor.screen)
        if conductor.current and conductor.state:
            trial = conductor.current.trial
            guards = trial._states[conductor.state]._guards
            watched = {guard.subject for guard in guards if guard.kind in ON_WINDOWS}
            for name, w in trial._windows.items():
                box = canvas.box(w.x_deg, w.y_deg, 2 * w.half_width_deg, 2 * w.half_height_deg)
                outline = pygame.draw.ellipse if w.round else pygame.draw.rect
                colour, width = (_GOOD, 2) if name in watched else (_QUIET, 1)
                outline(canvas.surface, colour, box, width)
        gaze = conductor.recent_gaze(_TRAIL_MS)
        seen = gaze[np.isfinite(gaze["a"])][::-5]
        trail = [canvas.point(x, y) for x, y in zip(seen["a"], seen["b"], strict=True)]
        if len(trail) > 1:
            pygame.draw.lines(canvas.surface, _GAZE, False, trail)
        if len(gaze) and np.isfinite(gaze["a"][-1]):
            pygame.draw.circle(canvas.surface, _GAZE, trail[0], 5)
        else:
            words = "no eye" if len(gaze) else "no samples"
            canvas.surface.blit(font(26).render(words, True, _GAZE), (8, 8))

    def _lines(
        self, conductor: Conductor, late_frames: int, notices: list[str]
    ) -> list[tuple[str, str]]:
        board = conductor.devices.board
        counts = conductor.devices.counts()
        valve = self._rig.valve
        interrupted = conductor.ends[INTERRUPTED]
        limit = f"of {valve.limit_ml:g} mL" if valve else "mL (simulated)"
        troubles = {
            "Lost samples": counts["lost_samples"],
            "Late ticks": counts["late_ticks"],
            "Ring overflows": counts["ring_overflows"],
            "Late frames": late_frames,
            "Garbled bytes": counts["garbled_bytes"],
        }
        ends = ", ".join(
            f"{name} {n}" for name, n in conductor.ends.most_common(5) if name != INTERRUPTED
        )
        return [
            (f"State: {conductor.state or 'none'}", _INK),
            (f"Finished {conductor.ends.total() - interrupted}, interrupted {interrupted}", _INK),
            (conductor.script.session.status or ends, _INK),
            (f"Juice: {board.given_ul / 1000:.3f} {limit}, pulses: {board.pulses}", _INK),
            ("", _INK),
            *((f"{name}: {n:,}", _BAD if n else _QUIET) for name, n in troubles.items()),
            ("", _INK),
            *((notice, _BAD) for notice in reversed(notices[-3:])),
        ]
