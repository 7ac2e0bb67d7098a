"""Trains a stored start on refill with TRL's GRPOTrainer, and prints the time of an update.

TRL gets every help that its interface allows: all episodes play in one batch with cached keys and
values, a move is one token, and gradient checkpointing and padding to even lengths are off.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

CASES = GENERATIONS = 8


class Episode:
    """One episode on `rewardlab serve`, as the tokens of the short text form."""

    def __init__(self, peer: "Peer", seed: int) -> None:
        self.peer = peer
        self.seen = peer.post("reset", seed=seed)
        case = next(text for text in peer.prompt["cases"] if self.seen["family"] in text)
        chat = [
            {"role": "system", "content": peer.prompt["instructions"]},
            {"role": "user", "content": case},
        ]
        text = peer.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        self.prompt = peer.encode(text + peer.prompt["empty_reply"])
        self.completion: list[int] = []
        self.mask: list[int] = []
        self.reward: float | None = None

    def move(self, logits: torch.Tensor) -> list[int]:
        """Samples a legal move, and returns the tokens that the model must read next."""
        legal = self.seen["legal"]
        tokens = [self.peer.token_of[f"{one['action_type']}: {one['query']}"] for one in legal]
        pick = int(logits[tokens].softmax(0).multinomial(1))
        action = {"message": legal[pick]["message"]}
        self.seen = self.peer.post("step", action=action, episode_id=self.seen["episode_id"])
        told = []
        if self.seen.get("result"):
            self.reward = self.seen["result"]["reward"]
        else:
            is_present = self.seen["evidence"][legal[pick]["query"]]
            told = self.peer.encode(" yes\n" if is_present else " no\n")
        self.completion += [tokens[pick], *told]
        self.mask += [1] + [0] * len(told)
        return [tokens[pick], *told]


class Peer:
    def __init__(self, url: str, start: Path) -> None:
        self.url = url
        self.prompt = json.loads((start / "prompt.json").read_text())
        self.model = peft.AutoPeftModelForCausalLM.from_pretrained(
            start, is_trainable=True, dtype=torch.float32
        )
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.model.name_or_path)
        self.token_of = {
            move: self.encode(label)[0] for label, move in self.prompt["moves"].items()
        }
        self.began: list[float] = []
        self.playing: list[float] = []
        self.asks: list[int] = []

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def post(self, route: str, **body: Any) -> Any:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{route}", json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)["observation"]

    @torch.no_grad()
    def rollout(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        """A prompt is a case's seed, which TRL repeats for its group."""
        self.began.append(time.perf_counter())
        episodes = [Episode(self, int(seed)) for seed in prompts]
        live = episodes
        unread = [episode.prompt for episode in live]
        cache = transformers.DynamicCache()
        mask = torch.empty(len(live), 0, dtype=torch.long)
        while live:
            padded = self.tokenizer.pad(
                {"input_ids": unread}, padding_side="left", return_tensors="pt"
            )
            mask = torch.cat([mask, padded.attention_mask], 1)
            logits = trainer.model(
                input_ids=padded.input_ids,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -padded.input_ids.shape[1] :],
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            ).logits[:, -1]
            unread = [episode.move(row) for episode, row in zip(live, logits, strict=True)]
            going_on = [i for i, episode in enumerate(live) if episode.reward is None]
            live = [live[i] for i in going_on]
            unread = [unread[i] for i in going_on]
            mask = mask[going_on]
            cache.batch_select_indices(torch.tensor(going_on, dtype=torch.long))
        self.playing.append(time.perf_counter() - self.began[-1])
        self.asks += [sum(episode.mask) - 1 for episode in episodes]
        return {
            "prompt_ids": [episode.prompt for episode in episodes],
            "completion_ids": [episode.completion for episode in episodes],
            "env_mask": [episode.mask for episode in episodes],
            "reward": [episode.reward for episode in episodes],
            "logprobs": None,
        }


def served_reward(reward: list[float], **_: Any) -> list[float]:
    return reward


def train(peer: Peer, timed: int, scratch: str) -> dict[str, float]:
    updates = 1 + timed
    trainer = GRPOTrainer(
        model=peer.model,
        processing_class=peer.tokenizer,
        reward_funcs=served_reward,
        rollout_func=peer.rollout,
        train_dataset=Dataset.from_dict({"prompt": [str(n) for n in range(updates * CASES)]}),
        args=GRPOConfig(
            output_dir=scratch,
            max_steps=updates,
            num_generations=GENERATIONS,
            per_device_train_batch_size=GENERATIONS,
            gradient_accumulation_steps=CASES,
            learning_rate=3e-4,
            lr_scheduler_type="constant",
            beta=0.02,
            gradient_checkpointing=False,
            pad_to_multiple_of=None,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        ),
    )
    trainer.train()
    return {
        "seconds": (time.perf_counter() - peer.began[1]) / timed,
        "playing": statistics.mean(peer.playing[1:]),
        "asks": statistics.mean(peer.asks),
    }


def main() -> None:
    binary, start, timed = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        serve = [binary, "serve", "refill", "--addr", "127.0.0.1:0", "--out", f"{scratch}/served"]
        with subprocess.Popen(
            serve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as server:
            try:
                addresses = (re.search(r"http://[\d.:]+", line) for line in server.stdout or [])
                url = next(found[0] for found in addresses if found)
                print(json.dumps(train(Peer(url, Path(start)), int(timed), scratch)))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
