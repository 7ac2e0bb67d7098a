"""A run: GRPO on the server's episodes, with evaluations on its held-out cases."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import trl

from rewardlab._model import loading
from rewardlab._trl import rollout, setup
from rewardlab._trl.cases import cases
from rewardlab._trl.client import Client
from rewardlab._trl.reporting import Reporter
from rewardlab.trl import reward


def train(job: setup.Job, client: Client) -> Any:
    args = setup.arguments(trl.GRPOConfig, job, job.options)
    tokenizer = loading.load_tokenizer(job.model)
    tokenizer.padding_side = "left"
    trainer = trl.GRPOTrainer(
        model=setup.load_model(job, args),
        args=args,
        processing_class=tokenizer,
        train_dataset=cases(max(job.updates, 1) * job.batch // args.num_generations),
        rollout_func=functools.partial(rollout.rollout, client),
        reward_funcs=[_term(label) for label in job.rewards or []] or reward,
    )
    evaluator = Evaluator(job, client, trainer)
    trainer.add_callback(evaluator)
    if not job.checkpoint:
        evaluator.evaluate(update=0)
    elif not (trainer.is_deepspeed_enabled or trainer.is_fsdp_enabled):
        # Before 5.23, Transformers restores only the reference's adapter.
        setup.load_adapter(trainer.model, job.checkpoint)
    if job.resume_step < args.max_steps:
        trainer.train(resume_from_checkpoint=job.checkpoint)
    elif job.checkpoint:
        trainer._load_from_checkpoint(job.checkpoint)  # It was stopped after its last update.
    return trainer


def _term(label: str) -> Callable[..., list[float | None]]:
    def pay(result: list[dict[str, Any]], **_: Any) -> list[float | None]:
        return [one["terms"][label] for one in result]

    pay.__name__ = label
    return pay


class Evaluator(Reporter):
    def __init__(self, job: setup.Job, client: Client, trainer: Any) -> None:
        super().__init__(client)
        self._job = job
        self._trainer = trainer

    def after_log(self, step: int) -> None:
        update = step // self._trainer.num_iterations
        if update % self._job.eval_every == 0 or update == self._job.updates:
            self.evaluate(update)

    def evaluate(self, update: int) -> None:
        """Plays in batches of an update's size, each shared among the processes."""
        accelerator = self._trainer.accelerator
        episodes = range(self._job.eval_episodes)
        with _as_evaluated(self._trainer):
            for first in episodes[:: self._job.batch]:
                batch = episodes[first : first + self._job.batch]
                own = batch[accelerator.process_index :: accelerator.num_processes]
                resets = [{"seed": n, "update": update, "evaluation": True} for n in own]
                rollout.play(self._trainer, self._client, resets)


@contextlib.contextmanager
def _as_evaluated(trainer: Any) -> Iterator[None]:
    """Samples at temperature 1, with random numbers that training then does not miss."""
    device = trainer.accelerator.device
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        _set_temperature(trainer, 1.0)
        yield
        _set_temperature(trainer, trainer.temperature)


def _set_temperature(trainer: Any, temperature: float) -> None:
    if trainer.use_vllm:
        trainer.vllm_generation.temperature = temperature
    else:
        trainer.generation_config.temperature = temperature
        trainer.generation_kwargs["temperature"] = temperature
