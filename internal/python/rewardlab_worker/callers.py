"""Calls a function under either signature, and checks what it returns."""

from __future__ import annotations

import dis
import functools
import inspect
import math
import traceback
import types
from array import array
from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

from rewardlab_worker.columns import Columns
from rewardlab_worker.episodes import FIELDS, TEXT_FIELDS, Batch

Function = Callable[..., Any]

# TRL offers these for logging. Here they do nothing.
LOGGERS = ["log_metric", "log_extra"]


class Refusal(Exception):
    """A fault that needs no traceback. Its text follows the name of the user's code."""


class Caller:
    """Calls a function on batches. Its counter says which episode is being scored, from 1."""

    def __init__(self, function: Function, counter: memoryview) -> None:
        self.function = function
        self.counter = counter

    def score(self, columns: Columns) -> array[float]:
        """Gives NaN for None."""
        raise NotImplementedError

    def takes_text(self) -> bool:
        return False

    def fields_read(self) -> list[str]:
        """Names the fields that the function may have read, of any batch so far."""
        raise NotImplementedError


@functools.cache
def event_loop() -> Any:
    import asyncio  # It takes longer to import than all the rest.

    return asyncio.new_event_loop()


def settled(result: Any) -> Any:
    """Waits for the result of an `async` function."""
    if isinstance(result, types.CoroutineType):
        return event_loop().run_until_complete(result)
    return result


class EpisodeCaller(Caller):
    def __init__(self, function: Function, counter: memoryview) -> None:
        super().__init__(function, counter)
        parameters = inspect.signature(function).parameters
        if "completions" in parameters or sum(map(is_required, parameters.values())) > 1:
            raise Refusal("does not take one episode; if it is for TRL, add `signature: trl`")

    def score(self, columns: Columns) -> array[float]:
        function, counter = self.function, self.counter
        batch = Batch(columns, counter)
        rewards = []
        for counter[0], episode in enumerate(batch.episodes, start=1):
            result = function(episode)
            is_plain = type(result) is float and result - result == 0  # This is quicker to tell.
            rewards.append(result if is_plain else finite(settled(result)))
        batch.close()
        return array("d", rewards)

    def fields_read(self) -> list[str]:
        return [name for i, name in enumerate(FIELDS) if Batch.marks[i]]


class TRLCaller(Caller):
    def __init__(self, function: Function, counter: memoryview) -> None:
        super().__init__(function, counter)
        offered = TEXT_FIELDS + FIELDS + LOGGERS
        self.arguments: set[str] = set()
        self.readable: set[str] = set()  # the arguments that its body uses
        for name, parameter in inspect.signature(function).parameters.items():
            keys = keys_read(function, name)
            if parameter.kind is parameter.VAR_KEYWORD:
                self.arguments.update(offered)
                self.readable.update(offered if keys is None else keys)
            elif name in offered:
                self.arguments.add(name)
                if keys != set():
                    self.readable.add(name)
            elif is_required(parameter):
                raise Refusal(
                    f"needs the argument {name}, which an episode lacks; "
                    f"it can have {', '.join(TEXT_FIELDS + FIELDS)}"
                )

    def takes_text(self) -> bool:
        return not self.arguments.isdisjoint(TEXT_FIELDS)

    def fields_read(self) -> list[str]:
        return sorted(self.readable)

    def score(self, columns: Columns) -> array[float]:
        try:
            results = self.call(self.lists(columns))
        except Exception as error:
            self.find_culprit(columns, error)
            raise
        rewards = checked_rewards(results, columns.size, self.counter)
        return array("d", [math.nan if reward is None else reward for reward in rewards])

    def lists(self, columns: Columns) -> dict[str, list[Any]]:
        return {name: columns[name] for name in TEXT_FIELDS + FIELDS if name in self.arguments}

    def call(self, lists: dict[str, list[Any]]) -> Any:
        loggers = {name: lambda *_, **__: None for name in LOGGERS if name in self.arguments}
        return settled(self.function(**lists, **loggers))

    def find_culprit(self, columns: Columns, error: Exception) -> None:
        """Leaves the counter at the first episode that gives the same error alone, if any does."""
        lists = self.lists(columns)
        for row in range(columns.size):
            self.counter[0] = row + 1
            try:
                self.call({name: [column[row]] for name, column in lists.items()})
            except Exception as own:  # noqa: BLE001
                if repr(own) == repr(error):
                    return
        self.counter[0] = 0


def checked_rewards(results: Any, episodes: int, counter: memoryview) -> list[float | None]:
    """Takes what a TRL function has returned."""
    if not is_list(results):
        raise Refusal(f"returned {results!r:.200}, and not a list of rewards")
    if len(results) != episodes:
        raise Refusal(f"returned a list of length {len(results)} for {episodes} episodes")
    rewards: list[float | None] = []
    for row, result in enumerate(results, start=1):
        counter[0] = row
        rewards.append(None if result is None else finite(result))
    return rewards


def is_list(results: Any) -> bool:
    """Takes in arrays, tensors and Series, and leaves out what iterates over keys or bytes."""
    if isinstance(results, (str, bytes, bytearray, memoryview, Mapping, AbstractSet)):
        return False
    has_columns = hasattr(results, "columns")
    return hasattr(results, "__len__") and getattr(results, "ndim", 1) > 0 and not has_columns


def is_required(parameter: inspect.Parameter) -> bool:
    is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_starred


def keys_read(function: Any, parameter: str) -> set[str] | None:
    """Returns the keys that a function's body reads as parameter["KEY"] or parameter.get("KEY").

    It returns None if the body may use the parameter in any other way. This only saves calls while
    a table is made: the function is given all its arguments whatever the answer.
    """
    if isinstance(function, functools.partial):
        return keys_read(function.func, parameter)
    code = getattr(function, "__code__", None) or getattr(function.__call__, "__code__", None)
    if code is None or hasattr(function, "__wrapped__"):
        return None
    if parameter not in code.co_varnames:
        return None
    if {"locals", "vars", "eval", "exec", "f_locals", "currentframe"} & set(code.co_names):
        return None
    steps = list(dis.get_instructions(code))
    keys = set()
    for i, step in enumerate(steps):
        operands = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if parameter in operands[:-1]:
            return None
        if parameter in operands:
            key = constant_key(steps[i + 1 : i + 4])
            if key is None:
                return None
            keys.add(key)
    return keys


def constant_key(steps: list[dis.Instruction]) -> str | None:
    """Returns KEY if the steps are those of ["KEY"] or .get("KEY")."""
    match [(step.opname, step.argval, step.argrepr) for step in steps]:
        case [("LOAD_CONST", str(key), _), ("BINARY_SUBSCR", _, _) | ("BINARY_OP", _, "[]"), *_]:
            return key
        case [
            ("LOAD_METHOD" | "LOAD_ATTR", "get", _),
            ("LOAD_CONST", str(key), _),
            ("CALL_METHOD" | "PRECALL" | "CALL", 1, _),
        ]:
            return key
    return None


def finite(result: Any, verb: str = "returned") -> float:
    try:
        if math.isfinite(result):
            return float(result)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Refusal(f"{verb} {' '.join(repr(result).split()):.200}, which is no finite number")


def describe(error: BaseException) -> str:
    """Says what the user's code did, on one line. Any traceback follows, without our own frames."""
    if isinstance(error, Refusal):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<rewardlab worker>"]
    return f"raised {type(error).__name__}\n{''.join(report.format())}"
