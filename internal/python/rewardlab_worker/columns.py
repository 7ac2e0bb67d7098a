"""Unpacks the fields of a batch of episodes. columns.go describes what it is sent."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

Message = dict[str, Any]
Findings = dict[str, bool | str]
Item = TypeVar("Item")

COLUMNS = """asked asked_ends action correct state family findings values utility cost
    dialogue dialogue_ends""".split()


class Columns:
    """Each method that is named after a field makes a new list of it, which shares nothing."""

    def __init__(self, request: Message, names: Message) -> None:
        self.packed = dict(zip(COLUMNS, request["attached"], strict=True))
        self.texts: list[str] = request.get("texts", [])
        self.size: int = request["size"]
        self.names = names

    def __getitem__(self, field: str) -> list[Any]:
        return getattr(self, field)()  # type: ignore[no-any-return]

    def numbers(self, column: str, kind: Literal["i", "Q", "d", "?"] = "i") -> list[Any]:
        return memoryview(self.packed[column]).cast(kind).tolist()

    def named(self, column: str, names: Sequence[Item]) -> list[Item]:
        return [names[i] for i in self.numbers(column)]

    def by_episode(self, items: list[Item], ends_column: str) -> list[list[Item]]:
        ends = self.numbers(ends_column)
        return [items[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]

    def asked(self) -> list[list[str]]:
        return self.by_episode(self.named("asked", self.names["findings"]), "asked_ends")

    def answers(self) -> list[Findings]:
        names, known = self.names["findings"], self.names["known"]
        asked = self.by_episode(self.numbers("asked"), "asked_ends")
        return [
            {names[f]: case[names[f]] for f in sorted(findings) + known}
            for findings, case in zip(asked, self.cases, strict=True)
        ]

    def findings(self) -> list[Findings]:
        return list(map(dict.copy, self.cases))

    @functools.cached_property
    def cases(self) -> list[Findings]:
        """The findings of each episode. The episodes of a group share their dict."""
        indices = self.numbers("values")
        count = len(indices) // max(self.size, 1)
        keys = [
            (present, tuple(indices[row * count : (row + 1) * count]) if count else ())
            for row, present in enumerate(self.numbers("findings", "Q"))
        ]
        distinct = {key: self.case(*key) for key in set(keys)}
        return [distinct[key] for key in keys]

    def case(self, present: int, indices: Sequence[int]) -> Findings:
        """Gives each finding a truth, or else the name of its value."""
        names, values = self.names["findings"], self.names["values"]
        return {
            name: values[f][indices[f]] if values[f] else present >> f & 1 == 1
            for f, name in enumerate(names)
        }

    def action(self) -> list[str]:
        return self.named("action", self.names["actions"])

    def state(self) -> list[str]:
        return self.named("state", self.names["states"])

    def group(self) -> list[str]:
        return self.named("state", self.names["groups"])

    def family(self) -> list[str]:
        return self.named("family", self.names["families"])

    def correct(self) -> list[bool]:
        return self.numbers("correct", "?")

    def utility(self) -> list[float]:
        return self.numbers("utility", "d")

    def cost(self) -> list[float]:
        return self.numbers("cost", "d")

    @functools.cached_property
    def dialogues(self) -> list[list[str]]:
        return self.by_episode(self.named("dialogue", self.texts), "dialogue_ends")

    def prompts(self) -> list[list[Message]]:
        system = self.names["instructions"]
        return [
            [{"role": "system", "content": system}, {"role": "user", "content": dialogue[0]}]
            for dialogue in self.dialogues
        ]

    def completions(self) -> list[list[Message]]:
        roles = "assistant", "user"
        return [
            [{"role": roles[i % 2], "content": text} for i, text in enumerate(dialogue[1:])]
            for dialogue in self.dialogues
        ]
