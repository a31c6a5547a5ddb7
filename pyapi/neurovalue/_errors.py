"""The error types."""


class InputError(ValueError):
    """The data or an option cannot be used. The message gives the place, cause and remedy."""

    __module__ = "neurovalue"


class MissingExtra(InputError):
    """An optional part of the package is not installed."""

    def __str__(self) -> str:
        extra = self.args[0]
        command = f'pip install ".[{extra}]"'
        return f'This needs the extra "{extra}". In neurovalue\'s folder, run: {command}'


class ResamplingMemoryError(MemoryError):
    """Memory ran out while resampling, so fewer resamples or workers would help."""
