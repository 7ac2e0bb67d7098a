"""Hands a DataFrame of cases to the binary, as a file that lasts as long as this process."""

import functools
import hashlib
import tempfile
from pathlib import Path
from typing import Any

from rewardlab._binary import InputError


def is_frame(value: Any) -> bool:
    """Tells one without importing pandas, which is slow."""
    return hasattr(value, "columns") and hasattr(value, "to_parquet")


def store(frame: Any) -> str:
    """Returns the path of a Parquet file. It has every cell as text, whatever its type."""
    try:
        data = frame.astype("string").rename(columns=str).to_parquet(index=False)
    except ValueError as error:
        raise InputError(f"cases: the DataFrame cannot be read: {error}") from error
    path = Path(_folder().name, f"DataFrame-{hashlib.sha256(data).hexdigest()[:16]}.parquet")
    path.write_bytes(data)
    return str(path)


@functools.cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="rewardlab-")
