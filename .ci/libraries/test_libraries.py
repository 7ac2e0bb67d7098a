"""Writes down the advantages and losses that TRL's and verl's own code gives on random batches.

`make libraries-check` installs both, runs this, and has internal/train/crosscheck compare ours.
The lines of seed 0 are kept in that folder's testdata.
"""

import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer
from verl.trainer.config import AlgoConfig
from verl.trainer.ppo import core_algos
from verl.workers.config import ActorConfig

VALUES = Path(os.environ["VALUES"])
GROUPS, GROUP_SIZE, MAX_TURNS = 6, 4, 7
EPISODES = GROUPS * GROUP_SIZE
WEIGHTS = [1.0, 0.3, -0.5]
SEEDS = range(10)


def digits(array):
    """Returns as many as a float32 holds."""
    return [float(str(x)) if array.dtype == np.float32 else x.item() for x in array]


class Batch:
    """Episodes of random lengths, padded as the libraries have them."""

    def __init__(self, seed):
        self.seed = seed
        self.random = torch.Generator().manual_seed(seed)
        self.lengths = torch.randint(1, MAX_TURNS + 1, (EPISODES,), generator=self.random)
        self.mask = torch.arange(MAX_TURNS) < self.lengths[:, None]
        self.terms = torch.stack([self.draw() for _ in WEIGHTS])
        self.terms[:, :GROUP_SIZE] = 0  # One group's rewards are all equal,
        self.terms[1, GROUP_SIZE : 2 * GROUP_SIZE] = 0  # and one term's are in another.
        self.rewards = torch.einsum("k,ket->et", torch.tensor(WEIGHTS), self.terms)
        self.values = self.draw()
        self.played = -self.draw().abs() - 0.5
        self.now = self.played + 0.3 * self.draw()
        self.reference = self.played + 0.5 * self.draw()
        self.entropies = self.draw().abs()

    def draw(self):
        return torch.randn(EPISODES, MAX_TURNS, generator=self.random) * self.mask

    def by_turn(self, figures):
        if len(figures) == EPISODES and figures.ndim == 1:
            figures = torch.as_tensor(figures)[:, None].expand(-1, MAX_TURNS)
            return figures[self.mask].numpy()
        return figures if figures.ndim == 1 else figures.detach()[self.mask].numpy()

    def write(self, question, **want):
        test = os.environ["PYTEST_CURRENT_TEST"].split("::test_")[1].split()[0]
        line = {"seed": self.seed, "test": test, **question, "want": want}
        with VALUES.open("a") as file:
            print(json.dumps(line, default=lambda x: digits(np.asarray(x))), file=file)

    def of_estimator(self, name, **options):
        terms = zip(WEIGHTS, self.terms, strict=True)
        batch = {
            "GroupSize": GROUP_SIZE,
            "Rewards": self.rewards.sum(1),
            "Terms": [{"Weight": weight, "Rewards": paid.sum(1)} for weight, paid in terms],
            "Starts": [0, *self.lengths.cumsum(0).tolist()],
            "TurnRewards": self.by_turn(self.rewards),
            "Values": self.by_turn(self.values),
        }
        return {"Estimator": {"Name": name, "Options": options, "Batch": batch}}

    def of_loss(self, name, advantages, options, **settings):
        question = {
            "Name": name,
            "Options": {"MaxTurns": MAX_TURNS, **options},
            "Lengths": self.lengths,
            "Advantages": self.by_turn(advantages),
            "Played": self.by_turn(self.played),
            "Now": {
                "LogProbs": self.by_turn(self.now),
                "ReferenceLogProbs": self.by_turn(self.reference),
                "Entropies": self.by_turn(self.entropies),
            },
        }
        return {"Loss": question | settings}


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    """A model of a few hundred random weights, since a trainer must have one."""
    folder = tmp_path_factory.mktemp("model")
    words = Tokenizer(models.WordLevel({"end": 0, "a": 1, "b": 2}, unk_token="a"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end", pad_token="end")
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = LlamaConfig(vocab_size=3, num_attention_heads=1, eos_token_id=0, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


def trl_trainer(model_folder, rewards, **settings):
    config = GRPOConfig(
        output_dir=model_folder,
        use_cpu=True,
        bf16=False,
        report_to="none",
        num_generations=GROUP_SIZE,
        per_device_train_batch_size=EPISODES,
        max_completion_length=MAX_TURNS,
        **settings,
    )
    prompts = Dataset.from_dict({"prompt": ["a"] * GROUPS})
    trainer = GRPOTrainer(model_folder, rewards, args=config, train_dataset=prompts)
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    return trainer


@pytest.mark.parametrize("aggregation", ["sum_then_normalize", "normalize_then_sum"])
@pytest.mark.parametrize("scaling", ["group", "batch", "none"])
def test_trl_advantages(model_folder, scaling, aggregation):
    def term(k):
        return lambda **_: batch.terms[k].sum(1).tolist()

    trainer = trl_trainer(
        model_folder,
        [term(k) for k in range(len(WEIGHTS))],
        reward_weights=WEIGHTS,
        scale_rewards=scaling,
        multi_objective_aggregation=aggregation,
    )
    for seed in SEEDS:
        batch = Batch(seed)
        scored = trainer._generate_and_score_completions([{"prompt": "a"}] * EPISODES)
        question = batch.of_estimator("grpo", Scaling=scaling, Aggregation=aggregation)
        batch.write(question, advantages=batch.by_turn(scored["advantages"]))


@pytest.mark.parametrize(
    "name, level, corrected",
    list(
        itertools.product(
            ["dapo", "grpo", "dr_grpo", "cispo", "sapo"], ["token", "sequence"], [False, True]
        )
    ),
)
def test_trl_losses_and_their_gradients(model_folder, name, level, corrected):
    epsilon_high = 1.1 if name == "cispo" else 0.15
    trainer = trl_trainer(
        model_folder,
        lambda **_: [0.0] * EPISODES,
        loss_type=name,
        importance_sampling_level=level,
        use_bias_correction_kl=corrected,
        epsilon=0.1,
        epsilon_high=epsilon_high,
        beta=0.3,
        entropy_coef=0.2,
    )
    for seed in SEEDS:
        batch = Batch(seed)
        advantages = batch.draw()[:, 0]
        outputs = batch.now.requires_grad_(), batch.entropies.requires_grad_(), None
        trainer._get_per_token_logps_and_entropies = lambda *_, outputs=outputs, **__: outputs
        prompt = torch.ones(EPISODES, 1, dtype=torch.long)
        inputs = {
            "prompt_ids": prompt,
            "prompt_mask": prompt,
            "completion_ids": batch.mask.long(),
            "completion_mask": batch.mask.long(),
            "advantages": advantages,
            "old_per_token_logps": batch.played,
            "ref_per_token_logps": batch.reference,
            "num_items_in_batch": batch.lengths.sum(),
        }
        loss = trainer._compute_loss(trainer.model, inputs)
        loss.backward()

        options = {"EpsilonLow": 0.1, "EpsilonHigh": epsilon_high, "CorrectKL": corrected}
        question = batch.of_loss(
            name, advantages, options, Beta=0.3, EntropyCoef=0.2, EpisodeRatios=level == "sequence"
        )
        batch.write(
            question,
            loss=[loss.item()],
            slopes=batch.by_turn(batch.now.grad),
            entropy_slopes=batch.by_turn(batch.entropies.grad),
        )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "name", ["grpo", "rloo", "reinforce_plus_plus", "reinforce_plus_plus_baseline"]
)
def test_verl_advantages(name, seed):
    batch = Batch(seed)
    # verl adds 1e-6 to a group's deviation, where TRL and we add 1e-4.
    floor = {"epsilon": 1e-4} if name == "grpo" else {}
    want, _ = core_algos.get_adv_estimator_fn(name)(
        token_level_rewards=batch.rewards.clone(),
        response_mask=batch.mask.float(),
        index=np.arange(EPISODES) // GROUP_SIZE,
        config=AlgoConfig(gamma=0.9),
        **floor,
    )
    question = batch.of_estimator(name, Scaling="group", Gamma=0.9)
    batch.write(question, advantages=batch.by_turn(want))


@pytest.mark.parametrize("seed", SEEDS)
def test_verl_gae(seed):
    batch = Batch(seed)
    advantages, targets = core_algos.compute_gae_advantage_return(
        batch.rewards, batch.values, batch.mask.float(), gamma=0.9, lam=0.8
    )
    question = batch.of_estimator("gae", Gamma=0.9, Lam=0.8)
    batch.write(question, advantages=batch.by_turn(advantages), targets=batch.by_turn(targets))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "mode, averaging, name",
    [
        ("vanilla", "token-mean", "dapo"),
        ("vanilla", "seq-mean-token-mean", "grpo"),
        ("vanilla", "seq-mean-token-sum-norm", "dr_grpo"),
        ("gspo", "seq-mean-token-mean", "grpo"),
        ("sapo", "seq-mean-token-mean", "sapo"),
    ],
)
def test_verl_losses_on_advantages_by_turn(mode, averaging, name, seed):
    batch = Batch(seed)
    advantages = batch.draw()
    mask = batch.mask.float()
    config = ActorConfig(
        strategy="fsdp",
        rollout_n=GROUP_SIZE,
        ppo_micro_batch_size_per_gpu=1,
        clip_ratio_low=0.1,
        clip_ratio_high=0.15,
        clip_ratio_c=1e9,  # We have no second clip.
    )
    now = batch.now.requires_grad_()
    surrogate, _ = core_algos.get_policy_loss_fn(mode)(
        batch.played, now, advantages, mask, averaging, config
    )
    kl = core_algos.kl_penalty(now, batch.reference, "low_var_kl")
    loss = surrogate + 0.3 * core_algos.agg_loss(kl, mask, averaging)
    loss.backward()

    options = {"EpsilonLow": 0.1, "EpsilonHigh": 0.15}
    question = batch.of_loss(name, advantages, options, Beta=0.3, EpisodeRatios=mode == "gspo")
    batch.write(question, loss=[loss.item()], slopes=batch.by_turn(now.grad))
