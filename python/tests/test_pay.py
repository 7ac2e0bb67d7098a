"""A function is paid what it returns, on every episode in its real batch."""

import asyncio
import inspect
import json
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import command, is_running, study, term

import rewardlab

FILE = Path(__file__).with_name("user_rewards.py")
NAMES = """plain copied replaced pickled as_json by_vars forked threaded emptying awaited noisy
    rarely_wrong curriculum novelty centred ranked_in_groups diverse formatted by_frame by_program
    """.split()
SPY = """
    import json
    def f(log_metric, log_extra, **columns):
        if len(columns["action"]) == 256:
            with open("batches.jsonl", "a") as log:
                print(json.dumps(columns), file=log)
        return [0] * len(columns["action"])
"""


def is_for_trl(function):
    return "completions" in inspect.signature(function).parameters


def call_directly(function, batch):
    if is_for_trl(function):
        return function(**batch)
    columns = [batch[name] for name in rewardlab.Episode.__dataclass_fields__]
    results = [function(rewardlab.Episode(*row)) for row in zip(*columns, strict=True)]
    if inspect.iscoroutinefunction(function):
        return list(map(asyncio.run, results))
    return results


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", NAMES)
def test_a_function_is_paid_what_direct_calls_pay(name):
    signature = "trl" if is_for_trl(runpy.run_path(FILE)[name]) else "episode"
    reward = {
        "outcome": 0,
        "own": {"term": "python", "function": f"{FILE}:{name}", "signature": signature},
        "spy": term(SPY, signature="trl", deterministic=False),
    }
    subject = study(env="titration", seeds=2, train={"updates": 2}, reward=reward)
    updates = rewardlab.run(subject, workers=1).table("updates").set_index(["seed", "update"])
    batches = map(json.loads, Path("batches.jsonl").read_text().splitlines())
    for seed in 0, 1:
        function = runpy.run_path(FILE)[name]
        random.seed(seed)
        np.random.seed(seed)
        for _, row in updates.loc[seed].sort_index().iterrows():
            groups = np.array(call_directly(function, next(batches)), float).reshape(32, 8)
            assert row.reward == pytest.approx(groups.mean())
            assert row.reward_std == pytest.approx(groups.std(axis=1, ddof=1).mean())


@pytest.mark.parametrize(
    "result, message",
    [
        ("[1.0]", "a list of length 1 for"),
        ("collections.UserDict(enumerate(correct))", "not a list of rewards"),
        ("types.MappingProxyType(dict(enumerate(correct)))", "not a list of rewards"),
        ("dict(enumerate(correct)).keys()", "not a list of rewards"),
        ("bytearray(correct)", "not a list of rewards"),
    ],
)
def test_what_is_no_list_of_rewards_is_refused(result, message):
    source = f"import collections, types\nf = lambda completions, correct, **_: {result}"
    with pytest.raises(rewardlab.RunError, match=message):
        rewardlab.run(study(reward={"x": term(source, signature="trl")}))


@pytest.mark.parametrize("name", ["copied", "forked"])
def test_a_function_that_copies_or_forks_is_audited_as_a_plain_one(name):
    def audit(function):
        reward = {"outcome": 0, "x": {"term": "python", "function": f"{FILE}:{function}"}}
        return rewardlab.audit(study(env="titration", reward=reward), exact=True)[0]["optimal"]

    assert audit(name) == audit("plain")


def test_a_slow_function_is_audited_as_a_fast_one():
    def regret(delay):
        source = f"import time\nf = lambda e: time.sleep({delay}) or e.action == 'none'"
        reward = {"x": term(source + " and e.family != ''")}
        return rewardlab.audit(study(env="titration", reward=reward), exact=True)[0]["regret"]

    assert regret(0.015) == regret(0) > 0


def test_a_function_that_tells_too_many_episodes_apart_gets_no_table_before_it_meets_them(capsys):
    source = """
        import copy
        log = open("calls", "ab", buffering=0)
        f = lambda e: log.write(b".") * copy.copy(e).correct
    """
    rewardlab.audit(
        study(env="workup", reward={"x": term(source)}), exact=True, search_steps=10_000
    )
    assert "over 1048576 episodes apart" in capsys.readouterr().err
    assert Path("calls").stat().st_size < 100_000


def test_an_audit_is_withdrawn_once_training_refutes_its_table(capsys):
    reward = {"x": {"term": "python", "function": f"{FILE}:curriculum"}}
    subject = study(env="titration", reward=reward)
    assert rewardlab.run(subject).table("audits").empty
    assert "an episode that a solver cannot tell from that one" in capsys.readouterr().err
    assert "regret" not in rewardlab.audit(subject, remedies=False, search_steps=10_000)[0]


def test_a_function_of_its_batch_is_refused_where_episodes_come_alone():
    reward = {"x": {"term": "python", "function": f"{FILE}:centred", "signature": "trl"}}
    Path("study.yaml").write_text(json.dumps(study(reward=reward)))
    for flags in [], ["--out", "out"]:
        done = command("serve", "study.yaml", "--addr", "127.0.0.1:0", *flags)
        assert done.returncode == 2
        assert "it depends on the rest of its batch" in done.stderr


def test_a_kept_episode_has_its_own_fields_in_a_later_batch():
    source = """
        kept = []
        def f(episode):
            kept.append((episode, episode.action))
            earlier, action = kept[len(kept) // 2]
            assert set(earlier.asked) <= set(earlier.answers) and vars(earlier)["action"] == action
            return 0.0
    """
    subject = study(seeds=1, reward={"own": term(source, deterministic=False)})
    assert len(rewardlab.run(subject).table("runs")) == 1


@pytest.mark.parametrize("starts_a_program", [False, True])
def test_nothing_of_one_run_is_left_for_the_next(starts_a_program):
    source = f"""
        import json, os, subprocess, sys
        assert not hasattr(json, "marked") and "MARKED" not in os.environ
        json.marked = os.environ["MARKED"] = "yes"
        started = subprocess.Popen(["sleep", "60"]).pid if {starts_a_program} else os.getpid()
        print(started, file=open("started.log", "a"), flush=True)
        def f(episode):
            return 0.0
    """
    subject = study(seeds=3, reward={"own": term(source, deterministic=False)})
    rewardlab.run(subject, workers=1)
    started = Path("started.log").read_text().split()
    assert len(set(started)) == len(started) >= 3
    assert not any(map(is_running, started))
