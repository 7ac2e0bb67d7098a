"""What a reward function is given."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Episode:
    """The fields of a finished episode, for type hints and for testing a function by hand."""

    asked: list[str]
    """The findings that were asked for, in order."""
    answers: dict[str, Any]
    """Whether each of those and of the known findings is present, or the name of its value."""
    action: str
    """The commit."""
    correct: bool
    """Whether the commit has the highest utility in the hidden state."""
    state: str
    group: str
    family: str
    findings: dict[str, Any]
    """The same of all the case's findings, asked for or not."""
    utility: float
    cost: float
    """The total cost of the questions."""
