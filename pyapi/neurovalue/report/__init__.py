"""Save a result as JSON, tables, figures and one offline HTML report."""

from neurovalue.studies._write import tables, write

__all__ = ["tables", "write"]
