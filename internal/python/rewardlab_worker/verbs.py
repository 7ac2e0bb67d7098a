"""Lists the actions of a class that has a verb, and optional fields of which each verb reads few.

All their combinations would be thousands of ways to say the same few things.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rewardlab_worker.actions import Choices, records, refuse_too_many

Action = dict[str, Any]
# What a step has given, part by part: its reward, any verdict, and each field of its observation.
Result = dict[str, Any]
# Plays some actions on a seed, for as long as the episode lasts.
Play = Callable[[int, Sequence[Action]], list[Result]]

TRIALS = 48
MOST_TURNS = 30


class Verbs:
    """A verb is a combination of the fields that cannot be None."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.optional = [name for name in choices if None in choices[name]]
        self.verbs = records({name: choices[name] for name in choices if name not in self.optional})

    def are_worth_sorting_out(self) -> bool:
        return len(self.verbs) > 1 and len(self.optional) > 1

    def actions(self, read: list[list[str]]) -> list[Action]:
        """Gives each verb every combination of the fields that it reads."""
        listed: list[Action] = []
        for verb, names in zip(self.verbs, read, strict=True):
            bare = {name: verb.get(name) for name in self.choices}
            listed += [bare | one for one in records({name: self.choices[name] for name in names})]
            refuse_too_many(len(listed))
        return listed

    def find_fields(self, play: Play) -> list[list[str]]:
        """A verb loses a field only if that never mattered to it, and did to another verb."""
        trials = list(self.leave_each_out(play))
        # A part that changes every time only repeats the action, as a history does.
        echo = set.intersection(*(changed for _, _, changed in trials)) if trials else set()
        tried = {number for number, _, _ in trials}
        read = {(number, name) for number, name, changed in trials if changed - echo}
        unexplained = set(self.optional) - {name for _, name in read}
        return [
            [
                name
                for name in self.optional
                if (number, name) in read or name in unexplained or number not in tried
            ]
            for number in range(len(self.verbs))
        ]

    def leave_each_out(self, play: Play) -> Iterator[tuple[int, str, set[str]]]:
        """Plays at random, and again without a field of a verb. It yields the parts that change."""
        for seed in range(TRIALS):
            chance = random.Random(seed)
            numbers = chance.choices(range(len(self.verbs)), k=MOST_TURNS)
            actions = [self.verbs[number] | self.any_fields(chance) for number in numbers]
            results = play(seed, actions)
            for number in set(numbers[: len(results)]):
                for name in self.optional:
                    without = [
                        action | {name: None} if other == number else action
                        for action, other in zip(actions, numbers, strict=True)
                    ]
                    yield number, name, parts_that_differ(results, play(seed, without))

    def any_fields(self, chance: random.Random) -> Action:
        return {
            name: chance.choice([value for value in self.choices[name] if value is not None])
            for name in self.optional
        }


def parts_that_differ(some: list[Result], others: list[Result]) -> set[str]:
    steps = zip(some, others, strict=False)
    parts = {
        part for one, other in steps for part in one | other if one.get(part) != other.get(part)
    }
    return parts if len(some) == len(others) else parts | {"(length)"}
