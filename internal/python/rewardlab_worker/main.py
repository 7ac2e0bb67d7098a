"""Answers the requests of the Go process that has started this one.

status.go describes the file that is the first argument.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import json
import mmap
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import BinaryIO

from rewardlab_worker.callers import describe
from rewardlab_worker.episodes import Batch
from rewardlab_worker.files import FileWatch
from rewardlab_worker.forks import CAN_FORK, end_run, is_child
from rewardlab_worker.playing import Player
from rewardlab_worker.rewarding import Rewarder

COUNTER_BYTES = 8
HEADER_BYTES = 24


def take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves our pipes out of the user's reach. What is printed goes to standard error."""
    requests = os.fdopen(os.dup(0), "rb", buffering=1 << 16)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, answers


def end_with(parent: int) -> None:
    """Ends the worker, and any processes that it has started, once its parent is gone."""
    while os.getppid() == parent:
        time.sleep(0.2)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)


def serve(requests: BinaryIO, answer: Callable[[str | bytes], None]) -> bool:
    """Reports whether it was told that its run is over, which is a request of `null`."""
    status = os.open(sys.argv[1], os.O_RDWR | os.O_APPEND)
    header = memoryview(mmap.mmap(status, HEADER_BYTES))
    counter = header[:COUNTER_BYTES].cast("Q")
    Batch.marks = header[COUNTER_BYTES:]
    while True:
        answer("{}")
        greeting = json.loads(requests.readline())
        if greeting.get("plays") or not CAN_FORK or is_child():
            break

    faulthandler.enable(status, all_threads=False)
    sys.addaudithook(FileWatch(status, greeting.get("path", "")))
    server = Player(greeting, counter) if greeting.get("plays") else Rewarder(greeting, counter)
    # A batch makes thousands of small lists and dicts, which would set off the collector often.
    gc.set_threshold(50_000)
    answer(json.dumps(server.introduction))
    for line in requests:
        counter[0] = 0
        if (request := json.loads(line)) is None:
            return True
        request["attached"] = [requests.read(length) for length in request.get("lengths", [])]
        answer(server.answer(request))
    return False


def main() -> None:
    requests, answers = take_over_pipes()
    threading.Thread(target=end_with, args=[os.getppid()], daemon=True).start()

    def answer(message: str | bytes) -> None:
        """Takes a line of JSON, or one that has been encoded, with what is attached to it."""
        answers.write(message.encode() + b"\n" if isinstance(message, str) else message)
        answers.flush()

    try:
        is_over = serve(requests, answer)
    except BaseException as error:  # noqa: BLE001 (That takes in sys.exit.)
        with contextlib.suppress(BrokenPipeError):
            answer(json.dumps({"error": describe(error)}))
    else:
        if is_over:
            end_run()
