"""Another name for `sheets`, which reads every kind of table."""

from neurovalue.io.sheets import Paths, read_sheets

__all__ = ["Paths", "read_sheets"]
