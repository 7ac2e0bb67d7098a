"""A finished episode of an environment in Python, as the user's functions and keys read it."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import inspect
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rewardlab_worker.callers import LOGGERS, Function, Refusal, is_required, settled
from rewardlab_worker.columns import Message
from rewardlab_worker.kinds import Kind, Tools
from rewardlab_worker.plain import as_json

RISKS = ["low", "moderate", "high"]
ABSENT = object()
UNCHANGING = {str, int, float, bool, type(None)}


@dataclasses.dataclass(eq=False)
class Played:
    """It has the fields of `rewardlab.Played`, which may not be installed.

    Unless a function will read it, its lists have only their last observation and info.
    """

    case: Message
    actions: list[Any]
    observations: list[Any]
    rewards: list[float]
    infos: list[Any]
    terminated: bool
    truncated: bool
    env: Any

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]


def snapshot(value: Any) -> Any:
    """Copies what the environment may go on to change, if that can be copied."""
    if type(value) in UNCHANGING:
        return value
    if type(value) is dict and UNCHANGING.issuperset(map(type, value.values())):
        return dict(value)
    try:
        return copy.deepcopy(value)
    except (TypeError, copy.Error):
        return value


def holders(played: Played) -> Iterator[Any]:
    """Yields the places in which a field is looked for, in order."""
    yield played.infos[-1]
    yield played.observations[-1]
    yield played.env
    yield getattr(played.env, "unwrapped", None)
    yield getattr(played.env, "state", None)
    yield {"terminated": played.terminated, "truncated": played.truncated}


def part_of(holder: Any, name: str) -> Any:
    if isinstance(holder, Mapping):
        return holder.get(name, ABSENT)
    is_bare = isinstance(holder, (str, Sequence, numbers.Number)) or hasattr(holder, "dtype")
    return ABSENT if is_bare else getattr(holder, name, ABSENT)


def field_of(played: Played, key: str, path: str) -> Any:
    """Finds a name, or a dotted path. A method is called."""
    for holder in holders(played):
        found = part_of(holder, path)
        if found is ABSENT:
            found = holder
            for name in path.split("."):
                found = part_of(found, name)
        if found is not ABSENT:
            return settled(found()) if callable(found) else found
    others = ", ".join(candidates(played)[key]) or "none"
    cut = ", which was cut short" * played.truncated
    raise Refusal(
        f"has no field {path!r} for its `{key}` in the last info, the last observation or the "
        f"environment, at the end of this episode{cut}; the fields that could be it are: {others}"
    )


def candidates(played: Played) -> dict[str, Message]:
    """Returns the fields that could be the value, and those that could be the group."""
    fields: Message = {}
    for holder in holders(played):
        own = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
        properties = inspect.getmembers(type(holder), lambda member: isinstance(member, property))
        for name in [*own, *(name for name, _ in properties)]:
            if (
                isinstance(name, str)
                and not name.startswith(("_", "np_random"))
                and name not in fields
            ):
                with contextlib.suppress(Exception):
                    fields[name] = part_of(holder, name)
    return {
        "value": {name: float(item) for name, item in fields.items() if is_number(item)},
        "group": {
            name: item for name, item in fields.items() if isinstance(item, str) and item in RISKS
        },
    }


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or type(value).__name__ in ("bool", "bool_")


def trl_columns(batch: list[Played], kind: Kind) -> Message:
    """Returns those of TRL's arguments that are data."""
    keys = {key for played in batch for key in played.case} - {"prompt"}
    columns: Message = {key: [played.case.get(key) for played in batch] for key in sorted(keys)}
    seen = [list(all_seen(played, kind)) for played in batch]
    columns["prompts"] = [[said("user", first)] for first, *_ in seen]
    columns["completions"] = [
        list(completion(played.actions, answers, kind))
        for played, (_, *answers) in zip(batch, seen, strict=True)
    ]
    return columns


def trl_arguments(function: Function, batch: list[Played], kind: Kind) -> Message:
    """Returns those that TRL would give a reward function, as far as it takes them."""
    offered = trl_columns(batch, kind) | {name: lambda *_, **__: None for name in LOGGERS}
    offered["environments"] = [played.env for played in batch]

    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in offered and is_required(parameter):
            raise Refusal(
                f"has a reward function that needs the argument {name}; "
                f"it can have {', '.join(offered)}"
            )
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return {name: item for name, item in offered.items() if takes_all or name in parameters}


def said(role: str, content: Any) -> Message:
    return {"role": role, "content": content if isinstance(content, str) else as_json(content)}


def all_seen(played: Played, kind: Kind) -> Iterator[Any]:
    shown = list(map(kind.shown, played.observations, played.infos))
    return map(kind.seen, shown, [None, *shown])


def completion(actions: list[Any], answers: list[Any], kind: Kind) -> Iterator[Message]:
    for action, observation in zip(actions, answers, strict=True):
        if not isinstance(kind, Tools):
            yield said("assistant", kind.name_of(action))
            yield said("user", observation)
        elif action["name"] == Tools.STOP:
            yield said("assistant", "")
        else:
            call = {"type": "function", "function": {"arguments": {}} | action}
            yield said("assistant", "") | {"tool_calls": [call]}
            yield said("tool", observation) | {"name": action["name"]}
