"""Does each kind of job: a check, a warm start, or a run."""

import dataclasses
import difflib
import importlib.util
from typing import Any

import trl

from rewardlab._model import findings, loading
from rewardlab._model.errors import OutOfMemory, Refusal
from rewardlab._trl import setup
from rewardlab._trl.chat import Chat
from rewardlab._trl.client import Client
from rewardlab._trl.setup import Job
from rewardlab._trl.teaching import teach
from rewardlab._trl.training import train


def do(job: Job, client: Client) -> None:
    if job.kind == "check":
        client.post("done", hardware=job.device, **_check(job))
        return
    try:
        trainer = {"teach": teach, "train": train}[job.kind](job, client)
    except (MemoryError, RuntimeError) as error:
        if loading.is_out_of_memory(error):
            raise OutOfMemory from error
        raise
    setup.save_adapter(job, trainer)
    if trainer.is_world_process_zero():
        processes = setup.count_processes()
        through = "TRL" if processes == 1 else f"TRL in {processes} processes"
        client.post("done", hardware=f"{loading.describe(trainer.model)}, {through}")
    trainer.accelerator.end_training()


def _check(job: Job) -> dict[str, Any]:
    known = [field.name for field in dataclasses.fields(trl.GRPOConfig)]
    for option in sorted(job.options.keys() - known):
        guesses = difflib.get_close_matches(option, known, n=1)
        raise Refusal(
            f"policy.trl: GRPOConfig of TRL {trl.__version__} has no {option!r}"
            + "".join(f"; did you mean {guess!r}?" for guess in guesses)
        )
    if job.options.get("use_vllm") and not importlib.util.find_spec("vllm"):
        raise Refusal('policy.trl.use_vllm needs vLLM; run `pip install "trl[vllm]"`')
    loading.choose_device(job.device.partition(":")[0])
    if not job.launch:  # What a launcher's processes accept cannot be tried in one.
        setup.arguments(trl.GRPOConfig, job, job.options)
    tokenizer = loading.load_tokenizer(job.model)
    options = job.options.get("chat_template_kwargs") or {}
    Chat(tokenizer, stops=(), options=options)
    return {
        "commit": findings.commit_of(job.model),
        "corrections": findings.corrections_of_template(tokenizer, options),
    }
