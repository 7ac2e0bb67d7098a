"""Lists the actions of a space, of a class of actions, or of a tool."""

from __future__ import annotations

import enum
import inspect
import itertools
import json
import math
import re
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from rewardlab_worker.callers import Refusal, is_required

MAX_ACTIONS = 4096
LIST_THEM = "list those to try under `actions`"

# The candidates for free text: for any argument, or for each by its name.
Texts = Sequence[str] | Mapping[str, Sequence[str]] | None
Choices = Mapping[str, Sequence[Any]]


def refuse_too_many(count: int) -> None:
    if count > MAX_ACTIONS:
        raise Refusal(f"has {count} actions, and the limit is {MAX_ACTIONS}; {LIST_THEM}")


def combinations(choices: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    refuse_too_many(math.prod(map(len, choices)))
    return list(itertools.product(*choices))


def records(choices: Choices) -> list[dict[str, Any]]:
    return [dict(zip(choices, one, strict=True)) for one in combinations(list(choices.values()))]


def texts_for(name: str, texts: Texts) -> list[str]:
    return list(texts.get(name, []) if isinstance(texts, Mapping) else texts or [])


def filled_in(listed: Sequence[Any], texts: Texts) -> list[Any]:
    """Gives an action such as "[{guess}]" each candidate for `guess`. Other braces stay."""
    if not isinstance(texts, Mapping) or not texts:
        return list(listed)
    for name in texts:
        if not any(type(action) is str and f"{{{name}}}" in action for action in listed):
            raise Refusal(
                f"has `texts` for {name}, but none of its `actions` has the blank {{{name}}}"
            )
    blank = re.compile(r"\{(" + "|".join(map(re.escape, texts)) + r")\}")

    def fill(action: str) -> list[str]:
        pieces = blank.split(action)  # Every other one is a blank's name.
        choices = records({name: texts[name] for name in pieces[1::2]})
        return [
            "".join(choice[piece] if place % 2 else piece for place, piece in enumerate(pieces))
            for choice in choices
        ]

    return [one for action in listed for one in (fill(action) if type(action) is str else [action])]


def is_a(thing: object, class_name: str) -> bool:
    """Goes by the name, since the library is the user's and may not be installed."""
    return any(base.__name__ == class_name for base in type(thing).__mro__)


def of_space(space: Any, texts: Texts, name: str = "action") -> Sequence[Any]:
    if is_a(space, "Discrete"):
        start = int(getattr(space, "start", 0))
        refuse_too_many(int(space.n))
        return range(start, start + int(space.n))
    if is_a(space, "MultiBinary"):
        return [list(one) for one in combinations([(0, 1)] * math.prod(space.shape))]
    if is_a(space, "MultiDiscrete"):
        starts = getattr(space, "start", 0 * space.nvec).flatten().tolist()
        sizes = space.nvec.flatten().tolist()
        sides = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        return [list(one) for one in combinations(sides)]
    if is_a(space, "Tuple"):
        return combinations([of_space(part, texts) for part in space.spaces])
    if is_a(space, "Dict"):
        return records({key: of_space(part, texts, key) for key, part in space.spaces.items()})
    if is_a(space, "Box"):
        raise Refusal(
            f"has a continuous action space, {space}; {LIST_THEM}, as in [[-1], [0], [1]]"
        )
    if texts_for(name, texts):
        return texts_for(name, texts)
    found = "no action_space" if space is None else f"the action space {space}"
    raise Refusal(
        f"has no list of actions, since it has {found}; {LIST_THEM}, as in "
        '`actions: ["guess {number}", quit]` with `texts: {number: {from: 1, to: 10}}`'
    )


def of_type(hint: Any, name: str, texts: Texts) -> list[Any]:
    """Returns the values of an argument or a field, or none if they cannot be listed."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return list(parts)
    if origin is typing.Annotated:
        return of_type(parts[0], name, texts)
    if origin in (typing.Union, types.UnionType):
        values = [value for part in parts for value in of_type(part, name, texts)]
        return values + [None] * (type(None) in parts and bool(values))
    if hint is bool:
        return [False, True]
    if inspect.isclass(hint) and issubclass(hint, enum.Enum):
        return list(hint)
    is_named = isinstance(texts, Mapping) and hint is not type(None)
    return texts_for(name, texts) if hint in (str, Any) or is_named else []


def of_arguments(function: Any, title: str, texts: Texts) -> Choices:
    """Lists the values of each keyword of a tool or a class. Any other keeps its default."""
    hints = typing.get_type_hints(function)
    choices = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(name, Any)
        values = documented_choices(function, name) or of_type(hint, name, texts)
        if values:
            choices[name] = values
        elif is_required(parameter):
            raise Refusal(
                f"has no list of actions, since `{name}` of {title} may be any "
                f"{getattr(hint, '__name__', hint)}; give its candidates, as in "
                f"`texts: {{{name}: [...]}}`, or {LIST_THEM}"
            )
    return choices


def documented_choices(function: Any, name: str) -> list[Any]:
    """Reads `name: ... (choices: ["a", "b"])` in a docstring, as Transformers does."""
    pattern = rf"^\s*{name}\b[^:\n]*:(?:(?!^\s*\w+[^:\n]*:\s).)*?\(choices:\s*(\[.*?\])\s*\)"
    found = re.search(pattern, function.__doc__ or "", re.MULTILINE | re.DOTALL | re.IGNORECASE)
    return list(json.loads(found[1])) if found else []
