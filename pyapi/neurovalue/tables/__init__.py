"""Private. The one way in: find columns by role, check them, and count what is dropped."""

from neurovalue.tables.roles import Role, Where, bind, normal_columns, normal_where
from neurovalue.tables.sheet import Sheet
from neurovalue.tables.table import Dropped, Labels, Table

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
