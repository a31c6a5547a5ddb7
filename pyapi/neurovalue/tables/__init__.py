"""Private. The one way in: find columns by role, check them, and count what is dropped."""

from neurovalue.tables._roles import Role, Where, bind, normal_columns, normal_where
from neurovalue.tables._sheet import Sheet
from neurovalue.tables._table import Dropped, Labels, Table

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
