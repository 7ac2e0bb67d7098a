"""What a function is given in an environment in Python."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Played:
    """The fields of a finished episode, for type hints and for testing a function by hand."""

    case: dict[str, Any]
    """Its seed, and the keywords of any listed case."""
    actions: list[Any]
    observations: list[Any]
    """That of the reset, and then one for each action."""
    rewards: list[float]
    infos: list[Any]
    """Likewise from that of the reset on."""
    terminated: bool
    truncated: bool
    env: Any
    """The environment's object, as the episode has left it."""
