"""Tells the job's server how a trainer gets on."""

import math
from typing import Any

import transformers

from rewardlab._model.errors import Diverged
from rewardlab._trl.client import Client


class Reporter(transformers.TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Every process has one, and only the first speaks."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        logs = given["logs"]
        if "loss" not in logs:  # That is the summary, at the end.
            return
        metrics = {name: logs.get(name) or 0.0 for name in ("kl", "entropy", "grad_norm")}
        if not all(map(math.isfinite, metrics.values())):
            raise Diverged("the gradient is no longer finite")
        if state.is_world_process_zero:
            self._client.post("logged", **metrics)
        self.after_log(state.global_step)

    def after_log(self, step: int) -> None:
        """Whatever a subclass does here comes before the step's checkpoint."""

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        args.distributed_state.wait_for_everyone()  # Each process writes its own random state.
        if state.is_world_process_zero:
            self._client.post("saved", step=state.global_step)
