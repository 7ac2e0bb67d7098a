"""Runs the binary: its flags, its progress, an interrupt, and its errors."""

import codecs
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from rewardlab._answers import Audits, worded


class Error(Exception):
    """A command has failed. The text is its message."""


class InputError(Error, ValueError):
    """A study, an option or a folder was refused, before any training."""


class RunError(Error, RuntimeError):
    """A run, a reward function, the disk or the GPU has failed. Finished runs are kept."""


class CheckError(Error, AssertionError):
    """An audit did not pass its check. `audits` has the verdicts, and `status` is the command's."""

    def __init__(self, message: str, status: int, audits: Audits) -> None:
        super().__init__(message)
        self.status = status
        self.audits = audits


class Reply(NamedTuple):
    data: Any
    text: str
    folder: str
    output: bytes


BAD_INPUT = 2
CHECK_FAILED = (3, 4)
INTERRUPTED = 130


def path() -> str:
    own = Path(__file__).parent / "bin" / ("rewardlab.exe" if os.name == "nt" else "rewardlab")
    return os.environ.get("REWARDLAB_BINARY") or str(own)


def environment() -> dict[str, str]:
    return {**os.environ, "REWARDLAB_PYTHON": os.environ.get("REWARDLAB_PYTHON") or sys.executable}


def call(
    command: str, arguments: Sequence[str], flags: Mapping[str, object], document: str = ""
) -> Reply:
    """Runs a command to its end. An argument "-" stands for the document."""
    with tempfile.TemporaryDirectory() as folder:
        reply_file, input_file, output_file = (
            Path(folder, name) for name in ("reply", "in", "out")
        )
        input_file.write_text(document, encoding="utf-8")
        flags = {"reply": reply_file, "progress_bar": _can_redraw(), **flags}
        with input_file.open("rb") as source, output_file.open("wb") as output:
            status = _run(command_line(command, arguments, flags), source, output)
        reply = json.loads(reply_file.read_bytes()) if reply_file.exists() else {}
        if status == INTERRUPTED:
            raise KeyboardInterrupt(reply.get("error", "interrupted"))
        if not reply:
            raise RunError(f"rewardlab {command} ended with status {status}, and gave no reply")
        if status in CHECK_FAILED:
            raise CheckError(reply["error"], status, worded(Audits(reply["data"]), reply["text"]))
        if status != 0:
            raise error_of(status, reply["error"])
        return Reply(reply["data"], reply["text"], reply["folder"], output_file.read_bytes())


def command_line(command: str, arguments: Sequence[str], flags: Mapping[str, object]) -> list[str]:
    return [path(), command, *_words(flags), "--", *arguments]


def error_of(status: int, message: str) -> Error:
    return InputError(message) if status == BAD_INPUT else RunError(message)


def _words(flags: Mapping[str, object]) -> list[str]:
    """Writes flags as on a command line. A list repeats its flag, and None or False drops it."""
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(f"--{name.replace('_', '-')}={value}")
    return words


def _can_redraw() -> bool:
    return "ipykernel" in sys.modules or sys.stderr.isatty()


def _run(command: list[str], source: IO[bytes], output: IO[bytes]) -> int:
    """Returns the exit status. The first interrupt is passed on, and the second kills."""
    try:
        # In a group of its own, the binary does not also get a terminal's Ctrl-C, which it would
        # take for a second one.
        process = subprocess.Popen(
            command,
            stdin=source,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise RunError(f"cannot start rewardlab's binary: {error}") from error
    with process:
        try:
            return _relay_until_done(process)
        except KeyboardInterrupt:
            process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGINT))
            _relay_until_done(process)
            return INTERRUPTED
        finally:
            process.kill()


def _relay_until_done(process: subprocess.Popen[bytes]) -> int:
    """Copies standard error to sys.stderr, which is the only one that a notebook shows."""
    assert process.stderr
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    while chunk := os.read(process.stderr.fileno(), 1 << 16):
        sys.stderr.write(decoder.decode(chunk))
        sys.stderr.flush()
    return process.wait()
