"""The one way in: find a table's columns by role, check them, and count what is dropped."""

from neurovalue.tables.roles import (
    Dropped,
    Labels,
    Role,
    Table,
    Where,
    bind,
    normal_columns,
    normal_where,
)
from neurovalue.tables.sheet import Sheet

__all__ = [
    "Dropped",
    "Labels",
    "Role",
    "Sheet",
    "Table",
    "Where",
    "bind",
    "normal_columns",
    "normal_where",
]
