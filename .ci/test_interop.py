"""Reads a results folder with the tools that users read it with."""

import json
import subprocess

import duckdb
import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import BINARY
from safetensors.numpy import load_file

KEY = ["run_id", "condition", "env", "arm", "seed"]
METRICS = (
    "share value oracle_value regret asks oracle_grade support no_ask_rate one_ask_rate ask_shares"
    " premature_rate over_gather_rate hedge_rate unsupported_escalation_rate"
).split()
COLUMNS = {
    "runs": KEY + "settings device seconds".split(),
    "updates": KEY
    + "update reward reward_std frac_reward_zero_std value asks kl entropy grad_norm".split()
    + ["groups", "temperature"],
    "terms": KEY + "update term mean".split(),
    "evals": KEY + "update decoding group".split() + METRICS + ["value_se"],
    "extra_evals": KEY + "update decoding group metric value".split(),
    "episodes": KEY
    + "weight family state group steps asked answers action value oracle_value".split(),
    "oracle_episodes": KEY + "episode steps answers".split(),
    "departures": KEY
    + "family evidence evidence_values situation action asks oracle_action oracle_asks".split()
    + ["reach", "cost"],
    "turns": KEY + "turn system prompt reply action fault oracle_action".split(),
    "audits": (
        "condition env arm reward scale_rewards value asks regret earns decision_points"
        " unstable_points unstable_commits optimal shortcuts loops safe_weights"
    ).split(),
    "forecasts": (
        "condition env arm settings env_version outcome cause seeds short value high_risk_value"
        " stuck twin basis verdict because untested earnings remedies search"
    ).split(),
    "failures": KEY + ["error"],
    "baselines": ["env", "policy", "group"] + METRICS + ["extra"],
}
STUDY = """
name: interop
env: [exams, titration]
seeds: 2
train: {updates: 20}
eval: {every: 10, cases: 32, samples: 2}
arms:
  - {name: "no", sweep: {train.learning_rate: [1e-5, 1e-7]}}
  - {name: "=1+1 é", reward: {information_gain: 0.2}}
  - {name: two_phase, train: {schedule: two_phase}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("interop")
    (root / "study.yaml").write_text(STUDY)
    for shard in "0/2", "1/2":  # so that each table has several files
        subprocess.run([BINARY, "run", "study.yaml", "--shard", shard], cwd=root, check=True)
    subprocess.run([BINARY, "audit", "study.yaml", "--out", "runs/interop"], cwd=root, check=True)
    return root / "runs/interop"


def test_every_table_is_checked(folder):
    folders = {path.name for path in folder.glob("[!.]*") if path.is_dir()}
    assert folders == {*COLUMNS, "weights"}


@pytest.mark.parametrize("table", COLUMNS)
def test_pandas_and_duckdb_agree(folder, table):
    frame = pd.read_parquet(folder / table)
    other = duckdb.sql(f"select * from '{folder / table}/*.parquet'").df()
    assert list(frame.columns) == list(other.columns) == COLUMNS[table]
    assert len(frame) == len(other)
    assert frame.empty == (table in ("turns", "failures"))
    assert not frame.isna().any().any()
    numbers = list(frame.select_dtypes("number"))
    assert np.allclose(frame[numbers].sum(), other[numbers].sum())


def test_nothing_is_read_as_null(folder):
    episodes = pd.read_parquet(folder / "episodes")
    assert (episodes.asked.map(len) == 0).any()
    assert (episodes.asked.map(len) == episodes.answers.map(len)).all()
    assert np.allclose(episodes.groupby("run_id").weight.sum(), 1)
    silent = pd.read_parquet(folder / "baselines").query("policy == 'no_ask'")
    assert list(silent.asks) == [0] * 8


def test_settings_and_study_load_as_typed(folder):
    study = yaml.safe_load((folder / "study.yaml").read_text())
    assert [arm["name"] for arm in study["arms"]] == ["no", "=1+1 é", "two_phase"]
    assert study["arms"][0]["sweep"] == {"train.learning_rate": [1e-5, 1e-7]}
    runs = pd.read_parquet(folder / "runs")
    assert runs.run_id.nunique() == len(runs) == 16
    rates = {json.loads(text)["train"]["learning_rate"] for text in runs.settings}
    assert rates == {1e-3, 1e-5, 1e-7}
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2


def test_explain_takes_a_run_id_and_its_costs_sum_to_the_regret(folder):
    final = "update == 20 and decoding == 'greedy' and group == 'all'"
    row = pd.read_parquet(folder / "evals").query(final).iloc[0]
    explained = json.loads(
        subprocess.check_output([BINARY, "explain", folder, row.run_id, "--json"])
    )

    def cost(branches):
        return sum(branch["cost"] + cost(branch["children"]) for branch in branches)

    assert cost(explained["tree"]) == pytest.approx(row.regret, abs=1e-10)


def test_stored_weights_give_the_stored_greedy_value(folder):
    """Plays every titration case with NumPy, from the documented layout alone."""
    weights = {k: v for path in (folder / "weights").iterdir() for k, v in load_file(path).items()}
    env = yaml.safe_load((folder / "study.yaml").read_text())["env"][1]
    row = pd.read_parquet(folder / "evals").query(
        "condition == 'titration/=1+1 é' and seed == 1 and update == 20"
        " and decoding == 'greedy' and group == 'all'"
    )
    names, commits = [f["name"] for f in env["findings"]], len(env["actions"])
    prevalence = np.array([f["prevalence"] for f in env["findings"]])
    utility = {state["name"]: state["utility"] for state in env["states"]}

    def choose(asked, present):
        x = np.concatenate([[1], asked & present, asked & ~present, [0]])
        for layer in range(3):
            name = f"{row.run_id.item()}.layers.{layer}"
            x = weights[f"{name}.weight"] @ (np.maximum(x, 0)) + weights[f"{name}.bias"]
        x[commits:][asked] = -np.inf
        return x.argmax()

    value = 0
    for case in np.ndindex(*[2] * len(names)):
        present, asked = np.array(case, bool), np.zeros(len(names), bool)
        scores = {
            score["name"]: sum(n * present[names.index(f)] for f, n in score["points"].items())
            for score in env["scores"]
        }
        rules = env["families"][0]["rules"]
        state = next(rule["state"] for rule in rules if eval(rule.get("when", "True"), scores))
        while (action := choose(asked, present)) >= commits:
            asked[action - commits] = True
        earned = utility[state][action] - env["ask_cost"] * asked.sum()
        value += np.where(present, prevalence, 1 - prevalence).prod() * earned
    assert value == pytest.approx(row.value.item(), abs=1e-9)
