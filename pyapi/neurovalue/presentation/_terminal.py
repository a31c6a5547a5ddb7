"""Progress bars, and plain text."""

import contextlib
import shutil
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from neurovalue._wording import counted, printable

if TYPE_CHECKING:
    from neurovalue._results import Provenance
    from neurovalue.tables import Dropped


@contextlib.contextmanager
def progress_bars(first_step: str) -> Iterator[Callable[[str, int, int], None]]:
    """A callback (step, done, total) that keeps a bar for each step. A total of 0 is unknown.

    The bars go to standard error, only if that is a terminal, and vanish at the end.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                for task in bars.tasks:
                    if task.total is None:
                        bars.update(task.id, total=1, completed=1)
                tasks[step] = bars.add_task(step, total=total or None)
            bars.update(tasks[step], completed=done)

        show(first_step, 0, 0)
        yield show


def say(text: str, *, bold: bool = False) -> None:
    """Print a paragraph, wrapped to the terminal."""
    import typer

    width = min(shutil.get_terminal_size().columns, 100)
    typer.secho(textwrap.fill(printable(text), width, break_on_hyphens=False), bold=bold or None)


def say_how_read(dropped: "Iterable[Dropped]", notes: Iterable[str]) -> None:
    for entry in dropped:
        say(f"Left out {counted(entry.rows, 'row')}: {entry.reason}.")
    for note in notes:
        say(f"Note: {note}")


def say_path(label: str, path: Path) -> None:
    """On one line of its own, so that it can be copied."""
    print(f"\n{label}: {printable(str(path.absolute()))}")


def say_report(path: Path, provenance: "Provenance") -> None:
    if provenance.resamples_reused:
        say(f"Took {counted(provenance.resamples_reused, 'resample')} from the checkpoint.")
    say_path("Report", path)


def say_plan(headline: str, explanation: str, cautions: Iterable[str], seed: int) -> None:
    say(headline, bold=True)
    say(f"{explanation} Seed {seed}.")
    for caution in cautions:
        say(f"Caution: {caution}")


def say_table(rows: Sequence[Sequence[str]], title: str, over_column: int) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("\n" + " " * (sum(widths[:over_column]) + 2 * over_column) + title)
    for row in rows:
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))
