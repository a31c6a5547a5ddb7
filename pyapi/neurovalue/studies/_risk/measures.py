"""What each measure is called, and what a difference in it means."""

import math
from typing import NamedTuple

from neurovalue._wording import limits, number, p_equals
from neurovalue.stats._ranks import Ranked


class Words(NamedTuple):
    effect: str
    heading: str
    """Of a column of effects."""
    higher: str
    lower: str
    """These two complete "Cohort A is ... than cohort B"."""
    in_headline: bool = True


WORDS = {
    "point_of_equivalence": Words(
        "difference in the point of equivalence",
        "Point of equivalence",
        "less risk-averse",
        "more risk-averse",
    ),
    "threshold_ratio": Words(
        "ratio of thresholds",
        "Threshold, as a ratio",
        "less sensitive to expected value",
        "more sensitive to expected value",
    ),
    "lapse": Words(
        "difference in lapse rate", "Lapse rate", "more prone to lapses", "less prone to lapses"
    ),
    "loss_aversion_ratio": Words(
        "ratio of loss aversions",
        "Loss aversion, as a ratio",
        "more loss-averse",
        "less loss-averse",
    ),
    "risk_aversion": Words(
        "difference in risk aversion", "Risk aversion", "more risk-averse", "less risk-averse"
    ),
    "bias": Words(
        "difference in the bias to accept", "Bias to accept", "readier", "less ready", False
    ),
    "sensitivity_ratio": Words(
        "ratio of sensitivities", "Sensitivity, as a ratio", "more consistent", "less consistent"
    ),
    "response_time_ratio": Words(
        "ratio of response times", "Response time, as a ratio", "slower", "faster", False
    ),
}


def with_interval(value: float, interval: tuple[float, float], pvalue: float = math.nan) -> str:
    said = "beyond measure" if math.isnan(value) else number(value)
    details = [] if all(map(math.isnan, interval)) else [f"95% interval {limits(interval)}"]
    details += [] if math.isnan(pvalue) else [p_equals(pvalue)]
    return f"{said} ({', '.join(details)})" if details else said


def ranked_in_words(test: Ranked) -> str:
    return with_interval(test.estimate, test.interval, test.pvalue)
