"""What the report of `risk` needs beyond its result and figures."""

from neurovalue.studies._risk.person import PersonPictures
from neurovalue.studies._risk.result import RiskResult


def template_variables(result: RiskResult) -> dict[str, object]:
    return {"picture": PersonPictures(result)}
