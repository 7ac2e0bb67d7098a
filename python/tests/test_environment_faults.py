"""What is said of an environment in Python that cannot be trained on."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from conftest import command, doors

import rewardlab

FAULTS = [
    ("Unseeded", {}, r"not repeatable from its seed: at step \d, .* was .*, and then .*\non seed"),
    ("Stamped", {}, r'at step 1, the observation\["id"\] was .*`observe`'),
    ("Hoarder", {}, r"keeps something across reset.*the reward was.*`reuse: false`"),
    ("Sharing", {}, "has objects that share something"),
    ("Endless", {}, r"no end after 1000 turns; set `max_turns`\non seed \d+, with the moves"),
    ("Huge", {}, "the limit is 64; reduce it"),
    ("Moody", {"group": "risk"}, "must depend on the case alone"),
    ("Doors", {"actions": None}, "has no list of actions"),
    ("Doors", {"value": None}, "--set env.value=worth"),
    ("Doors", {"value": "wort"}, "has no field 'wort'.*could be it are: worth"),
    ("Doors", {"value": "prize"}, "gave the `value` '(left|right)', which is no finite number"),
    ("Doors", {"group": "prize"}, "which is not low, moderate or high"),
    ("Doors", {"args": {"knok": 1}}, "unexpected keyword argument 'knok'"),
    ("Doors", {"action_names": ["first"]}, '"first" names none of the 4 actions'),
    ("Door", {}, "Door is not in its file, which has: Doors"),
    ("Shop", {"actions": None}, r"`words` of the tool greet may be any str.*texts: \{words"),
    ("Doors", {"python": "gym:Pendulum-v1", "actions": None}, "continuous action space"),
    ("Doors", {"python": "gym:Nowhere-v0"}, "is not registered.*gym:PACKAGE:ID"),
    ("Doors", {"python": "json:Nowhere-v0"}, "make is not in its module"),
    ("Doors", {"texts": {"side": ["left"]}}, "none of its `actions` has the blank {side}"),
]


@pytest.mark.parametrize(("name", "keys", "message"), FAULTS)
def test_the_check_names_the_fault_before_any_training(name, keys, message):
    with pytest.raises(rewardlab.Error, match=re.compile(message, re.DOTALL)):
        rewardlab.run(doors(name, env=keys))
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("Stamped", {"observe": "user_environments.py:without_id"}),
        ("Hoarder", {"reuse": False}),
        ("Endless", {"max_turns": 3}),
        ("Doors", {"python": "gym:Pendulum-v1", "actions": [[-1], [1]], "value": "return"}),
    ],
)
def test_what_a_message_advises_works(name, cure):
    assert len(rewardlab.run(doors(name, env=cure, train={"updates": 1})).table("runs")) == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", 'raised ValueError.*raise ValueError\\("nobody is in"\\)'),
        ("crash", "crashed.*in step"),
        ("hang", "gave no answer in 2 s.*in step"),
    ],
)
def test_a_failure_in_training_shows_its_moves_and_loses_no_finished_run(fault, message):
    Path("arm.py").write_text(
        "with open('loads', 'a') as loads:\n"  # Each run loads it, after one trial.
        "    if loads.write('.') and loads.tell() == 4:\n"
        "        open('armed', 'w').close()\n"
        "def late(episode):\n"
        "    return 0\n"
    )
    late = {"term": "python", "function": "arm.py:late"}
    env = {"args": {"fault": fault}, "timeout": 2}
    study = doors("Faulty", env=env, seeds=40, reward={"late": late})
    Path("study.yaml").write_text(json.dumps(study))
    ended = command("run", "study.yaml", "--workers", "1")
    assert ended.returncode == 1
    assert re.search(message, ended.stderr, re.DOTALL)
    assert re.search(r"on seed \d+, with the moves: .*ask( \(\d times\))? → knock\n", ended.stderr)
    finished = int(re.search(r"(\d+) of 40 runs had finished", ended.stderr)[1])
    assert len(pd.read_parquet("runs/mine/runs")) == finished == 2


def test_an_environment_that_changes_after_the_check_stops_the_study():
    with pytest.raises(rewardlab.RunError, match="is not repeatable.*the reward was"):
        rewardlab.run(doors("Ageing", train={"updates": 60, "cases": 8}), workers=1)


def test_what_does_not_apply_is_refused_by_name():
    Path("study.yaml").write_text(json.dumps(doors()))
    assert command("run", "study.yaml").returncode == 0
    for line, name in [
        ("oracle user_environments.py:Doors", "oracle"),
        ("explain runs/mine doors/default", "explain"),
        ("serve study.yaml", "serve"),
        ("eval study.yaml --base-url http://127.0.0.1:1 --model m", "eval"),
        ("submit study.yaml --gpus 1 --dry-run", "CUDA for the compact network"),
        ("run study.yaml --set start.teacher=novice", "a teacher"),
        ("run study.yaml --set reward.information_gain=1", "this term"),
        ("run study.yaml --set policy.model=a/b --set policy.moves=text", "text"),
    ]:
        ended = command(*line.split())
        assert ended.returncode == 2
        assert f"{name} does not apply to an environment in Python" in ended.stderr
    assert "user_environments.py:NAME" in command("audit", "user_environments.py").stderr
