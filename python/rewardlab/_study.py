"""Writes a study that is a dict, with its functions and DataFrames, as the binary reads it."""

import inspect
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from rewardlab import _functions, _tables
from rewardlab._binary import InputError

Source = str | os.PathLike[str] | Mapping[str, Any] | Callable[..., Any]
"""A built-in's name, a file's path, what such a file would hold, or an environment's class."""

# The keys of an environment in Python that may name some code.
_CODE_KEYS = ("python", "value", "group", "actions", "observe")


def argument_and_document(source: Source) -> tuple[str, str]:
    """Returns the argument of a command, and the text for its standard input."""
    if _is_code(source):
        source = {"python": source}
    if isinstance(source, Mapping):
        return "-", json.dumps(_plain(source, []), indent=1)
    return os.fspath(source), ""  # type: ignore[arg-type]


def assignments(changes: Mapping[str, Any] | None) -> list[str]:
    """Returns the values of --set."""
    return [
        f"{key}={json.dumps(_plain(value, key.split('.')))}"
        for key, value in (changes or {}).items()
    ]


def _plain(value: Any, keys: list[str]) -> Any:
    """Returns a value as the types of JSON. The keys lead to it."""
    is_term = keys[-2:-1] in (["reward"], ["metrics"]) and "sweep" not in keys
    if is_term and callable(value):
        return _term(value, {}, keys)
    if is_term and isinstance(value, Mapping) and callable(value.get("function")):
        return _term(value["function"], value, keys)
    is_of_environment = len(keys) == 1 or keys[:1] == ["env"]
    if is_of_environment and _is_code(value) and keys[-1] in _CODE_KEYS:
        return _stored(value, keys, "'FILE.py:NAME'")
    if keys[:1] == ["env"] and _is_code(value) and (len(keys) == 1 or keys[-1].isdigit()):
        return _plain({"python": value}, keys)
    if isinstance(value, Mapping) and "python" in value and _is_rows(value.get("cases")):
        value = {**value, "cases": _records(value["cases"])}
    if _tables.is_frame(value):
        return _cases(value, keys)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, [*keys, str(key)]) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item, [*keys, str(i)]) for i, item in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if callable(value):
        raise InputError(
            f"{'.'.join(keys)}: a function can only be an environment's code, a metric or a "
            "reward term, as in {'reward': {'LABEL': function}}; to compare several, give each "
            "an arm"
        )
    if hasattr(value, "tolist"):  # It is from NumPy or pandas.
        return _plain(value.tolist(), keys)
    raise InputError(f"{'.'.join(keys)}: a study cannot hold a {type(value).__name__}")


def _is_code(value: Any) -> bool:
    """Takes in an environment's object, of which each worker gets copies."""
    return callable(value) or callable(getattr(value, "reset", None))


def _is_rows(value: Any) -> bool:
    return _tables.is_frame(value) or hasattr(value, "column_names")


def _records(rows: Any) -> Any:
    """Takes a DataFrame, or a Dataset of Hugging Face's, and keeps the type of each cell."""
    if not _tables.is_frame(rows):
        return rows.to_list()
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def _stored(code: Any, keys: list[str], otherwise: str) -> str:
    try:
        return _functions.store(code)
    except Exception as error:
        raise InputError(
            f"{'.'.join(keys)}: the function cannot be sent to a worker: {error}. Put it in a "
            f"file that makes such objects itself, and give {otherwise}"
        ) from error


def _cases(frame: Any, keys: list[str]) -> Any:
    """Returns what stands in a DataFrame's place, which is `cases` or its `file`."""
    if keys[-2:] == ["cases", "file"]:
        return _tables.store(frame)
    if keys[-1:] == ["cases"] and "state" in frame.columns:
        return {"file": _tables.store(frame), "state": "state"}
    raise InputError(
        f"{'.'.join(keys)}: a DataFrame can only be an environment's cases. Unless it has a "
        "column named state, write 'cases': {'file': frame, 'state': 'COLUMN'}"
    )


def _term(
    function: Callable[..., Any], given: Mapping[str, Any], keys: list[str]
) -> dict[str, Any]:
    kind = {} if keys[-2] == "metrics" else {"term": "python"}
    name = _stored(function, keys, repr({**kind, "function": "FILE.py:NAME"}))
    term = {**kind, "signature": _signature_of(function)}
    return dict(_plain({**term, **given, "function": name}, keys))


def _signature_of(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    try:
        signature.bind("an episode")
    except TypeError:
        return "trl"
    return "trl" if "completions" in signature.parameters else "episode"
