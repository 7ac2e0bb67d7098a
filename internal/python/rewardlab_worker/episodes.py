"""A batch of episodes, as a function sees it. It notes which fields are read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

Message = dict[str, Any]
Findings = dict[str, bool | str]

FIELDS = "asked answers action correct state group family findings utility cost".split()
TEXT_FIELDS = ["prompts", "completions"]


class Columns(dict[str, list[Any]]):
    """The fields of a batch, each made when it is first read. The keys are thus what was read."""

    def __init__(self, request: Message, names: Message) -> None:
        self.request = request
        self.names = names
        self.size = len(request["action"] or [])

    def __missing__(self, field: str) -> list[Any]:
        self[field] = getattr(self, field)()
        return self[field]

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
        seen = [sorted(asked) + self.names["known"] for asked in self.request["asked"]]
        return self.values_of(seen)

    def findings(self) -> list[Findings]:
        return self.values_of([range(len(self.names["findings"]))] * self.size)

    def values_of(self, chosen: Sequence[Sequence[int]]) -> list[Findings]:
        """Returns the values of some findings of each episode: a truth, or else a name."""
        names, values = self.names["findings"], self.names["values"]
        indices = self.request.get("values") or [[]] * self.size
        return [
            {names[f]: values[f][index[f]] if values[f] else present >> f & 1 == 1 for f in some}
            for some, present, index in zip(chosen, self.request["findings"], indices, strict=True)
        ]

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


class Episode:
    """One row of a batch, with an attribute for each field."""

    __slots__ = ("_columns", "_row")

    def __init__(self, columns: Columns, row: int) -> None:
        self._columns = columns
        self._row = row

    def __getitem__(self, field: str) -> Any:
        if field not in FIELDS:
            raise KeyError(field)
        return getattr(self, field)

    def __repr__(self) -> str:
        return f"Episode({', '.join(f'{field}={self[field]!r}' for field in FIELDS)})"


def field_of_episode(field: str) -> property:
    return property(lambda episode: episode._columns[field][episode._row])


for _field in FIELDS:
    setattr(Episode, _field, field_of_episode(_field))
