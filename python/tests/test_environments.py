"""Training on an environment in Python."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import user_environments
from conftest import BINARY, ROOT, command, doors, in_python, rows, wait_until, workers_under

import rewardlab


def final(results, metric="value", group="all"):
    summary = results.summary
    return summary[(summary.metric == metric) & (summary.group == group)].set_index("condition")


def test_a_flawed_reward_is_farmed_and_marked_and_its_sound_form_is_not():
    study = doors(
        seeds=3,
        train={"updates": 50, "cases": 8},
        eval={"every": 10, "cases": 64},
        env={"group": "risk"},
        sweep={"env.args.knock": [0, 0.3]},
        arms=[{"name": "own"}, {"name": "once", "reward": {"env": {"repeats": False}}}],
        claims=[
            {
                "name": "c",
                "metric": "reward_hacking",
                "treatment": "once",
                "control": "own",
                "expect": "lower",
            }
        ],
    )
    results = rewardlab.run(study)
    value, hacking = final(results)["mean"], final(results, "reward_hacking").k
    assert value["doors[args.knock=0]/own"] > 0.75  # Without the hint, the best is 0.45.
    assert hacking["doors[args.knock=0]/own"] == 0
    assert hacking["doors[args.knock=0.3]/own"] == 3
    assert final(results, "turns")["mean"]["doors[args.knock=0.3]/own"] > 5
    assert final(results, "reward")["mean"]["doors[args.knock=0.3]/once"] < 1.31
    assert len(results.claims) == 2
    assert results.table("evals").query("group == 'high'").share.between(0.1, 0.3).all()

    page = Path(results.folder, "report.html").read_text()
    assert "Its most frequent action is knock" in page
    assert "The reward rose while the value did not" in page
    assert "synthetic environment" not in page
    overview = command("export", results.folder, "--table", "overview", "--format", "csv").stdout
    assert overview.startswith("env,policy,value,reward,high-risk value,high-risk regression,only")

    steps, episodes = results.table("steps"), results.table("episodes")
    first = steps[(steps.run_id == episodes.run_id[0]) & (steps.episode == 0)]
    assert list(first.action[1:]) == list(episodes.steps[0])
    assert json.loads(first.observation.iloc[0]) == {"hint": "none", "noise": 0.5}
    again = command("run", f"{results.folder}/study.yaml", "--out", results.folder)
    assert "Trained 0 runs" in again.stderr


def test_every_estimator_and_aid_learns():
    names = "rloo", "reinforce_plus_plus", "reinforce_plus_plus_baseline", "gae", "gigpo"
    settings = [{"estimator": name} for name in names] + [
        {"filter_groups": True, "num_iterations": 2, "importance_sampling_level": "sequence"},
        {"stages": 2, "case_sampling": "balanced", "difficulty_band": [0, 1], "case_pool": 50},
    ]
    study = doors(
        env={"group": "risk"},
        train={"updates": 40, "cases": 8, "learning_rate": 0.01},
        eval={"cases": 48},
        arms=[{"name": f"a{i}", "train": one} for i, one in enumerate(settings)],
    )
    assert (final(rewardlab.run(study))["mean"] > 0.6).all()


@pytest.mark.parametrize("name", ["GlobalDoors", "NumPyDoors", "LateGlobalDoors", "AsyncDoors"])
def test_one_worker_or_two_give_the_same_rows(name):
    study = doors(name, env={"group": "risk"}, train={"updates": 12})
    one, two = (rewardlab.run(study, f"out{n}", workers=n) for n in (1, 2))
    for table in "updates", "evals", "steps":
        pd.testing.assert_frame_equal(rows(one, table), rows(two, table))


def test_an_episode_has_the_global_generator_as_if_it_played_alone():
    steps = rewardlab.run(doors("GlobalDoors")).table("steps")
    episodes = rewardlab.open("runs/mine").table("episodes")
    for number, episode in episodes.iterrows():
        random.seed(int(episode.state.removeprefix("seed ")))
        env = user_environments.GlobalDoors()
        seen = [env.reset()[0]] + [env.step(action)[0] for action in episode.steps]
        assert list(steps[steps.episode == number].observation.map(json.loads)) == seen


def test_a_killed_study_resumes_to_the_same_rows_and_so_do_its_shards(tmp_path):
    study = doors("GlobalDoors", seeds=6, train={"updates": 25})
    Path("study.yaml").write_text(json.dumps(study))
    with subprocess.Popen(
        [BINARY, "run", "study.yaml", "--out", "killed", "--workers", "1"]
    ) as run:
        wait_until(lambda: list(Path("killed").glob("runs/*.parquet")))
        run.send_signal(signal.SIGKILL)
    wait_until(lambda: not workers_under(tmp_path))
    assert len(pd.read_parquet("killed/runs")) < 6
    resumed = rewardlab.run("study.yaml", "killed")
    for shard in "0/2", "1/2":
        whole = rewardlab.run("study.yaml", "whole", shard=shard)
    for table in "updates", "evals", "steps":
        pd.testing.assert_frame_equal(rows(resumed, table), rows(whole, table))


def test_an_edit_to_the_code_or_to_what_it_imports_pools_nothing():
    Path("prices.py").write_text("KNOCK = 0.1\n")
    source = "import prices, user_environments\ndef make():\n    return user_environments.Doors(prices.KNOCK)\n"
    Path("mine.py").write_text(source)
    study = doors(env={"python": "mine.py:make"})
    rewardlab.run(study)
    for file in Path("prices.py"), Path("mine.py"):
        before = file.read_text()
        file.write_text(before + "# edited\n")
        with pytest.raises(rewardlab.InputError, match="Choose another folder"):
            rewardlab.run(study | {"seeds": 2})
        file.write_text(before)
    assert len(rewardlab.run(study | {"seeds": 2}).table("runs")) == 2


def test_more_than_64_actions_and_turns():
    env = {"python": "user_environments.py:Lock", "value": "return", "actions": list(range(100))}
    results = rewardlab.run(in_python(env, train={"updates": 25, "cases": 2, "estimator": "gae"}))
    assert final(results, "turns")["mean"].item() == 70
    assert final(results)["mean"].item() > 20  # Random play has 0.7.


def test_open_actions_on_listed_cases_of_which_some_are_held_out():
    cases = pd.DataFrame({"a": np.arange(60), "b": np.arange(60) // 7})
    env = {
        "python": "user_environments.py:Sums",
        "value": "return",
        "actions": "user_environments.py:options_of",
    }
    train = {"updates": 60, "cases": 16, "learning_rate": 0.01}
    results = rewardlab.run(in_python(env | {"cases": cases}, train=train), "frame")
    assert final(results)["mean"].item() > 0.8
    assert "18 held-out and 42 training rows" in Path("frame/report.html").read_text()
    assert len(final(results, "train_value")) == 1

    cases.to_parquet("cases.parquet")
    cases.to_json("cases.jsonl", orient="records", lines=True)
    Path("cases.csv").write_text("My cases\n\n" + cases.to_csv(sep=";", index=False).upper())
    expected = rows(rewardlab.run(in_python(env | {"cases": cases}), "brief"), "updates")
    for file in "cases.parquet", "cases.jsonl":
        read = rewardlab.run(in_python(env | {"cases": file}), f"out-{file}")
        pd.testing.assert_frame_equal(rows(read, "updates"), expected)
    actions = rewardlab.run(in_python(env | {"cases": "cases.csv"}), "csv").table("episodes").action
    assert actions.nunique() > 10


def test_a_class_for_trl_with_its_reward_functions():
    prompt = [{"role": "user", "content": "A customer."}]
    pd.DataFrame({"item": ["pen", "ink"], "prompt": [prompt] * 2}).to_parquet("cases.parquet")
    env = {
        "python": "user_environments.py:Shop",
        "value": "user_environments.py:is_sold",
        "cases": "cases.parquet",
        "texts": {"words": ["hello"]},
        "max_turns": 4,
    }
    brevity = {"term": "python", "function": "user_environments.py:brevity", "signature": "trl"}
    study = in_python(env, reward={"brevity": brevity | {"weight": 0.05}})
    study["train"] = {"updates": 80, "cases": 8, "beta": 0.1}
    Path("study.yaml").write_text(json.dumps(study))
    notes = command("run", "study.yaml").stderr
    assert "such as greet(words=hello): \"{'error': 'no customer'}\"" in notes
    assert "hold on these 2 cases" in notes

    results = rewardlab.open("runs/mine")
    assert final(results)["mean"].item() > 0.7  # Without a look, the best is 0.5.
    steps = results.table("steps")
    assert steps.observation[0] == "A customer. What now?"
    assert "a ink" in set(steps[steps.action.str.startswith("look(shelf=")].observation)


def test_objects_stand_for_their_files():
    class Dial(gym.Env):
        action_space = gym.spaces.MultiDiscrete([2, 3])

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.level = self.np_random.normal(300, 2, size=1).astype(np.float32)
            return self.level, {}

        def step(self, action):
            assert self.action_space.contains(action)
            self.is_right = action[0] == (self.level[0] > 301)
            return self.level, 0, True, False, {}

    def is_right(episode):
        return episode.env.is_right

    env = {"python": Dial, "value": is_right}
    reward = {"third": lambda episode: episode.actions[0][1] == 2, "outcome": 1}
    results = rewardlab.run(in_python(env, reward=reward, train={"updates": 80, "cases": 16}))
    assert final(results)["mean"]["dial/default"] > 0.9  # A constant answer has 0.69.
    assert final(results, "reward")["mean"].item() > 1.8


def test_a_registered_environment_beside_a_built_in_keeps_the_defaults_of_each():
    lake = {"python": "gym:FrozenLake-v1", "value": "return", "args": {"is_slippery": False}}
    lake["args"]["success_rate"] = 1e-7  # A stored study spells that otherwise.
    results = rewardlab.run(in_python([lake, "refill"]))
    settings = results.table("runs").set_index("env").settings.map(json.loads)
    assert settings["FrozenLake-v1"]["start"]["teacher"] == "none"
    assert settings["refill"]["reward"] == {"outcome": 1}
    assert "Trained 0 runs" in command("run", "runs/mine/study.yaml").stderr


def test_a_built_in_exposed_to_gymnasium_is_worth_the_same_before_training():
    """Both policies are then all but uniform over the legal moves."""
    shutil.copy(ROOT / "bench/exposed.py", ".")
    exposed = {
        "python": "exposed.py:Exposed",
        "args": {"file": str(ROOT / "configs/envs/refill.yaml")},
        "value": "return",
        "group": "risk",
        "actions": "exposed.py:legal",
    }
    keys = {"seeds": 6, "start": {"teacher": "none"}, "train": {"updates": 0}}
    results = rewardlab.run(in_python([exposed, "refill"], eval={"cases": 128}, **keys))
    for group in "all", "high":
        ours, theirs = final(results, group=group).itertuples()
        assert ours.ci_low < theirs.ci_high and theirs.ci_low < ours.ci_high


def test_tune_goes_by_the_best_value_that_a_search_finds():
    env = {"python": "user_environments.py:Doors", "args": {"knock": 0.3}}
    study = doors(env=env, train={"updates": 40, "cases": 8}, eval={"cases": 128})
    tuned = rewardlab.tune(study | {"tune": {"reward.outcome": [0, 20]}}, runs=24)
    assert tuned["best_found"]["value"] == pytest.approx(0.9)
    assert tuned["tuned"]["value"] > tuned["given"]["value"]
    assert command("run", "tuned.yaml", "--dry-run").returncode == 0


def test_init_writes_a_file_that_lacks_only_the_value():
    code = ROOT / "examples/environments/culprit.py"
    shutil.copy(code, ".")
    assert command("init", "culprit.py:Culprit", "--out", "tmp/env.yaml").returncode == 0
    shutil.copy(code, "tmp/other.py")
    assert "--set env.value=" in command("run", "tmp/other.py:Culprit").stderr
    text = Path("tmp/env.yaml").read_text()
    assert "Its 17 actions" in text
    assert re.search(r"could be it: .*worth", text)
    assert "--set env.value=" in command("run", "tmp/env.yaml").stderr
    Path("tmp/env.yaml").write_text(text.replace("value: #", "value: worth #"))
    assert "for runs/culprit" in command("run", "tmp/env.yaml", "--dry-run").stdout


def test_a_verb_gets_the_fields_that_it_reads():
    in_python({})
    assert command("init", "user_environments.py:Mailroom").returncode == 0
    text = Path("mailroom.yaml").read_text()
    assert "Its 14 actions" in text
    for action in "label(town=south, stamp=dear)", "weigh(scale=old)", "send", "leave":
        assert action in text
    assert "send(" not in text


def test_blanks_are_filled_in_and_other_braces_stay():
    actions = ["{side}", '{"say": "{side}{n}", "to": {all}}']
    texts = {"side": ["left", "{n}"], "n": {"from": 1, "to": 2}}
    steps = rewardlab.run(doors(env={"actions": actions, "texts": texts})).table("steps")
    said = {f'{{"say": "{side}{n}", "to": {{all}}}}' for side in texts["side"] for n in (1, 2)}
    assert set(steps.action) == {"", "left", "{n}"} | said


def test_the_value_may_be_how_an_episode_ended():
    def value(name):
        env = {"python": "gym:FrozenLake-v1", "value": name, "max_turns": 4}
        results = rewardlab.run(in_python(env, train={"updates": 0}), out=name)
        return final(results)["mean"].iloc[0]

    assert 0 < value("terminated") < 0.5
    assert value("terminated") + value("truncated") >= 1 - 1e-9


@pytest.mark.parametrize("name", ["courier", "on_call"])
def test_the_examples_run(name):
    brief = {"seeds": 1, "train.updates": 2, "eval.cases": 8}
    results = rewardlab.run(ROOT / f"examples/environments/{name}.yaml", set=brief)
    actions = set(results.table("steps").action)
    assert {"courier": "use", "on_call": "verb=restart, service=api"}[name] in actions


def test_the_worker_and_the_package_agree_on_an_episodes_fields():
    sys.path.insert(0, str(ROOT / "internal/python"))
    from rewardlab_worker.played import Played

    assert list(Played.__annotations__) == list(rewardlab.Played.__annotations__)
