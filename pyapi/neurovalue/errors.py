"""The error types."""


class InputError(ValueError):
    """The data or an option cannot be used. The message gives the place, cause and remedy."""

    __module__ = "neurovalue"
