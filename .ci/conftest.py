import io
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

BINARY = Path(__file__).resolve().parent.parent / "bin/rewardlab"
# Names that a spreadsheet, a browser, TeX or a file system would like to act on.
AWKWARD = """
name: <i>awkward</i>
description: </p><script>document.title = 'ran'</script>
env:
  - titration
  - name: ../x
    max_turns: 3
    ask_cost: 0.01
    actions: [{name: <b>wait}, {name: "act%", role: escalation}]
    states:
      - {name: fine, group: low, utility: [1, 0]}
      - {name: ill, group: moderate, utility: [-1, 1]}
    findings: [{name: cough, prevalence: 0.3}, {name: noise, prevalence: 0.5}]
    families: [{name: all, rules: [{when: cough, state: ill}, {state: fine}]}]
seeds: 12
policy: {hidden: [8]}
train: {updates: 30, learning_rate: 0.02}
eval: {every: 10, cases: 16, samples: 4, episodes: 6}
arms:
  - name: =1+1
  - {name: <b>, sweep: {reward.information_gain: [0.1, 0.5]}}
  - {name: a_b & 50%, train: {schedule: two_phase}}
  - {name: ../x, train: {scale_rewards: none}}
  - {name: λ ± é 日本, train: {beta: 1}}
  - name: an arm whose name is far too long for any one line of any figure_and_has_few_spaces_in_it
    train: {beta: 0}
claims:
  - {name: "#1 $x^2$", metric: asks, treatment: <b>, control: =1+1, expect: higher}
  - {name: flag, metric: collapsed, treatment: <b>, control: =1+1, expect: lower}
  - {name: same, metric: value, treatment: ../x, control: start, expect: same, margin: 0.1}
"""


class Folder:
    def __init__(self, path):
        self.path = path

    def export(self, table, *flags, form="csv"):
        command = [BINARY, "export", self.path, "--table", table, "--format", form, *flags]
        return subprocess.check_output(command, text=True)

    def frame(self, table):
        return pd.read_json(io.StringIO(self.export(table, form="json")), precise_float=True)


def trained(root, *arguments):
    subprocess.run([BINARY, "run", *arguments, "--out", "out"], cwd=root, check=True)
    subprocess.run([BINARY, "report", "out"], cwd=root, check=True)
    return Folder(root / "out")


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    root = tmp_path_factory.mktemp("awkward")
    (root / "study.yaml").write_text(AWKWARD)
    return trained(root, "study.yaml")


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    """The real study's conditions and claims, trained briefly."""
    brief = ["seeds=2", "train.updates=10", "eval.every=5", "eval.cases=16"]
    return trained(tmp_path_factory.mktemp("paper"), "paper", *(f"--set={s}" for s in brief))


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
