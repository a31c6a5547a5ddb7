"""Save a result as JSON, tables, figures and one offline HTML report."""

from neurovalue.report._write import write

__all__ = ["write"]
