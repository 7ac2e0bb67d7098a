"""Lets a run that was stopped go on to the same rows.

The Go trainer does the same thing whenever it gets the same answers. So a checkpoint need hold
nothing of the trainer's: only the answers so far, and the adapters as they then were. To resume,
Go starts the run again, and is given the stored answers until it has caught up.
"""

import hashlib
import os
import time
from pathlib import Path
from typing import Any

import torch

from rewardlab._model.errors import StaleCheckpoint
from rewardlab._model.model import Adapter

# Saving may take one part in so many of a run's time.
WORK_PER_SAVE = 100


class Checkpoint:
    def __init__(self, path: Path | None, adapters: list[Adapter]) -> None:
        """Takes up any checkpoint at the path, whose adapters replace those in the list."""
        self._path = path
        self._adapters = adapters
        self._journal: list[tuple[str, str]] = []  # each request's digest, and its answer
        self._position = 0
        self._due = 0.0
        if path and path.exists():
            self._restore(path)

    def replay(self, request: bytes) -> str | None:
        """Returns the stored answer to the run's next request, or None once there are no more."""
        if self._position == len(self._journal):
            return None
        digest, answer = self._journal[self._position]
        if digest != _digest(request):
            raise StaleCheckpoint("the run has not repeated what it did before its checkpoint")
        self._position += 1
        return answer

    def add(self, request: bytes, answer: str) -> None:
        self._journal.append((_digest(request), answer))
        self._position += 1

    def save_if_due(self) -> None:
        """Call it after an optimiser step, when the adapters are all that the model remembers."""
        began = time.monotonic()
        if self._path is None or began < self._due:
            return
        state = {
            "journal": self._journal,
            "adapters": [(a.weights, a.optimiser.state_dict()) for a in self._adapters],
        }
        unfinished = self._path.with_suffix(f".{os.getpid()}")
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self._path)
        self._due = began + WORK_PER_SAVE * (time.monotonic() - began)

    def _restore(self, path: Path) -> None:
        device = self._adapters[0].weights.device
        try:
            state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # What a damaged file raises depends on where the damage is.
            raise StaleCheckpoint("its checkpoint is damaged") from error
        self._journal = state["journal"]
        self._adapters.clear()
        for weights, moments in state["adapters"]:
            adapter = Adapter(weights.to(device))
            adapter.optimiser.load_state_dict(moments)
            self._adapters.append(adapter)


def _digest(request: bytes) -> str:
    return hashlib.sha256(request).hexdigest()[:16]
