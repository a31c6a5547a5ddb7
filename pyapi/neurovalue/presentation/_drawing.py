"""Draw a report's figures, in several processes where that is safe: Matplotlib holds the GIL."""

import contextlib
import multiprocessing
import sys
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection

from neurovalue.presentation._canvas import Drawings
from neurovalue.presentation._style import as_svg

_FIGURES_FOR_A_PROCESS = 2
_PATIENCE_S = 20  # in case a library's own thread held a lock at the fork


def _draw_and_send(drawings: Drawings, names: Sequence[str], sender: Connection) -> None:
    with contextlib.suppress(Exception, KeyboardInterrupt):  # the parent then meets it itself
        sender.send({name: as_svg(drawings[name]) for name in names})


def draw_all(drawings: Drawings, processes: int) -> dict[str, str]:
    """Each figure's SVG. Whatever a forked helper fails to draw is drawn here."""
    names = list(drawings)
    drawn = dict[str, str]()
    helpers = []
    n = max(min(processes, len(names) // _FIGURES_FOR_A_PROCESS), 1)
    if sys.platform != "linux" or threading.active_count() > 1:
        n = 1
    try:
        for k in range(1, n):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            work = drawings, names[k::n], sender
            helper = multiprocessing.get_context("fork").Process(target=_draw_and_send, args=work)
            with sender, contextlib.suppress(OSError):
                helper.start()
                helpers.append((helper, receiver))
        drawn |= {name: as_svg(drawings[name]) for name in names[::n]}
        for _, receiver in helpers:
            with contextlib.suppress(EOFError, OSError):
                drawn |= receiver.recv() if receiver.poll(_PATIENCE_S) else {}
    finally:
        for helper, receiver in helpers:
            receiver.close()
            helper.kill()
            helper.join()
    return {name: drawn.get(name) or as_svg(drawings[name]) for name in names}
