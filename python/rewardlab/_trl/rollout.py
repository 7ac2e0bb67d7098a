"""Plays a batch of episodes with a GRPOTrainer's model, all of them a turn at a time."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch

from rewardlab._model.errors import Refusal
from rewardlab._trl.cases import seed_of
from rewardlab._trl.chat import Chat, Transcript
from rewardlab._trl.client import Client, Episode

# A step may wait for a judge or a voice, so several are sent at once.
REQUESTS_AT_ONCE = 32


class Played(NamedTuple):
    episode: Episode
    transcript: Transcript


def rollout(client: Client, prompts: Sequence[Any], trainer: Any) -> dict[str, Any]:
    """This is a `rollout_func`, once it has its client. TRL repeats a prompt for its group."""
    update = trainer.state.global_step // trainer.num_iterations
    resets = [{"seed": seed_of(prompt), "update": update} for prompt in prompts]
    played = play(trainer, client, resets)
    transcripts = [one.transcript for one in played]
    return {
        "prompt_ids": [transcript.prompt for transcript in transcripts],
        "completion_ids": [transcript.completion for transcript in transcripts],
        "env_mask": [transcript.mask for transcript in transcripts],
        "logprobs": [t.log_probs for t in transcripts] if trainer.use_vllm else None,
        "result": [one.episode.seen["result"] for one in played],
    }


def play(trainer: Any, client: Client, resets: Sequence[Mapping[str, Any]]) -> list[Played]:
    """Plays an episode for each reset. Every process of the trainer must call it at once."""
    chat = Chat(trainer.processing_class, trainer.eos_token_ids, trainer.chat_template_kwargs)
    room = _longest_transcript(trainer) - trainer.max_completion_length
    episodes = [Episode(client, **reset) for reset in resets]
    played = [Played(e, Transcript(chat.opening(e.instructions, e.text))) for e in episodes]
    if any(len(one.transcript.prompt) > room for one in played):
        raise Refusal(
            f"the model reads {_longest_transcript(trainer)} tokens, which is too few for the "
            "instructions and one reply; lower TRL's max_completion_length"
        )
    live = played
    while _is_so_in_any_process(trainer, bool(live)):
        replies = _generate(trainer, chat, [one.transcript for one in live])
        _take_turn(chat, live, replies, room)
        live = [one for one in live if not one.episode.is_done]
    return played


def _generate(trainer: Any, chat: Chat, transcripts: Sequence[Transcript]) -> list[list[int]]:
    """Adds a reply to each transcript, and returns the replies."""
    # A sharded model, or vLLM's server, needs every process, even one whose episodes are over.
    prompts = [t.whole() for t in transcripts] or [chat.opening("Be brief.", "Say yes.")]
    # This is how TRL generates for its own tools: with vLLM if that is on, and else Transformers.
    replies, log_probs, _ = trainer._generate_single_turn(prompts, None, {}, num_generations=1)
    for i, transcript in enumerate(transcripts):
        transcript.add_reply(replies[i], log_probs and log_probs[i])
    return [list(reply) for reply in replies[: len(transcripts)]]


def _take_turn(chat: Chat, live: Sequence[Played], replies: list[list[int]], room: float) -> None:
    def send(one: Played, reply: list[int], text: str) -> None:
        if chat.is_finished(reply):
            one.episode.step(message=text)
        else:
            one.episode.give_up(text)  # Any move in it may be a draft.

    texts = [chat.read(reply) for reply in replies]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        list(pool.map(send, live, replies, texts))

    for (episode, transcript), reply in zip(live, replies, strict=True):
        if episode.is_done:
            continue
        answer = chat.between(reply, episode.text)
        if len(transcript.whole()) + len(answer) <= room:
            transcript.add_answer(answer)
        else:
            episode.give_up()


def _longest_transcript(trainer: Any) -> float:
    config = trainer.model.config.get_text_config()
    of_vllm = trainer.args.vllm_max_model_length if trainer.use_vllm else None
    return of_vllm or getattr(config, "max_position_embeddings", None) or math.inf


def _is_so_in_any_process(trainer: Any, holds: bool) -> bool:
    flag = torch.tensor([int(holds)], device=trainer.accelerator.device)
    return bool(trainer.accelerator.gather(flag).any())
