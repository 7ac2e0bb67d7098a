"""Writes any observation or action as JSON."""

from __future__ import annotations

import binascii
import dataclasses
import enum
import json
import math
from collections.abc import Callable, Collection, Mapping
from collections.abc import Set as AbstractSet
from typing import Any


def simpler(value: Any) -> Any:
    """Takes one step from an object towards the types of JSON."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, AbstractSet):
        return sorted(value, key=repr)
    if isinstance(value, Collection):
        return list(value)
    public = {
        name: field for name, field in getattr(value, "__dict__", {}).items() if name[0] != "_"
    }
    return public or str(value)


def plain(value: Any, simplify: Callable[[Any], Any] = simpler) -> Any:
    """Goes all the way, also where JSON has no such key or number."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item, simplify) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item, simplify) for item in value]
    return plain(simplify(value), simplify)


def as_json(value: Any) -> str:
    return json.dumps(plain(value), separators=(",", ":"), ensure_ascii=False)


PACKED = {"<f4": "$float32", "<f8": "$float64"}


def packed(value: Any) -> Any:
    """Gives a flat array of floats as its bytes. internal/live/packed.go reads those."""
    name = getattr(value, "ndim", 0) == 1 and PACKED.get(getattr(value.dtype, "str", ""))
    if name and hasattr(value, "tobytes"):
        return {name: binascii.b2a_base64(value.tobytes(), newline=False).decode()}
    return simpler(value)


ENCODER = json.JSONEncoder(
    default=packed, allow_nan=False, separators=(",", ":"), check_circular=False
)


def as_packed_json(value: Any) -> str:
    try:
        return ENCODER.encode(value)
    except (TypeError, ValueError):
        return ENCODER.encode(plain(value, packed))
