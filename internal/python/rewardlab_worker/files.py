"""Notes each file that the function opens or imports. sources.go reads the notes."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import shlex
import stat
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

INSTALLED = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
SYSTEM = ["/proc", "/sys", "/dev", "/etc", "/usr/share"]


class FileWatch:
    """An audit hook. It appends to a file, so that the notes of forked processes arrive too."""

    def __init__(self, descriptor: int, own_file: str) -> None:
        self.descriptor = descriptor
        self.noted: set[tuple[str, str]] = set()
        self.first_program: int | None = None  # when the function first ran another program
        package = importlib.util.find_spec("rewardlab")
        ours = package.submodule_search_locations if package and package.origin else None
        self.ignored = [Path(path) for path in (own_file, *SYSTEM, *(ours or []))]
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self.opened,
            "import": self.imported,
            "sqlite3.connect": self.connected,
            "subprocess.Popen": lambda _, arguments, *__: self.ran(arguments),
            "os.system": self.ran,
            "os.rename": lambda _, target, *__: self.note("written", target),
        }

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in self.handlers:
            return
        # This is how the copy of a function in memory loads. Its file has the copy's digest.
        if event == "open" and sys._getframe(1).f_globals.get("__name__") == "rewardlab._functions":
            return
        # An argument that is no path is the function's to report.
        with contextlib.suppress(OSError, TypeError, ValueError):
            self.handlers[event](*arguments)

    def opened(self, path: Any, _mode: Any, flags: int) -> None:
        name = os.fsdecode(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.note("written", name)
        elif "__pycache__" in name:
            self.note("read", importlib.util.source_from_cache(name))
        else:
            self.note("read", name)

    def imported(self, _module: str, library: str | None, *_: Any) -> None:
        if library:
            self.note("read", library)

    def connected(self, database: Any) -> None:
        self.note("used", os.fsdecode(database).removeprefix("file:").partition("?")[0])

    def ran(self, command: Any) -> None:
        self.first_program = self.first_program or time.time_ns()
        given = [command] if isinstance(command, (str, bytes, os.PathLike)) else list(command)
        words: list[str] = list(map(os.fsdecode, given))
        if len(words) == 1 or words[-2:-1] == ["-c"]:  # It is a line for a shell.
            with contextlib.suppress(ValueError):
                words = shlex.split(words[-1])
        for word in words[1:] if os.path.isabs(words[0]) else words:
            if os.path.isfile(word):
                self.note("read" if word.endswith((".py", ".sh")) else "used", word)

    def note(self, use: str, opened: Any) -> None:
        name = os.fsdecode(opened)
        if (use, name) in self.noted:
            return
        self.noted.add((use, name))
        path = Path(os.path.abspath(name))
        if any(map(path.is_relative_to, self.ignored)):
            return
        package = package_of(path)
        if package and path.suffix in (".py", ".so", ".pyd"):
            self.write(use="installed", path=str(package))
        elif package and package.suffix.endswith("-info"):
            return
        elif package or not path.is_relative_to(STANDARD_LIBRARY):
            self.note_file(use, path, relative=not os.path.isabs(name))

    def note_file(self, use: str, path: Path, relative: bool) -> None:
        try:
            found = path.stat()
        except FileNotFoundError:
            self.write(use=use, path=str(path), relative=relative)
            return
        if self.first_program and found.st_mtime_ns >= self.first_program - 10**7:
            use = "written"  # It is that program's output. A file's clock may lag by a tick.
        if stat.S_ISREG(found.st_mode):
            self.write(use=use, path=str(path), relative=relative, modified=found.st_mtime_ns)

    def write(self, **note: object) -> None:
        os.write(self.descriptor, json.dumps(note).encode() + b"\n")


def package_of(path: Path) -> Path | None:
    """Returns the folder, or the one file, of the installed package that a path is in."""
    return next((p for p in (path, *path.parents) if p.parent.name in INSTALLED), None)
