"""The skill game (Nim on a 5 by 5 board) and the luck game (a dial) of the social paper.

A cell is (steps left, steps down) to the goal, each from 0 to 4.
"""

from neurovalue.games._design import Design, design_starts
from neurovalue.games._dial import dial_score, luck_scores
from neurovalue.games._nim import NimSolution, computer_moves, play_skill, skill_scores, solve_nim

__all__ = [
    "Design",
    "NimSolution",
    "computer_moves",
    "design_starts",
    "dial_score",
    "luck_scores",
    "play_skill",
    "skill_scores",
    "solve_nim",
]
