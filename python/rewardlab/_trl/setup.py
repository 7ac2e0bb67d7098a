"""Turns a job into a trainer's arguments and model, as suits this machine."""

import dataclasses
import os
import shutil
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

from rewardlab._model import loading
from rewardlab._model.errors import Refusal

# By default, per_device_train_batch_size is the most up to this that divides a process's share.
MOST_IN_A_PASS = 8


@dataclasses.dataclass
class Job:
    """The fields are described in internal/devices/trl/job.go."""

    kind: str
    source: dict[str, Any]
    options: dict[str, Any]
    batch: int
    device: str
    threads: int
    launch: list[str] | None
    folder: str
    start: str
    resume_step: int
    updates: int
    rewards: list[str] | None
    eval_every: int
    eval_episodes: int
    instructions: str = ""
    conversations: list[list[str]] = dataclasses.field(default_factory=list)

    @property
    def model(self) -> loading.Source:
        return loading.Source(**self.source)

    @property
    def checkpoint(self) -> str | None:
        return f"{self.folder}/checkpoint-{self.resume_step}" if self.resume_step else None


def count_processes() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def arguments(config: Any, job: Job, options: dict[str, Any]) -> Any:
    """Returns a GRPOConfig or an SFTConfig, whose batch is the job's however many processes run."""
    device = loading.choose_device(job.device.partition(":")[0])
    defaults = {
        "bf16": loading.choose_dtype(job.model.dtype, device) == torch.bfloat16,
        "gradient_checkpointing": True,
        "save_total_limit": 2,
        "disable_tqdm": True,
        "report_to": "none",
    }
    if device.type == "cpu":
        defaults["pad_to_multiple_of"] = None  # Even shapes help only a GPU.
    fixed = {
        "output_dir": job.folder,
        "use_cpu": device.type == "cpu",
        **_split_batch(job.batch, options.get("per_device_train_batch_size")),
    }
    try:
        return config(**(defaults | options | fixed))
    except (TypeError, ValueError) as error:
        raise Refusal(f"policy.trl: {error}") from error


def _split_batch(batch: int, in_a_pass: int | None) -> dict[str, int]:
    share, left_over = divmod(batch, count_processes())
    in_a_pass = in_a_pass or max(n for n in range(1, MOST_IN_A_PASS + 1) if share % n == 0)
    if left_over or share % in_a_pass:
        raise Refusal(
            f"a batch of {batch} episodes cannot be split among {count_processes()} processes, "
            f"{in_a_pass} at a time; change train.cases, policy.launch or "
            "policy.trl.per_device_train_batch_size"
        )
    return {
        "per_device_train_batch_size": in_a_pass,
        "gradient_accumulation_steps": share // in_a_pass,
    }


def load_model(job: Job, args: Any) -> Any:
    """Returns the model with the job's start, or with a new adapter drawn from its seed."""
    torch.set_num_threads(max(job.threads // count_processes(), 1))
    transformers.set_seed(args.seed)
    model = loading.load_model(job.model, torch.device("cpu") if args.use_cpu else args.device)
    if job.start:
        load_adapter(model, job.start)
    return model.train()


def load_adapter(model: Any, folder: str) -> None:
    peft.set_peft_model_state_dict(model, peft.load_peft_weights(folder, "cpu"))


def save_adapter(job: Job, trainer: Any) -> None:
    """Only the trainer can gather a sharded model. Of what it saves, this keeps PEFT's part."""
    everything = Path(job.folder, "final")
    trainer.save_model(str(everything))
    if trainer.is_world_process_zero():
        adapter = Path(job.folder, "adapter")
        adapter.mkdir(exist_ok=True)
        for path in everything.glob("adapter_*"):
            shutil.copy(path, adapter)
