"""Reads requests from standard input until it ends, and writes an answer to each."""

import json
import os
import sys
import traceback
from typing import TextIO

from rewardlab._model.errors import Failure, Refusal
from rewardlab._model.worker import Worker

PROTOCOL = 2


def main() -> None:
    # Whatever a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        _serve(answers)
    except BrokenPipeError:  # Go has been killed.
        os._exit(1)


def _serve(answers: TextIO) -> None:
    worker = None
    for line in sys.stdin.buffer:
        try:
            if worker is None:
                worker = _greet(line)
                answer = "{}"
            else:
                answer = worker.answer(line)
        except Failure as failure:
            answer = json.dumps({"kind": failure.kind, "error": str(failure)})
        except OSError as error:
            answer = json.dumps({"kind": "failure", "error": str(error)})
        except Exception:  # noqa: BLE001
            answer = json.dumps({"kind": "failure", "error": traceback.format_exc()})
        answers.write(answer + "\n")


def _greet(line: bytes) -> Worker:
    greeting = json.loads(line)
    if greeting["protocol"] != PROTOCOL:
        raise Refusal(
            f"the binary and the rewardlab package of {sys.executable} are of different versions; "
            "install both from one clone"
        )
    return Worker(greeting["device"], greeting["threads"])
