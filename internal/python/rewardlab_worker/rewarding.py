"""Calls a reward function on the episodes of an environment in Go. protocol.go has the messages."""

from __future__ import annotations

import hashlib
import json
import sys
from pathlib import Path

from rewardlab_worker.callers import Caller, EpisodeCaller, TRLCaller, describe
from rewardlab_worker.columns import Columns, Message
from rewardlab_worker.episodes import FIELDS, TEXT_FIELDS
from rewardlab_worker.files import INSTALLED, STANDARD_LIBRARY
from rewardlab_worker.generators import seed_all
from rewardlab_worker.loading import load_function


class Rewarder:
    def __init__(self, greeting: Message, counter: memoryview) -> None:
        caller_of = {"episode": EpisodeCaller, "trl": TRLCaller}[greeting["signature"]]
        self.caller = caller_of(load_function(greeting), counter)
        self.path = greeting["path"]
        self.names: Message = {}
        self.introduction = {"takes_text": self.caller.takes_text()}
        seed_all(greeting["seed"])

    def answer(self, request: Message) -> str | bytes:
        self.names = request.get("names", self.names)
        if request.get("wants_modules"):
            return json.dumps({"modules": digest_of_modules(self.path)})
        columns = Columns(request, self.names)
        if request.get("wants_rows"):
            names = FIELDS + TEXT_FIELDS * bool(columns.texts)
            rows = zip(*(columns[name] for name in names), strict=True)
            return json.dumps({"rows": [dict(zip(names, row, strict=True)) for row in rows]})
        return reply_to(request, columns, self.caller)


def reply_to(request: Message, columns: Columns, caller: Caller) -> str | bytes:
    try:
        rewards = caller.score(columns)
    except Exception as error:
        if not request.get("tentative"):
            raise
        return json.dumps({"declined": describe(error).partition("\n")[0]})
    read = caller.fields_read() if request.get("wants_read") else []
    return json.dumps({"rewards": len(rewards), "read": read}).encode() + b"\n" + rewards.tobytes()


def digest_of_modules(own_file: str) -> float:
    """Hashes the imported files that belong to neither Python nor an installed package."""
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.items()):
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_installed = INSTALLED & set(path.parts)
        is_ours = name.partition(".")[0] in ("rewardlab", "sitecustomize") or path == Path(own_file)
        if is_installed or is_ours or path.is_relative_to(STANDARD_LIBRARY):
            continue
        if path.suffix == ".py" and path.is_file():
            digest.update(path.read_bytes())
    return int.from_bytes(digest.digest()[:6], "big") / 2**48
