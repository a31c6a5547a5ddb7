"""One pipeline for each command: a table in, a frozen result out."""

from neurovalue.studies._geometry.pipeline import geometry
from neurovalue.studies._geometry.result import GeometryResult
from neurovalue.studies._load import load

__all__ = ["GeometryResult", "geometry", "load"]
