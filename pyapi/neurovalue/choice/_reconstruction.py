"""The pairs of prospects in the risky-choice task.

The set is a reconstruction, because the paper's Table 1 was not available to us. Ten pairs are
those of a later study with this task, one is in the paper's Figure 1B, and three of ours fill the
widest gaps in EV-ratio. The controls follow the paper's three rules.
"""

Pair = tuple[float, float, float, float]
"""p1, m1, p2, m2: two probabilities, each with its number of tokens."""

EXPERIMENTAL: tuple[Pair, ...] = (
    (0.6, 1, 0.4, 4),
    (0.7, 1, 0.3, 5),
    (0.6, 2, 0.4, 5),
    (0.6, 2, 0.4, 4),  # ours
    (0.7, 1, 0.3, 3),
    (0.6, 3, 0.4, 5),
    (0.6, 3, 0.4, 4),  # ours
    (0.6, 4, 0.4, 5),
    (0.7, 3, 0.3, 5),  # Figure 1B
    (0.7, 2, 0.3, 3),
    (0.7, 3, 0.3, 4),
    (0.8, 1, 0.2, 2),
    (0.8, 3, 0.2, 5),  # ours
    (0.8, 2, 0.2, 3),
)
"""In order of EV-ratio, the likelier prospect first."""

CONTROLS: tuple[Pair, ...] = ((0.7, 4, 0.3, 2), (0.7, 3, 0.3, 3), (0.5, 4, 0.5, 2))
"""The first prospect is better in both respects, in probability alone, and in size alone."""
