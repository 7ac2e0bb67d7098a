"""A table of real cases: the example, and the oracle beside a solver of optimal decision trees."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import BINARY, Folder
from pystreed import CostSpecifier, FeatureCostSpecifier, STreeDCostSensitiveClassifier

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/tumours"


def rewardlab(*arguments):
    return json.loads(subprocess.check_output([BINARY, *arguments, "--json"]))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("example") / "tumours")
    subprocess.run([sys.executable, folder / "fetch.py"], check=True)
    return folder


def test_the_example_runs(example):
    brief = "--set=seeds=2", "--set=train.updates=5", "--set=env.max_turns=3"
    done = rewardlab("run", example / "study.yaml", *brief, "--out", example / "out")
    assert len(done["claims"]) == 4
    assert len(pd.read_parquet(example / "out/cases")) == 569
    methods = Folder(example / "out").frame("methods").methods.item()
    assert "draws, with replacement, from the held-out rows of each risk group (" in methods
    assert "Numbers were cut into bins: " in methods and "The utilities of " in methods
    assert "fresh cases" not in methods and "synthetic" not in methods


@pytest.mark.parametrize(("questions", "ask_cost"), [(2, 0.01), (3, 0.01), (3, 0.05), (4, 0.002)])
def test_the_oracle_equals_an_optimal_tree(example, questions, ask_cost):
    """With two bins to a finding, a policy is a binary tree that pays for each test on its path."""
    table = pd.read_csv(example / "tumours.csv")
    malignant = (table.pop("diagnosis") == "malignant").astype(int)
    cuts = table.median()
    definition = {
        "name": "binary",
        "ask_cost": ask_cost,
        "max_turns": questions + 1,
        "cases": {"file": "tumours.csv", "state": "diagnosis", "holdout": 0},
        "findings": [{"name": name, "cuts": [cut]} for name, cut in cuts.items()],
        "actions": [{"name": "reassure"}, {"name": "operate"}],
        "states": [
            {"name": "benign", "group": "low", "utility": [0, -1]},
            {"name": "malignant", "group": "high", "utility": [-3, 0]},
        ],
    }
    (example / "binary.json").write_text(json.dumps(definition))
    ours = rewardlab("oracle", example / "binary.json")["policies"]["oracle"]["all"]

    tests = [FeatureCostSpecifier(ask_cost, ask_cost, f"f{i}", i, i) for i in range(len(cuts))]
    features = (table >= cuts).astype(int).to_numpy()
    solver = STreeDCostSensitiveClassifier(max_depth=questions)
    solver.fit(features, malignant.to_numpy(), CostSpecifier([[0, 1], [3, 0]], tests))

    def loss(node, row, state):
        if node.is_leaf_node():
            return [[0, 1], [3, 0]][state][node.label]
        child = node.right_child if row[node.feature] else node.left_child
        return ask_cost + loss(child, row, state)

    losses = [loss(solver.get_tree(), *case) for case in zip(features, malignant, strict=True)]
    assert ours["asks"] > 1
    assert -ours["value"] == pytest.approx(sum(losses) / len(losses), abs=1e-12)
