"""What the report of `power` needs beyond its result and figures."""

from neurovalue.neural._power import EFFICIENCY, LOST_TRIALS
from neurovalue.studies._power.result import PowerResult


def template_variables(_: PowerResult) -> dict[str, object]:
    return {"efficiency": EFFICIENCY, "lost_trials": LOST_TRIALS}
