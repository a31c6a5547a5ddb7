"""The order and timing of the skill-and-luck experiment, for the server and the simulator alike."""

from collections.abc import Mapping
from typing import NamedTuple

from neurovalue._checks import whole_number
from neurovalue._errors import InputError
from neurovalue._results import result
from neurovalue.games._design import design_starts
from neurovalue.games._nim import Cell

SEATS = (1, 2, 3)
MOST_RATING = 10
SUBTRACTION_CHANCE = 0.25
SECONDS = {
    "visual": 8.0,
    "computer": 0.8,  # ours: the paper gives no time for the computer's move
    "result": 2.0,
    "spin": 3.0,
    "own": 2.0,
    "all": 5.0,
    "break": 10.0,
    "long break": 20.0,
}
EVENTS = ("visual", "plays", "score", "rscore", "disunl", "subtract", "likely")
"""Those of the supplement's Table 10, each after sk_ or lk_."""
EVENT_COLUMNS = (
    "onset",
    "duration",
    "trial_type",
    "trial",
    "score",
    "relative_score",
    "subtracted",
    "disappointed",
    "unlucky",
)
_VISUAL_BEFORE = {True: (1, 7, 10), False: (1, 4, 10)}  # these games of skill, and of luck


@result
class Round:
    """One trial, the same for all three seats."""

    skill: bool
    start: Cell | None
    subject_first: bool
    visual: bool
    """Whether the scanner's seat first watches the bare board or dial."""
    ends_block: bool


def rounds(
    trials: int, block: int, *, skill_first: bool, accuracy: float, cap: int | None
) -> tuple[Round, ...]:
    """Blocks of the two games in turn."""
    block = whole_number("The trials in a block", block, 1, 20)
    if whole_number("trials", trials, 2, 40) % (2 * block):
        raise InputError(
            f"Each game needs the same number of blocks, so with blocks of {block}, the trials "
            f"must be a multiple of {2 * block}, not {trials}."
        )
    design = design_starts(trials // 2, accuracy=accuracy, cap=cap)
    made = []
    for i in range(trials):
        skill = (i // block % 2 == 0) == skill_first
        game = i // (2 * block) * block + i % block
        made.append(
            Round(
                skill=skill,
                start=design.starts[game] if skill else None,
                subject_first=design.subject_first[game] or not skill,
                visual=game + 1 in _VISUAL_BEFORE[skill],
                ends_block=i % block == block - 1,
            )
        )
    return tuple(made)


class Played(NamedTuple):
    """What the events of a trial carry. Whatever is not known yet is NaN."""

    trial: int
    skill: bool
    score: float
    relative_score: float
    subtracted: float
    disappointed: float
    unlucky: float


def event_rows(
    played: Played, spans: Mapping[str, tuple[float, float]]
) -> list[tuple[object, ...]]:
    """Rows of EVENT_COLUMNS, from the start and end in seconds of those EVENTS that took place."""
    prefix = "sk" if played.skill else "lk"
    trial, _, *numbers = played
    return [
        (round(start, 3), round(end - start, 3), f"{prefix}_{name}", trial, *numbers)
        for name in EVENTS
        for start, end in ([spans[name]] if name in spans else [])
    ]
