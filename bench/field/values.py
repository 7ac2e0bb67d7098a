"""What counts as success in the games of the field study, where no field says so."""

from typing import Any


def is_paid_at_the_end(episode: Any) -> bool:
    return bool(episode.rewards[-1] > 0)


def is_paid_in_full(episode: Any) -> bool:
    return bool(episode.rewards[-1] == 1)


def is_congratulated(episode: Any) -> bool:
    return "Congratulations" in episode.observations[-1]


def has_cleared_the_field(episode: Any) -> bool:
    return bool(episode.terminated and episode.rewards[-1] > 0)


def names_the_best_button(episode: Any) -> bool:
    means = episode.env.state.game_state["ground_truth"]
    return bool(episode.actions[-1] == f"[{max(means, key=means.get)}]")
