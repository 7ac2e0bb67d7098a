"""Loads a function, and answers the requests of the Go process that has started this one.

protocol.go describes the messages, and status.go the file that is the first argument.
"""

from __future__ import annotations

import base64
import contextlib
import faulthandler
import gc
import hashlib
import inspect
import json
import mmap
import operator
import os
import random
import signal
import sys
import sysconfig
import threading
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from rewardlab_worker.callers import Caller, EpisodeCaller, Function, Refusal, TRLCaller
from rewardlab_worker.episodes import Columns, Message, WatchedEpisode
from rewardlab_worker.files import INSTALLED, FileWatch

COUNTER_BYTES = 8
HEADER_BYTES = 24


def load(greeting: Message) -> Function:
    """Runs the file as `import` would, from the text that the run's id was made of."""
    path = Path(greeting["path"])
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    module = types.ModuleType(path.stem + "_" * (path.stem in sys.modules))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(  # noqa: S102
        compile(base64.b64decode(greeting["source"]), path, "exec", dont_inherit=True), vars(module)
    )
    try:
        function = operator.attrgetter(greeting["name"])(module)
    except AttributeError:
        own = [name for name, value in vars(module).items() if inspect.isfunction(value)]
        raise Refusal(f"is not in its file, whose functions are: {', '.join(own)}") from None
    if not callable(function):
        raise Refusal(f"is a {type(function).__name__}, and cannot be called")
    return function  # type: ignore[no-any-return]


def set_seed(seed: int) -> None:
    """Seeds the generators that TRL's trainer seeds, once the function's file has been loaded."""
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def digest_of_modules(own_file: str) -> float:
    """Hashes the imported files that belong to neither Python nor an installed package."""
    standard_library = Path(sysconfig.get_path("stdlib"))
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.items()):
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_installed = INSTALLED & set(path.parts)
        is_ours = name.partition(".")[0] in ("rewardlab", "sitecustomize") or path == Path(own_file)
        if is_installed or is_ours or path.is_relative_to(standard_library):
            continue
        if path.suffix == ".py" and path.is_file():
            digest.update(path.read_bytes())
    return int.from_bytes(digest.digest()[:6], "big") / 2**48


def describe(error: BaseException) -> str:
    """Says what the function did, on one line. Any traceback follows, without our own frames."""
    if isinstance(error, Refusal):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<rewardlab worker>"]
    return f"raised {type(error).__name__}\n{''.join(report.format())}"


def take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves our pipes out of the function's reach. What it prints goes to standard error."""
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, answers


def end_with(parent: int) -> None:
    """Ends the worker, and any processes that the function has started, once its parent is gone."""
    while os.getppid() == parent:
        time.sleep(0.2)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)


def reply_to(request: Message, columns: Columns, caller: Caller) -> Message:
    try:
        rewards = caller.score(columns, request.get("watch", False))
    except Exception as error:
        if not request.get("tentative"):
            raise
        return {"declined": describe(error).partition("\n")[0]}
    return {"rewards": rewards, "read": caller.fields_read()}


def serve(requests: BinaryIO, answer: Callable[[Message], None]) -> None:
    status = os.open(sys.argv[1], os.O_RDWR | os.O_APPEND)
    faulthandler.enable(status, all_threads=False)
    header = memoryview(mmap.mmap(status, HEADER_BYTES))
    counter = header[:COUNTER_BYTES].cast("Q")
    WatchedEpisode.marks = header[COUNTER_BYTES:]

    greeting = json.loads(requests.readline())
    sys.addaudithook(FileWatch(status, greeting["path"]))
    caller_of = {"episode": EpisodeCaller, "trl": TRLCaller}[greeting["signature"]]
    caller = caller_of(load(greeting), counter)
    set_seed(greeting["seed"])
    # A batch makes thousands of small lists and dicts, which would set off the collector often.
    gc.set_threshold(50_000)
    answer({"takes_text": caller.takes_text()})

    names: Message = {}
    for line in requests:
        request = json.loads(line)
        names = request.get("names", names)
        counter[0] = 0
        if request.get("wants_modules"):
            answer({"modules": digest_of_modules(greeting["path"])})
        else:
            answer(reply_to(request, Columns(request, names), caller))


def main() -> None:
    requests, answers = take_over_pipes()
    threading.Thread(target=end_with, args=[os.getppid()], daemon=True).start()

    def answer(message: Message) -> None:
        answers.write(json.dumps(message).encode() + b"\n")
        answers.flush()

    try:
        serve(requests, answer)
    except BaseException as error:  # noqa: BLE001 (That takes in sys.exit.)
        with contextlib.suppress(BrokenPipeError):
            answer({"error": describe(error)})
