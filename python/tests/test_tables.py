import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import study

import rewardlab


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    ill = random.random(300) < 0.3
    cases = pd.DataFrame(
        {
            "size": random.normal(2 * ill).astype("float32"),
            "site": pd.Categorical(np.where(random.random(300) < 0.2 + 0.5 * ill, "left", "right")),
            "smoker": random.random(300) < 0.5,
            "seen": pd.date_range("2020-01-01", periods=300),
            "ill": ill.astype(int),
        }
    )
    cases.loc[::10, "size"] = np.nan
    return cases


def env(cases):
    return {
        "name": "clinic",
        "ask_cost": 0.01,
        "max_turns": 3,
        "cases": cases,
        "findings": [
            {"name": "smoker", "known": True},
            {"name": "size", "cuts": [0.5, 1.5]},
            {"name": "site"},
        ],
        "actions": [{"name": "wait"}, {"name": "treat"}],
        "states": [
            {"name": "0", "group": "low", "utility": [1, 0]},
            {"name": "1", "group": "high", "utility": [-1, 1]},
        ],
    }


def test_a_frame_is_the_same_as_its_csv_and_its_parquet(frame):
    frame.to_csv("cases.csv", sep=";", decimal=",")
    frame.to_parquet("cases.parquet")
    sources = [{"file": file, "state": "ill"} for file in (frame, "cases.csv", "cases.parquet")]
    sources.append(frame.rename(columns={"ill": "state"}))
    answers = [rewardlab.oracle(env(cases)) for cases in sources]
    assert all(answer["policies"]["oracle"]["all"]["asks"] > 1 for answer in answers)
    assert answers[0] == answers[1] == answers[2]
    assert answers[3]["held_out_intervals"]["oracle"]["all"]["rows"] == 90

    with pytest.raises(rewardlab.InputError, match="'file': frame, 'state'"):
        rewardlab.oracle(env(frame))


def test_a_function_reads_named_values_as_a_formula_does(frame):
    def thorough(episode):
        assert episode.answers["smoker"] in ("True", "False")
        return float(episode.findings["site"] == "left" and "size" in episode.answers)

    formula = {"term": "expression", "formula": 'answer("site") == "left" and asked("size")'}
    arms = [
        {"name": "function", "reward": {"thorough": thorough}},
        {"name": "formula", "reward": {"thorough": formula}},
    ]
    results = rewardlab.run(study(env=env({"file": frame, "state": "ill"}), arms=arms), "out")
    for table, column in ("terms", "mean"), ("audits", "earns"):
        by_arm = results.table(table).groupby("arm")[column].sum()
        assert by_arm["function"] == pytest.approx(by_arm["formula"])
        assert by_arm["function"] > 0

    (stored,) = Path("out/cases").iterdir()
    assert set(pd.read_parquet(stored)) == {"ill", "split", "size", "site", "smoker"}
    assert set(pd.read_parquet("out/answers").query("finding == 'size'").value) <= {
        "under 0.5",
        "0.5 to under 1.5",
        "1.5 or more",
        "unknown",
    }
    rows = json.loads(Path("out/manifest.json").read_text())["conditions"][0]["rows"]
    assert rows["training"]["all"] == 210
