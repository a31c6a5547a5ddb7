"""A simulated chooser in the menu-search task, who thresholds, compares and returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MENU_SIZES = (4, 7)
VALUE_STEPS = 200  # the display's


@dataclass(frozen=True, kw_only=True)
class Forager:
    """See `simulate.menu_search` for the parameters, and docs/simulate.md for the rules."""

    threshold: float
    noise: float
    compare: float
    decoy: float

    def play(self, sessions: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        """A table for `search`."""
        n = sessions * trials
        most = max(MENU_SIZES)
        every = np.arange(n)
        place = np.arange(most)
        menu = rng.choice(MENU_SIZES, n)
        value = rng.integers(0, VALUE_STEPS + 1, (n, most)) / VALUE_STEPS
        doubt = np.exp(-self.decoy * np.minimum.accumulate(value, axis=1) * (place >= 2))
        takes = value + self.noise * doubt * rng.logistic(size=(n, most)) > self.threshold
        compares = (rng.random((n, most)) < self.compare * doubt) & (place >= 1)
        last = np.argmax(takes | compares | (place == menu[:, None] - 1), axis=1)

        blur = self.noise * doubt[every, last]
        felt = value + blur[:, None] * rng.gumbel(size=(n, most))
        felt[place > last[:, None]] = -np.inf
        runner_up, winner = np.argsort(felt, axis=1)[:, -2:].T
        compared = ~takes[every, last]
        close = felt[every, winner] - felt[every, runner_up] < blur
        rechecks = compared & close & (runner_up != last)
        goes_back = compared & (rechecks | (winner != last))

        offer = np.column_stack([np.broadcast_to(place, (n, most)), runner_up, winner])
        made = np.column_stack([place <= last[:, None], rechecks, goes_back])
        trial = np.nonzero(made)[0]
        offer = offer[made]
        look = np.cumsum(made, axis=1)[made]
        return pd.DataFrame(
            {
                "session": trial // trials + 1,
                "trial": trial % trials + 1,
                "look": look,
                "offer": offer + 1,
                "value": value[trial, offer],
                "accepted": (look == made.sum(axis=1)[trial]).astype(np.int8),
                "menu_size": menu[trial],
            }
        )
