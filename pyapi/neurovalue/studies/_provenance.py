"""Record the circumstances of a run."""

import datetime
import platform
import time
from collections.abc import Mapping
from importlib import metadata

from neurovalue._version import __version__
from neurovalue.errors import InputError
from neurovalue.results import Provenance
from neurovalue_core import simd


class Run:
    """Made when a study starts, and asked for its provenance when the study ends."""

    def __init__(self) -> None:
        self._started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        self._clock = time.perf_counter()
        try:
            self._vectors = simd.NAMES[simd.level()]
        except ValueError as cause:
            raise InputError(str(cause)) from None

    def provenance(self, inputs: Mapping[str, str], workers: int) -> Provenance:
        libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "pandas", "numba")}
        own = {"neurovalue": __version__, "python": platform.python_version()}
        return Provenance(
            started=self._started,
            seconds=round(time.perf_counter() - self._clock, 3),
            inputs=inputs,
            workers=workers,
            versions=own | libraries,
            vector_instructions=self._vectors,
        )
