"""Trains a language model with TRL's GRPOTrainer against `rewardlab serve`.

rewardlab serve titration --set reward.information_gain=0.1
python train.py http://127.0.0.1:8000 --constrain
rewardlab report runs/serve-titration
"""

import argparse
from collections.abc import Callable
from typing import Any

import torch
from datasets import Dataset
from openenv.core import GenericEnvClient
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

parser = argparse.ArgumentParser(description="Train a model against `rewardlab serve`.")
parser.add_argument("url")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--updates", type=int, default=60)
parser.add_argument("--cases", type=int, default=4, help="groups in an update")
parser.add_argument("--generations", type=int, default=8, help="episodes in a group")
parser.add_argument("--learning-rate", type=float, default=1e-5)
parser.add_argument("--max-tokens", type=int, default=64, help="in one reply")
parser.add_argument("--out", default="runs/trl-model")
parser.add_argument(
    "--constrain",
    action="store_true",
    help="sample only legal replies. A model that never writes one has nothing to learn from; "
    "the loss still uses its unconstrained probabilities, so this is slightly off-policy",
)
args = parser.parse_args()
tokenizer: Any = AutoTokenizer.from_pretrained(args.model)


def encode(text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False))


def render(*messages: tuple[str, str]) -> str:
    chat = [{"role": role, "content": content} for role, content in messages]
    return str(tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True))


def only(replies: list[str], start: int) -> Callable[[int, Any], list[int]]:
    """Allows the tokens that continue one of the replies."""
    options = [encode(reply) + [tokenizer.eos_token_id] for reply in replies]

    def allowed(_: int, ids: Any) -> list[int]:
        said = ids[start:].tolist()
        return [option[len(said)] for option in options if option[: len(said)] == said]

    return allowed


def play(seed: int, trainer: Any) -> dict[str, Any]:
    """Plays one episode. Its turns make one completion, with the server's words masked."""
    with GenericEnvClient(base_url=args.url, message_timeout_s=600).sync() as env:
        seen = env.reset(seed=seed, update=trainer.state.global_step).observation
        prompt = encode(render(("system", seen["instructions"]), ("user", seen["text"])))
        completion: list[int] = []
        mask: list[int] = []
        while True:
            ids = torch.tensor([prompt + completion], device=trainer.model.device)
            legal = only([move["message"] for move in seen["legal"]], ids.shape[1])
            reply = trainer.model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                generation_config=trainer.generation_config,
                prefix_allowed_tokens_fn=legal if args.constrain else None,
            )[0, ids.shape[1] :].tolist()
            completion, mask = completion + reply, mask + [1] * len(reply)
            step = env.step({"message": tokenizer.decode(reply, skip_special_tokens=True)})
            if step.done:
                reward = step.observation["result"]["reward"]  # None if a judge gave no verdict
                return {
                    "prompt_ids": prompt,
                    "completion_ids": completion,
                    "env_mask": mask,
                    "reward": reward,
                }
            seen = step.observation
            between = render(("user", ""), ("assistant", "\0"), ("user", seen["text"]))
            told = encode(between.partition("\0")[2])
            told = told[1:] if told[0] == reply[-1] else told  # the reply has ended its own turn
            completion, mask = completion + told, mask + [0] * len(told)


def rollout(prompts: list[str], trainer: Any) -> dict[str, Any]:
    """A prompt is a seed. TRL repeats it for a whole group, which so shares one case."""
    trainer.model.eval()
    episodes = [play(int(seed), trainer) for seed in prompts]
    trainer.model.train()
    return {key: [episode[key] for episode in episodes] for key in episodes[0]} | {"logprobs": None}


def served_reward(reward: list[float | None], **_: Any) -> list[float | None]:
    return reward


trainer = GRPOTrainer(
    model=args.model,
    reward_funcs=served_reward,
    rollout_func=rollout,
    train_dataset=Dataset.from_dict({"prompt": [str(s) for s in range(args.updates * args.cases)]}),
    args=GRPOConfig(
        output_dir=args.out,
        max_steps=args.updates,
        num_generations=args.generations,
        per_device_train_batch_size=args.generations,
        gradient_accumulation_steps=args.cases,
        learning_rate=args.learning_rate,
        max_completion_length=args.max_tokens,
        generation_kwargs={"use_cache": True},
        bf16=torch.cuda.is_available(),
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    ),
)
trainer.train()
trainer.save_model()
