"""One pipeline for each command: a table in, a frozen result out."""

from typing import TYPE_CHECKING

from neurovalue._lazy import load_on_use

__all__ = [
    "FmriResult",
    "GeometryResult",
    "PowerResult",
    "RiskPowerResult",
    "RiskResult",
    "SearchResult",
    "SocialResult",
    "TimingResult",
    "fmri",
    "geometry",
    "load",
    "power",
    "risk",
    "risk_power",
    "search",
    "social",
    "timing",
]

if TYPE_CHECKING:
    from neurovalue.studies._fmri.pipeline import fmri
    from neurovalue.studies._fmri.result import FmriResult
    from neurovalue.studies._geometry.pipeline import geometry
    from neurovalue.studies._geometry.result import GeometryResult
    from neurovalue.studies._load import load
    from neurovalue.studies._power.pipeline import power
    from neurovalue.studies._power.result import PowerResult
    from neurovalue.studies._risk.pipeline import risk
    from neurovalue.studies._risk.result import RiskResult
    from neurovalue.studies._risk_power.pipeline import risk_power
    from neurovalue.studies._risk_power.result import RiskPowerResult
    from neurovalue.studies._search.pipeline import search
    from neurovalue.studies._search.result import SearchResult
    from neurovalue.studies._social.pipeline import social
    from neurovalue.studies._social.result import SocialResult
    from neurovalue.studies._timing import TimingResult, timing
else:
    load_on_use(
        globals(),
        {
            "load": "_load",
            "timing": "_timing",
            "TimingResult": "_timing",
            "fmri": "_fmri.pipeline",
            "FmriResult": "_fmri.result",
            "geometry": "_geometry.pipeline",
            "GeometryResult": "_geometry.result",
            "power": "_power.pipeline",
            "PowerResult": "_power.result",
            "risk": "_risk.pipeline",
            "RiskResult": "_risk.result",
            "risk_power": "_risk_power.pipeline",
            "RiskPowerResult": "_risk_power.result",
            "search": "_search.pipeline",
            "SearchResult": "_search.result",
            "social": "_social.pipeline",
            "SocialResult": "_social.result",
        },
    )
