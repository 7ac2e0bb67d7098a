"""A warm start: supervised fine-tuning on a teacher's conversations."""

from typing import Any

import trl
from datasets import Dataset

from rewardlab._model import loading
from rewardlab._trl import setup
from rewardlab._trl.chat import Chat, Transcript
from rewardlab._trl.client import Client
from rewardlab._trl.reporting import Reporter


def teach(job: setup.Job, client: Client) -> Any:
    options = dict(job.options)
    template_options = options.pop("chat_template_kwargs", {})
    options |= {
        "completion_only_loss": True,
        "max_length": None,
        "train_sampling_strategy": "sequential",  # The batches have been drawn already.
    }
    args = setup.arguments(trl.SFTConfig, job, options)
    tokenizer = loading.load_tokenizer(job.model)
    model = setup.load_model(job, args)

    stops = model.generation_config.eos_token_id or []
    chat = Chat(tokenizer, [stops] if isinstance(stops, int) else stops, template_options)
    rows = [example(chat, job.instructions, turns) for turns in job.conversations]
    trainer = trl.SFTTrainer(
        model=model,
        args=args,
        processing_class=tokenizer,
        train_dataset=Dataset.from_list(rows),
        callbacks=[Reporter(client)],
    )
    trainer.train(resume_from_checkpoint=job.checkpoint)
    return trainer


def example(chat: Chat, instructions: str, conversation: list[str]) -> dict[str, list[int]]:
    """Has the tokens that a rollout would, and a loss on the replies alone."""
    prompts = conversation[0::2]
    replies = conversation[1::2]
    transcript = Transcript(chat.opening(instructions, prompts[0]))
    transcript.add_reply(chat.write(replies[0]))
    for prompt, reply in zip(prompts[1:], replies[1:], strict=True):
        transcript.add_answer(chat.between(transcript.completion, prompt))
        transcript.add_reply(chat.write(reply))
    return {
        "input_ids": transcript.whole(),
        "completion_mask": [0] * len(transcript.prompt) + transcript.mask,
    }
