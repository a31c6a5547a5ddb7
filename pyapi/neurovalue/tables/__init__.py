"""Private. The one way in: find columns by role, check them, and count what is dropped."""

from neurovalue.tables._roles import Role, bind, normal_columns
from neurovalue.tables._sheet import Sheet
from neurovalue.tables._table import Dropped, Labels, Table
from neurovalue.tables._where import Where, normal_where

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
