"""A batch of episodes, as a function sees it."""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
from collections.abc import Sequence
from typing import Any, ClassVar

Message = dict[str, Any]
Findings = dict[str, bool | str]


@dataclasses.dataclass(eq=False)
class Episode:
    """One row of a batch. It has the fields of `rewardlab.Episode`, which may not be installed."""

    asked: list[str]
    answers: Findings
    action: str
    correct: bool
    state: str
    group: str
    family: str
    findings: Findings
    utility: float
    cost: float

    def __getitem__(self, field: str) -> Any:
        if field not in FIELDS:
            raise KeyError(field)
        return getattr(self, field)

    def __copy__(self) -> Episode:
        return Episode(**vars(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Episode:
        return Episode(**copy.deepcopy(vars(self), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles it as a standard type, since another process cannot import this module."""
        return types.SimpleNamespace, (), vars(self)


FIELDS = [field.name for field in dataclasses.fields(Episode)]
TEXT_FIELDS = ["prompts", "completions"]


class WatchedEpisode(Episode):
    """An episode that marks each field that is read, in memory that forked processes share.

    Whatever else is asked of it, as by `vars`, `copy` or `pickle`, marks them all.
    """

    marks: ClassVar[memoryview]

    def __getattribute__(self, name: str) -> Any:
        if name in FIELDS:
            WatchedEpisode.marks[FIELDS.index(name)] = 1
        else:
            WatchedEpisode.marks[: len(FIELDS)] = b"\1" * len(FIELDS)
        return super().__getattribute__(name)


class Columns:
    """The fields of a batch. Each method makes the new list of one."""

    def __init__(self, request: Message, names: Message) -> None:
        self.request = request
        self.names = names
        self.size = len(request["action"] or [])

    def __getitem__(self, field: str) -> list[Any]:
        return getattr(self, field)()  # type: ignore[no-any-return]

    def rows(self, first: int, end: int) -> Columns:
        request = {
            key: value[first:end] for key, value in self.request.items() if type(value) is list
        }
        return Columns(request, self.names)

    def named(self, field: str, kind: str) -> list[str]:
        return [self.names[kind][i] for i in self.request[field]]

    def asked(self) -> list[list[str]]:
        names = self.names["findings"]
        return [[names[f] for f in asked] for asked in self.request["asked"]]

    def answers(self) -> list[Findings]:
        names, known = self.names["findings"], self.names["known"]
        return [
            {names[f]: case[names[f]] for f in sorted(asked) + known}
            for asked, case in zip(self.request["asked"], self.cases, strict=True)
        ]

    def findings(self) -> list[Findings]:
        return [case.copy() for case in self.cases]

    @functools.cached_property
    def cases(self) -> list[Findings]:
        """The findings of each episode. The episodes of a group share their dict."""
        indices = self.request.get("values") or [[]] * self.size
        keys = list(zip(self.request["findings"], map(tuple, indices), strict=True))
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
        return self.named("action", "actions")

    def state(self) -> list[str]:
        return self.named("state", "states")

    def group(self) -> list[str]:
        return self.named("state", "groups")

    def family(self) -> list[str]:
        return self.named("family", "families")

    def correct(self) -> list[bool]:
        return list(self.request["correct"])

    def utility(self) -> list[float]:
        return list(map(float, self.request["utility"]))

    def cost(self) -> list[float]:
        return list(map(float, self.request["cost"]))

    def prompts(self) -> list[list[Message]]:
        system = self.names["instructions"]
        return [
            [{"role": "system", "content": system}, {"role": "user", "content": dialogue[0]}]
            for dialogue in self.request["dialogue"]
        ]

    def completions(self) -> list[list[Message]]:
        roles = "assistant", "user"
        return [
            [{"role": roles[i % 2], "content": text} for i, text in enumerate(dialogue[1:])]
            for dialogue in self.request["dialogue"]
        ]
