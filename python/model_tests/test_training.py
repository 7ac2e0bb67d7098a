"""Studies of the tiny model, through the binary."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from conftest import BINARY, ROOT, command, stop_after_a_checkpoint, table, write_study

import rewardlab


def test_it_learns_and_plain_peft_makes_the_same_choices(tiny):
    study = write_study(
        tiny,
        train={"updates": 30, "scale_rewards": "none"},
        eval={"cases": 32, "samples": 4},
        arms=[
            {"name": "outcome"},
            {"name": "curious", "reward": {"outcome": 0, "information_gain": 1}},
        ],
    )
    results = rewardlab.run(study, out="out")
    sampled = results.table("evals").query("decoding == 'sampled' and group == 'all'")
    at = sampled.set_index(["arm", "update"])
    assert at.value["outcome", 0] == at.value["curious", 0]
    assert at.value["outcome", 30] > at.value["outcome", 0] + 0.15
    assert at.asks["curious", 30] > at.asks["outcome", 30] + 2
    assert set(results.table("runs").device) == {"cpu, float32"}
    assert f"The policy is the language model {tiny}" in Path("out/report.html").read_text()
    assert not list(Path("out/checkpoints").iterdir())

    # The manual's own lines load the adapter, and are asked at each branch of the run's tree.
    explained = json.loads(command("explain", "out", "refill/curious", "--json").stdout)
    page = (ROOT / "docs/language-models.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    names = {}
    exec(re.sub(r'"runs/.*?"', repr(f"out/adapters/{explained['run_id']}"), example), names)  # noqa: S102
    label_of = {move.split(": ")[1]: label for label, move in names["prompt"]["moves"].items()}
    commits = [label for label, move in names["prompt"]["moves"].items() if "commit" in move]

    def check(case, branch, asked):
        legal = [label for label in label_of.values() if label not in asked]
        reply = "".join(f"{label} {answer}\n" for label, answer in asked.items())
        label = names["choose"](case, reply, commits if len(asked) == 9 else legal)
        assert label == label_of[branch["action"]]
        below = 0
        for child in branch.get("children") or []:
            answer = "yes" if child["evidence"][branch["action"]] else "no"
            below += check(case, child, asked | {label: answer})
        return 1 + below

    cases = zip(names["prompt"]["cases"], explained["tree"], strict=True)
    assert sum(check(case, root, {}) for case, root in cases) > 6


def test_every_kind_of_training_and_environment_runs_and_its_adapters_travel(tiny):
    study = write_study(
        tiny,
        start={"teacher": "oracle", "steps": 3},
        arms=[
            {"name": "plain"},
            {"name": "two_phase", "train": {"schedule": "two_phase"}},
            {"name": "critic", "train": {"estimator": "gae", "entropy_coef": 0.1}},
            {"name": "again", "train": {"num_iterations": 2, "filter_groups": True}},
            {"name": "aided", "train": {"stages": 2, "difficulty_band": [-9, 9]}},
            {"name": "narrow", "policy": {"lora": {"r": 2, "target_modules": ["q_proj"]}}},
        ],
    )
    command("run", study, "--out", "out")
    runs = table("out", "runs").set_index("arm")
    assert len(list(Path("out/starts").glob("*/adapter_config.json"))) == 2  # One for each shape.
    updates = table("out", "updates")
    assert (updates.query("update == 0").kl.abs() < 1e-6).all()  # The reference is the start.
    assert (updates.query("update == 2 and arm != 'aided'").kl > 1e-6).all()
    narrow = Path("out/adapters", runs.run_id["narrow"], "adapter_config.json")
    assert json.loads(narrow.read_text())["r"] == 2
    command("explain", "out", "refill/two_phase")

    command("merge", "out", "--out", "merged")
    command("status", "merged")
    for run_id in runs.run_id:
        weights = Path("adapters", run_id, "adapter_model.safetensors")
        assert ("merged" / weights).read_bytes() == ("out" / weights).read_bytes()

    # The twin clones a start that the folder holds.
    audited = command("audit", study, "--out", "out", "--json")
    assert {entry["forecast"]["twin"]["start"] for entry in json.loads(audited.stdout)} == {"model"}
    command("report", "out")
    assert "twin" in Path("out/report.html").read_text()


def test_a_workflow_in_bfloat16(tiny):
    train = {"updates": 1, "cases": 2}
    study = write_study(tiny, env="disaster", train=train, policy={"dtype": "bfloat16"})
    command("run", study, "--out", "out")
    assert all(list(steps).count("submit_ticket") == 5 for steps in table("out", "episodes").steps)


def test_the_twin_of_a_model_as_it_comes_begins_where_the_model_does(tiny):
    study = write_study(tiny, train={"updates": 0}, eval={"cases": 128})
    command("run", study, "--out", "out")
    model = table("out", "evals").query("decoding == 'sampled' and group == 'all'").iloc[0]
    audited = command("audit", study, "--json", "--remedies=false")
    forecast = json.loads(audited.stdout)[0]["forecast"]
    assert forecast["twin"]["start"] == "model"
    assert forecast["value"] == pytest.approx(model.value, abs=3 * model.value_se)


def test_an_audit_makes_each_seeds_start_and_run_uses_them(tiny):
    study = write_study(tiny, seeds=2, start={"teacher": "novice", "steps": 2})
    flags = "--out", "out", "--starts", "--workers=1", "--remedies=false", "--json"
    (audit,) = json.loads(command("audit", study, *flags).stdout)
    twin = audit["forecast"]["twin"]
    assert (twin["start"], twin["cloned"], twin["uncloned"]) == ("model", 2, 0)
    assert "starts" not in [untested["kind"] for untested in audit["untested"]]

    def starts():
        return {path: path.stat().st_mtime_ns for path in Path("out/starts").glob("*/*")}

    made = starts()
    assert len({path.parent for path in made}) == 2
    command("run", study, "--out", "out")
    assert starts() == made


def test_a_killed_run_resumes_to_the_same_rows(tiny):
    train = {"updates": 30, "cases": 4, "estimator": "gae", "stages": 2}
    study = write_study(tiny, start={"teacher": "novice", "steps": 3}, train=train)
    command("run", study, "--out", "whole")
    own = table("whole", "runs").run_id[0], "checkpoint.pt"

    checkpoint, _ = stop_after_a_checkpoint(study, "resumed", signal.SIGKILL, *own)
    notes = command("run", study, "--out", "resumed").stderr
    assert int(re.search(r"update (\d+) of 30", notes)[1]) > 2
    assert "left" in notes
    assert not checkpoint.parent.exists()

    checkpoint, status = stop_after_a_checkpoint(study, "damaged", signal.SIGINT, *own)
    assert status == 130
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    assert "its checkpoint is damaged" in command("run", study, "--out", "damaged").stderr

    for folder in "resumed", "damaged":
        for name in "updates", "terms", "evals", "episodes":
            pd.testing.assert_frame_equal(
                table(folder, name), table("whole", name), check_exact=True
            )
        ours, theirs = (next(Path(f).glob("adapters/*/*.safetensors")) for f in (folder, "whole"))
        assert ours.read_bytes() == theirs.read_bytes()


def test_shards_at_once_make_their_start_once(tiny):
    arms = [{"name": "a"}, {"name": "b", "train": {"beta": 0}}]
    study = write_study(tiny, start={"teacher": "novice", "steps": 20}, arms=arms)
    line = [BINARY, "run", study, "--out", "out", "--shard"]
    shards = [subprocess.Popen([*line, f"{i}/2"], stderr=subprocess.PIPE) for i in range(2)]
    notes = b"".join(shard.communicate(timeout=200)[1] for shard in shards)
    assert [shard.returncode for shard in shards] == [0, 0]
    assert notes.count(b"step 1 of 20") == 1
    assert table("out", "evals").query("update == 0").groupby("arm").value.sum().nunique() == 1


def test_a_model_trains_on_a_table_and_is_explained(tiny):
    rows = [f"{'ill' if i % 3 == 0 else 'well'},{i % 3 + i % 2},s{i % 7}" for i in range(60)]
    Path("cases.csv").write_text("\n".join(["state,size,site", *rows]))
    command("init", "cases.csv", "--state", "state")
    command("run", write_study(tiny, env="cases.yaml"), "--out", "out")
    assert set(table("out", "evals").decoding) == {"greedy", "sampled"}
    extras = {"accuracy", "cost", "train_value", "train_regret"}
    assert set(table("out", "extra_evals").metric) == extras
    assert "on 18 held-out rows" in command("explain", "out", "cases/default").stdout


def test_it_learns_in_an_environment_in_python(tiny):
    Path("coin.py").write_text(
        "class Coin:\n"
        "    'Call the coin.'\n"
        "    def reset(self, seed):\n"
        "        self.side = ['yes', 'no'][seed % 2]\n"
        "        return 'a coin', {}\n"
        "    def step(self, action):\n"
        "        return self.side, float(action == 'keep'), action != 'look', False, {}\n"
    )
    env = {"python": "coin.py:Coin", "value": "return", "actions": ["look", "keep", "drop"]}
    study = write_study(tiny, env=env | {"max_turns": 3}, train={"updates": 8}, eval={"cases": 64})
    values = rewardlab.run(study, out="out").table("evals").query("group == 'all'").value
    assert values.iloc[-1] > values.iloc[0] + 0.2
    prompt = json.loads(next(Path("out/adapters").glob("*/prompt.json")).read_text())
    assert prompt["moves"] == {"A": "look", "B": "keep", "C": "drop"}
    assert prompt["instructions"].startswith("Call the coin.")

    flags = "--json", "--remedies=false", "--search-steps=10000", "--set=train.updates=0"
    forecast = json.loads(command("audit", study, *flags).stdout)[0]["forecast"]
    assert forecast["twin"]["start"] == "model"
    assert forecast["value"] == pytest.approx(values.iloc[0], abs=0.2)
