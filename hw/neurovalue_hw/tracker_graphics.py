"""What an EyeLink draws on our screen during camera set-up and calibration."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pygame

from neurovalue_hw.display import Display, font

_KEYS = {
    pygame.K_UP: "CURS_UP",
    pygame.K_DOWN: "CURS_DOWN",
    pygame.K_LEFT: "CURS_LEFT",
    pygame.K_RIGHT: "CURS_RIGHT",
    pygame.K_PAGEUP: "PAGE_UP",
    pygame.K_PAGEDOWN: "PAGE_DOWN",
    pygame.K_RETURN: "ENTER_KEY",
    pygame.K_ESCAPE: "ESC_KEY",
}
_LINE_COLOURS = {3: "green", 4: "red", 5: "red"}  # the pupil's box, the search limits, the mouse
_HELP = "Enter: camera    C: calibrate    V: validate    Space: accept    Esc: to the task"
_HOST_IMAGE = (192, 160)  # the units of the cross hairs, whatever the image's size


class _Graphics:
    """The callbacks of PyLink's EyeLinkCustomDisplay, which fixes their names."""

    draw_cross_hair: Callable[[], None]

    def prepare(
        self,
        pylink: Any,
        display: Display,
        colours: tuple[str, str],
        keys: Callable[[], list[pygame.Event]],
    ) -> None:
        self._pylink = pylink
        self._display = display
        self._keys = keys
        self._background, self._ink = colours
        self._title = ""
        self._palette = np.zeros((256, 3), np.uint8)
        self._lines: list[Sequence[int]] = []
        self._image = pygame.Surface(_HOST_IMAGE)

    def _show(self, draw: Callable[[pygame.Surface], object] | None = None, text: str = "") -> None:
        surface = self._display.surface
        surface.fill(self._background)
        if draw:
            draw(surface)
        words = font(22).render(text, True, self._ink)
        surface.blit(words, words.get_rect(midbottom=surface.get_rect().move(0, -30).midbottom))
        self._display.forget_last_flip()
        self._display.flip()

    def setup_cal_display(self) -> None:
        self._show(text=_HELP)

    def clear_cal_display(self) -> None:
        self._show()

    exit_cal_display = erase_cal_target = record_abort_hide = clear_cal_display
    exit_image_display = setup_cal_display

    def draw_cal_target(self, x: float, y: float) -> None:
        def target(surface: pygame.Surface) -> None:
            radius = max(surface.height // 70, 6)
            pygame.draw.circle(surface, self._ink, (x, y), radius)
            pygame.draw.circle(surface, self._background, (x, y), radius // 3)

        self._show(target)

    def play_beep(self, _: int) -> None:
        """The rig has no sound."""

    def alert_printf(self, message: str) -> None:
        self._show(text=message)

    def get_input_key(self) -> list[object]:
        pylink = self._pylink
        return [
            pylink.KeyInput(getattr(pylink, _KEYS[e.key]) if e.key in _KEYS else e.key, 0)
            for e in self._keys()
            if e.key in _KEYS or e.key < 128
        ]

    def get_mouse_state(self) -> tuple[tuple[float, float], int]:
        x, y = pygame.mouse.get_pos()
        width, height = self._display.surface.size
        place = x / width * _HOST_IMAGE[0], y / height * _HOST_IMAGE[1]
        return place, int(pygame.mouse.get_pressed()[0])

    def setup_image_display(self, width: int, height: int) -> int:
        self._lines = []
        return 1

    def image_title(self, title: str) -> None:
        self._title = title

    def set_image_palette(self, red: list[int], green: list[int], blue: list[int]) -> None:
        self._palette[: len(red)] = np.column_stack([red, green, blue])

    def draw_image_line(self, width: int, line: int, lines: int, shades: Sequence[int]) -> None:
        self._lines = [*self._lines[: line - 1], [shades[i] for i in range(width)]]
        if line == lines == len(self._lines):
            picture = pygame.surfarray.make_surface(self._palette[np.array(self._lines).T])
            self._image = pygame.transform.scale_by(picture, 2)
            self.draw_cross_hair()
            where = self._image.get_rect(center=self._display.surface.get_rect().center)
            self._show(lambda surface: surface.blit(self._image, where), self._title)

    def _on_image(self, x: float, y: float) -> tuple[float, float]:
        return x * self._image.width / _HOST_IMAGE[0], y * self._image.height / _HOST_IMAGE[1]

    def draw_line(self, x1: float, y1: float, x2: float, y2: float, colour: int) -> None:
        ends = self._on_image(x1, y1), self._on_image(x2, y2)
        pygame.draw.line(self._image, _LINE_COLOURS.get(colour, "white"), *ends)

    def draw_lozenge(self, x: float, y: float, width: float, height: float, colour: int) -> None:
        box = pygame.Rect(self._on_image(x, y), self._on_image(width, height))
        pygame.draw.rect(
            self._image, _LINE_COLOURS.get(colour, "white"), box, 1, min(box.size) // 2
        )


def graphics(
    pylink: Any, display: Display, colours: tuple[str, str], keys: Callable[[], list[pygame.Event]]
) -> object:
    """`colours` are the background and the ink. `keys` gives the presses meant for the tracker."""
    made: _Graphics = type("Graphics", (_Graphics, pylink.EyeLinkCustomDisplay), {})()
    made.prepare(pylink, display, colours, keys)
    return made
