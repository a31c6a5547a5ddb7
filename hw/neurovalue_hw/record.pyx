"""The enums of record.pxd, compiled so that Python can read their numbers."""
