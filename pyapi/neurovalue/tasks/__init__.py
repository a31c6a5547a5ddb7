"""The task builder, and the two gaze tasks that are written with it."""

from neurovalue.statemachine._builder import State, Trial
from neurovalue.statemachine._shapes import Cross, Diamond, Disc, Rectangle, Text
from neurovalue.tasks._menu_search import menu_search
from neurovalue.tasks._risky_choice import risky_choice
from neurovalue.tasks._task import Outcome, Session, Task, Visit

__all__ = [
    "Cross",
    "Diamond",
    "Disc",
    "Outcome",
    "Rectangle",
    "Session",
    "State",
    "Task",
    "Text",
    "Trial",
    "Visit",
    "menu_search",
    "risky_choice",
]
