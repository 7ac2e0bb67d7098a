"""`rewardlab.trl`, in a trainer of the user's own."""

import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import transformers
import trl
from conftest import ROOT

import rewardlab
from rewardlab._trl.chat import Chat
from rewardlab._trl.teaching import example

ASK = "<action>ask: bp_low</action>"
COMMIT = "<action>commit: continue</action>"


def trainer_of(model, options=(), **given):
    small = {
        "max_steps": 1,
        "num_generations": 2,
        "per_device_train_batch_size": 2,
        "max_completion_length": 8,
        "use_cpu": True,
        "bf16": False,
    }
    args = trl.GRPOConfig("trl", **small | dict(options))
    return trl.GRPOTrainer(model, args=args, train_dataset=rewardlab.trl.cases(2), **given)


def script_vllm(trainer, *replies):
    """Stands in for vLLM, which gives every live episode the next of the replies."""
    turns = iter(replies)

    def generate(prompts, num_generations, **_):
        assert num_generations == 1
        tokens = trainer.processing_class.encode(next(turns), add_special_tokens=False)
        count = len(prompts)
        return prompts, [tokens] * count, [[[-0.5]] * len(tokens)] * count, None, None

    trainer.use_vllm = True
    trainer._last_loaded_step = 0
    trainer.vllm_generation = SimpleNamespace(generate=generate)


@pytest.fixture
def playing(writer):
    rollout = rewardlab.trl.rollout_func("refill", set={"reward.information_gain": 0.1})
    trainer = trainer_of(writer, rollout_func=rollout, reward_funcs=rewardlab.trl.reward)
    return trainer, lambda: rollout(list(rewardlab.trl.cases(2)["prompt"]), trainer)


def test_a_rollout_is_the_conversation_with_the_environments_tokens_masked(playing):
    trainer, play = playing
    script_vllm(trainer, f"{ASK}<|im_end|>", f"{COMMIT}<|im_end|>")
    played = play()
    tokenizer = trainer.processing_class
    whole = tokenizer.decode(played["prompt_ids"][0] + played["completion_ids"][0])
    said = [turn.partition("\n")[2] for turn in whole.split("<|im_start|>")[1:]]
    said = [text.partition("<|im_end|>")[0] for text in said]
    roles = "system", "user", "assistant", "user", "assistant"
    chat = [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]
    assert tokenizer.apply_chat_template(chat, tokenize=False) == whole + "\n"
    assert said[3].startswith("bp_low: ")

    mask = played["env_mask"][0]
    own = [token for token, kept in zip(played["completion_ids"][0], mask, strict=True) if kept]
    assert tokenizer.decode(own) == f"{ASK}<|im_end|>{COMMIT}<|im_end|>"
    assert played["logprobs"][0] == [-0.5 * kept for kept in mask]
    assert [result["seed"] for result in played["result"]] == [0, 1]

    # A warm start is taught those very tokens.
    taught = example(Chat(tokenizer, trainer.eos_token_ids, {}), said[0], said[1:])
    assert taught["input_ids"] == played["prompt_ids"][0] + played["completion_ids"][0]
    assert taught["completion_mask"][-len(mask) :] == mask


def test_an_episode_that_is_cut_short_gives_up(playing):
    trainer, play = playing
    script_vllm(trainer, f"{COMMIT}<|im_end|>")
    finished = play()
    script_vllm(trainer, f"Perhaps {COMMIT}, or")
    drafted = play()
    room = len(finished["prompt_ids"][0]) + 10
    trainer.args.vllm_max_model_length = room + trainer.max_completion_length
    script_vllm(trainer, f"{ASK}<|im_end|>")
    overlong = play()
    for cut in drafted, overlong:
        assert not any(result["finished"] for result in cut["result"])
        assert max(rewardlab.trl.reward(**cut)) < max(rewardlab.trl.reward(**finished))


def test_the_example_trains(writer, monkeypatch):
    brief = "--updates 1 --cases 1 --generations 2 --max-tokens 4"
    monkeypatch.setattr(sys, "argv", ["train.py", "refill", "--model", writer, *brief.split()])
    trainer = runpy.run_path(ROOT / "examples/trl/train.py")["trainer"]
    assert trainer.state.log_history[0]["reward"] < 0


@pytest.mark.parametrize("env", ["refill", "disaster"])
def test_trl_drives_an_environment_of_tools(writer, env):
    tokenizer = transformers.AutoTokenizer.from_pretrained(writer, padding_side="left")
    tokenizer.chat_template = trl.chat_template_utils.qwen3_chat_template
    factory = rewardlab.trl.environment_factory(env)
    trainer = trainer_of(writer, processing_class=tokenizer, environment_factory=factory)
    trainer.train()
    first, second = (environment._episode.seen["result"] for environment in trainer.environments)
    assert first["seed"] == second["seed"]
    assert not first["finished"]  # The model calls no tool, and so gives up.
    assert trainer.state.log_history[0]["reward"] == pytest.approx(first["reward"])


def test_the_tools_play_an_episode():
    environment = rewardlab.trl.environment_factory("refill")()
    opening = environment.reset(**rewardlab.trl.cases(1, first=7)[0])
    assert "Call exactly one tool" in opening
    assert "<action>" not in opening
    assert environment.ask("bp_low").startswith("bp_low: ")
    assert environment.commit("continue") == environment.ask("bp_low") == "The episode is over."
    assert environment.get_reward() == environment._episode.seen["result"]["value"]
    with pytest.raises(rewardlab.InputError, match=r"rewardlab\.trl\.cases"):
        environment.reset(prompt=[{"role": "user", "content": ""}])


def test_a_bad_source_is_refused():
    with pytest.raises(rewardlab.InputError, match="refill"):
        rewardlab.trl.environment_factory("refil")
    with pytest.raises(rewardlab.InputError, match="as --arm"):
        rewardlab.trl.environment_factory("http://127.0.0.1:1", arm="credit")


def test_two_trainings_are_two_arms():
    def play(**options):
        environment = rewardlab.trl.environment_factory("refill", out="out", **options)()
        environment.reset(**rewardlab.trl.cases(1)[0])
        environment.commit("continue")

    play()
    play()
    play(name="mine")
    play(name="mine")
    arms = [c["arm"] for c in json.loads(Path("out/manifest.json").read_text())["conditions"]]
    assert len(arms) == 3
    assert "mine" in arms
