"""An episode, as a function sees it.

A function reads few of the fields, and making them all would take far longer than calling it.
So a field is made when it is first read, for the rest of the batch at once.
"""

from __future__ import annotations

import copy
import dataclasses
import itertools
import types
from typing import Any, ClassVar

from rewardlab_worker.columns import Columns, Findings


@dataclasses.dataclass(eq=False)
class Fields:
    """Those of `rewardlab.Episode`, which may not be installed."""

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


FIELDS = [field.name for field in dataclasses.fields(Fields)]
TEXT_FIELDS = ["prompts", "completions"]


class Episode(Fields):
    __slots__ = "_batch", "_row"
    _batch: Batch
    _row: int

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """Has every field, in order, as `vars` expects."""
        own: dict[str, Any] = vars(Fields)["__dict__"].__get__(self)
        whole = {field: getattr(self, field) for field in FIELDS} | own
        if list(own) != list(whole):
            own.clear()
            own.update(whole)
        return own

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


class MissingField:
    """Is asked for a field only while an episode has none of its own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, episode: Episode | None, owner: type) -> Any:
        if episode is None:
            return self
        value = episode._batch.column(self.name)[episode._row]
        setattr(episode, self.name, value)
        return value


for name in FIELDS:
    setattr(Episode, name, MissingField(name))


class Batch:
    # This marks each field that has been read, in memory that forked processes share.
    marks: ClassVar[memoryview]

    def __init__(self, columns: Columns, counter: memoryview) -> None:
        """The counter says how many of the episodes the function has been given."""
        self.columns = columns
        self.counter = counter
        self.made: dict[str, list[Any]] = {}
        self.episodes = list(map(object.__new__, itertools.repeat(Episode, columns.size)))
        for row, episode in enumerate(self.episodes):
            episode._batch = self
            episode._row = row

    def column(self, field: str) -> list[Any]:
        if field not in self.made:
            self.marks[FIELDS.index(field)] = 1
            self.made[field] = self.columns[field]
            given = self.counter[0]  # The function may have set a field of those itself.
            names = itertools.repeat(field)
            list(map(setattr, self.episodes[given:], names, self.made[field][given:]))
        return self.made[field]

    def close(self) -> None:
        """Frees the episodes, but for any that the function keeps."""
        self.episodes = []
