"""Trains a language model in one of rewardlab's environments, with a TRL script of your own.

python train.py refill
rewardlab report runs/serve-refill
"""

import argparse

import torch
from trl import GRPOConfig, GRPOTrainer

import rewardlab

parser = argparse.ArgumentParser()
parser.add_argument("source", help="an environment, a study, or the URL of `rewardlab serve`")
parser.add_argument("--model", default="Qwen/Qwen2.5-1.5B-Instruct")
parser.add_argument("--updates", type=int, default=60)
parser.add_argument("--cases", type=int, default=4, help="groups in an update")
parser.add_argument("--generations", type=int, default=8, help="episodes in a group")
parser.add_argument("--learning-rate", type=float, default=1e-5)
parser.add_argument("--max-tokens", type=int, default=256, help="in one reply")
parser.add_argument("--out", default="runs/trl-model")
args = parser.parse_args()

trainer = GRPOTrainer(
    model=args.model,
    train_dataset=rewardlab.trl.cases(args.updates * args.cases),
    rollout_func=rewardlab.trl.rollout_func(args.source),
    reward_funcs=rewardlab.trl.reward,
    args=GRPOConfig(
        output_dir=args.out,
        max_steps=args.updates,
        num_generations=args.generations,
        per_device_train_batch_size=args.generations,
        gradient_accumulation_steps=args.cases,
        learning_rate=args.learning_rate,
        max_completion_length=args.max_tokens,
        bf16=torch.cuda.is_available(),
        logging_steps=1,
        save_strategy="no",
    ),
)
trainer.train()
trainer.save_model()
