"""Save a command's result. This module is light, so that --help answers at once."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neurovalue._results import Result


def save_report(result: "Result", out: Path, workers: int | None) -> Path:
    """Call it once the progress bars are gone: their thread would keep it to one process."""
    from neurovalue.resampling import usable_cores
    from neurovalue.studies._write import write_with

    return write_with(result, out, workers or usable_cores())
