"""The test of the merit and signalling principles.

The best other score in a skill game is mostly higher than any in luck. The flexible model learns
nothing from those trials. The smooth model does, but only by continuing a parabola, so it counts
only where the flexible one fits no better. See docs/social.md.
"""

import math
from functools import cached_property

from neurovalue._errors import InputError
from neurovalue.social._models import (
    FLEXIBLE,
    MAIN,
    MERIT,
    SIGNALLING,
    SLOPES,
    SMOOTH,
    SPECIFICATIONS,
    Unfit,
    fit_panel,
    panel_of,
)
from neurovalue.social._trials import SocialTrials
from neurovalue.stats._means import Estimate, t_estimate
from neurovalue.stats._panel import PanelData, RandomEffectsFit, chi_square
from neurovalue.stats._pvalues import ALPHA
from neurovalue.stats._random_logit import RandomEffectsLogit, fit_logit

EXPECTED = {MERIT: -1, SIGNALLING: 1}
BEND_ALPHA = 0.1
_WORTH_A_JACKKNIFE = 1.3  # plain standard errors


def direction(estimate: Estimate) -> int:
    return int(math.copysign(1, estimate.mean)) if estimate.pvalue <= ALPHA else 0


class Evidence:
    """The models of one study. Each is fitted only when a finding needs it."""

    def __init__(self, trials: SocialTrials) -> None:
        self.trials = trials
        self._plain: dict[str, RandomEffectsLogit | None] = {}
        self._robust: dict[str, RandomEffectsFit] = {}

    def panel(self, name: str) -> PanelData:
        return panel_of(self.trials, SPECIFICATIONS[name])

    def plain(self, name: str) -> RandomEffectsLogit | None:
        """With random intercepts alone, and without the jackknife, which takes most of the time."""
        if name not in self._plain:
            try:
                fit = fit_logit(self.panel(name), robust=False)
                self._plain[name] = None if math.isnan(fit.loglik) else fit
            except (Unfit, InputError):
                self._plain[name] = None
        return self._plain[name]

    def estimate(self, name: str, term: str) -> Estimate:
        if self.plain(name) is None:
            return Estimate()
        if name not in self._robust:
            self._robust[name] = fit_panel(self.panel(name), SPECIFICATIONS[name])
        fit = self._robust[name]
        return t_estimate(fit.coef[term], fit.robust_se[term], fit.groups, fit.groups - 1)

    def _direction(self, name: str, term: str) -> int:
        fit = self.plain(name)
        if fit is None or abs(fit.coef[term]) < _WORTH_A_JACKKNIFE * fit.se[term]:
            return 0
        return direction(self.estimate(name, term))

    def misfit(self, name: str) -> float:
        """The p-value of the flexible model's better fit. NaN if it has no more terms."""
        simpler = self.plain(name)
        flexible = self.plain(FLEXIBLE)
        if simpler is None or flexible is None or len(flexible.coef) <= len(simpler.coef):
            return math.nan
        gain = max(2 * (flexible.loglik - simpler.loglik), 0)
        return chi_square(gain, len(flexible.coef) - len(simpler.coef)).pvalue

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the smooth model could be checked, and passed."""
        return self.misfit(SMOOTH) > BEND_ALPHA

    def supports(self, term: str) -> bool:
        if self.is_smooth and self._direction(SMOOTH, term) == EXPECTED[term]:
            return True
        return self._direction(FLEXIBLE, term) == EXPECTED[term]

    def finding(self, term: str) -> str:
        expected = EXPECTED[term]
        if self.supports(term):
            return "supported"
        # People who differ more in skill flatten the slope there, which looks like a reversal.
        if self._direction(FLEXIBLE, term) == -expected and self._is_reversed_with_slopes(term):
            return "reversed"
        is_bent = self.misfit(MAIN) <= BEND_ALPHA
        return "tentative" if not is_bent and self._direction(MAIN, term) == expected else "none"

    def _is_reversed_with_slopes(self, term: str) -> bool:
        try:
            return direction(self.estimate(SLOPES, term)) == -EXPECTED[term]
        except InputError:
            return False
