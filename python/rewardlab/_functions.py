"""Turns a function in memory into a file that a study can name.

The file holds only the function's digest, and so changes exactly when the function does. The
function itself is in a pickle beside it. Both stay out of the results folder, since what a
function refers to may be private. They are kept with the user's data, and not in a cache, since a
stored study names them.
"""

import contextlib
import io
import linecache
import os
import pickle
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rewardlab._digest import digest
from rewardlab._pickling import ByValuePickler

_FILE = '''"""Written by rewardlab, for the function whose digest is {digest}."""

from rewardlab._functions import load

{name} = load(__file__, {version!r})
'''
# Bytecode is good for one version of Python.
_VERSION = sys.implementation.cache_tag
# Beyond this size, the oldest copies go that no study names.
_LIMIT_BYTES = 1 << 30
_RECENT_SECONDS = 600


def _shelf() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data.absolute() / "rewardlab" / "functions"


def store(function: Callable[..., Any]) -> str:
    """Returns FILE.py:NAME for a function, as it and all that it refers to are now."""
    payload = io.BytesIO()
    pickler = ByValuePickler(payload)
    pickler.dump(function)
    sources = {file: linecache.getlines(file) for file in pickler.files}
    search_path = [os.path.abspath(entry) for entry in sys.path]

    own_digest = digest([_VERSION, function])
    name = _name_of(function)
    file = _shelf() / own_digest / "function.py"
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _replace(file.with_suffix(".pickle"), pickle.dumps((search_path, sources, payload.getvalue())))
    _replace(file, _FILE.format(digest=own_digest, name=name, version=_VERSION).encode())
    return f"{file}:{name}"


def keep_for(text: str, place: str | os.PathLike[str]) -> None:
    """Notes that a study in some place will name the copies that a text names, and makes room.

    The place is a study's file, a results folder, or a folder of those.
    """
    copies = list(_shelf().glob("*"))
    named = [copy for copy in copies if copy.name in text]
    if not named:
        return
    for copy in named:
        if os.path.abspath(place) not in _places_of(copy):
            with open(copy / "places", "a", encoding="utf-8") as places:
                print(os.path.abspath(place), file=places)
    with contextlib.suppress(FileNotFoundError):  # Another process is making room.
        _make_room(copies)


def _places_of(copy: Path) -> list[str]:
    places = copy / "places"
    return places.read_text(encoding="utf-8").splitlines() if places.exists() else []


def _is_named(copy: Path) -> bool:
    for place in map(Path, _places_of(copy)):
        for study in place, *place.glob("study*.yaml"), *place.glob("*/study*.yaml"):
            if study.is_file() and copy.name.encode() in study.read_bytes():
                return True
    return False


def _make_room(copies: list[Path]) -> None:
    sizes = {copy: sum(file.stat().st_size for file in copy.glob("*")) for copy in copies}
    excess = sum(sizes.values()) - _LIMIT_BYTES
    for stored, copy in sorted((copy.stat().st_mtime, copy) for copy in copies):
        may_be_in_use = time.time() - stored < _RECENT_SECONDS
        if excess > 0 and not may_be_in_use and not _is_named(copy):
            shutil.rmtree(copy)
            excess -= sizes[copy]


def load(file: str, version: str) -> Any:
    if version != _VERSION:
        raise RuntimeError(f"the function is from {version}, and this Python is {_VERSION}")
    with open(Path(file).with_suffix(".pickle"), "rb") as copy:
        search_path, sources, payload = pickle.load(copy)
    sys.path[:] = dict.fromkeys(search_path + sys.path)
    for name, lines in sources.items():  # So a traceback can quote a notebook's cell.
        linecache.cache[name] = (0, None, lines, name)
    return pickle.loads(payload)


def _name_of(function: Any) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return "anonymous" if name == "<lambda>" else re.sub(r"\W|^(?=\d)", "_", name)


def _replace(file: Path, content: bytes) -> None:
    """Writes a file whole, since another process may be reading it."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as scratch:
        scratch.write(content)
    os.replace(scratch.name, file)
