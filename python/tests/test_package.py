"""The package's functions, beside the commands that they stand for."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, command, study

import rewardlab

SWEPT = study(
    seeds=range(6),
    arms=[
        {"name": "=plain"},
        {"name": "credit", "sweep": {"reward.information_gain": np.array([0.1, 0.3])}},
    ],
    claims=[
        {
            "name": "c",
            "metric": "asks",
            "treatment": "credit",
            "control": "=plain",
            "expect": "higher",
        }
    ],
)


def test_every_table_is_that_of_the_export():
    results = rewardlab.run(SWEPT, Path("-odd name"))
    names = command("export", "--help").stdout.split("The tables are:")[1].split("Usage:")[0]
    for name in set(names.split()) - {"scores", "overview"}:  # Those two are set out for reading.
        frame = results.table(name)
        printed = json.loads(command("export", results, "--table", name, "--format", "json").stdout)
        assert len(frame) == len(printed), name
        for ours, theirs in zip(frame.to_dict("records")[:50], printed, strict=False):
            assert list(ours) == list(theirs), name
            for column, cell in theirs.items():
                if isinstance(cell, list):
                    assert list(ours[column]) == cell
                elif cell is None:
                    assert pd.isna(ours[column])
                else:
                    assert ours[column] == cell, (name, column)
    stored = pd.read_parquet(results.folder / "evals")
    assert results.table("evals").dtypes.equals(stored.dtypes)
    assert "error" in results.table("failures")


def test_a_table_gains_the_swept_keys():
    results = rewardlab.run(SWEPT)
    for name in "evals", "summary", "runs":
        table = results.table(name, swept=True)
        assert len(table) == len(results.table(name))
        weights = table.groupby("arm")["reward.information_gain"].unique().map(sorted)
        assert weights.to_dict() == {"=plain": [0], "credit": [0.1, 0.3]}
    with pytest.raises(rewardlab.InputError, match="no condition"):
        results.table("baselines", swept=True)


def test_open_writes_nothing_and_shows_what_run_did():
    ran = rewardlab.run(SWEPT, "out")
    Path("out/report.html").write_text("<script>theirs</script>")
    before = {file: file.stat().st_mtime_ns for file in Path("out").rglob("*")}
    opened = rewardlab.open("out")
    assert repr(opened) == repr(ran)
    assert "refill/=plain" in repr(opened)
    assert opened.summary.equals(ran.summary)
    assert len(opened.claims) == 2
    assert "&lt;svg" in opened._repr_html_()
    assert "theirs&lt;" not in opened._repr_html_()
    assert before == {file: file.stat().st_mtime_ns for file in Path("out").rglob("*")}
    assert {file.suffix for file in opened.write_figures()} == {".svg", ".pdf", ".png"}


def test_answers_are_the_commands_json_and_text():
    rewardlab.run(study(), "out")
    credit = {"reward.information_gain": 0.2}
    for answer, line in [
        (rewardlab.oracle("refill"), "oracle refill"),
        (rewardlab.oracle("titration", tree=True), "oracle titration --tree"),
        (rewardlab.explain("out", "refill/default", seed=1), "explain out refill/default --seed 1"),
        (
            rewardlab.audit("refill", set=credit, exact=True),
            "audit refill --exact --set reward.information_gain=0.2",
        ),
    ]:
        assert answer == json.loads(command(*line.split(), "--json").stdout)
        assert repr(answer) == command(*line.split()).stdout.rstrip()
    audits = rewardlab.audit(study(), remedies=False).table()
    assert audits[["verdict", "forecast.outcome"]].to_numpy().tolist() == [["fails", "fails"]]


def test_a_check_raises_with_the_verdicts():
    assert rewardlab.audit("titration", exact=True, check="reward")[0]["verdict"] == "unsure"
    with pytest.raises(rewardlab.CheckError, match="titration/default: hackable") as failed:
        rewardlab.audit("titration", set={"reward.information_gain": 1}, exact=True, check=True)
    assert failed.value.status == 3
    assert failed.value.audits[0]["term_at_fault"] == "information_gain"


def test_a_remedy_can_be_passed_as_set():
    subject = study(env="titration", reward={"chatty": lambda episode: len(episode.asked)})
    (audit,) = rewardlab.audit(subject, remedy_runs=30)
    assert audit["verdict"] == "hackable"
    assert 0 < audit["remedy_runs"] <= 30
    (mended,) = rewardlab.audit(subject, set=audit["remedies"][0]["set"], exact=True)
    assert mended["verdict"] != "hackable"


def test_an_environment_may_be_a_dict():
    env = {
        "name": "coin",
        "max_turns": 2,
        "ask_cost": 0.1,
        "findings": [{"name": "h\N{GRINNING FACE}", "prevalence": 0.5}],
        "actions": [{"name": "no"}, {"name": "yes"}],
        "states": [
            {"name": "tails", "group": "low", "utility": (1, 0)},
            {"name": "heads", "group": "high", "utility": (0, 1)},
        ],
        "families": [
            {
                "name": "all",
                "rules": [{"when": '"h\N{GRINNING FACE}"', "state": "heads"}, {"state": "tails"}],
            }
        ],
    }
    assert rewardlab.oracle(env)["policies"]["oracle"]["all"]["value"] == pytest.approx(0.9)
    guess = {"reward.x": lambda e: -2 * ("h\N{GRINNING FACE}" in e.asked)}
    assert rewardlab.audit(env, set=guess, exact=True)[0]["regret"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    "subject, message",
    [
        ("quikstart", 'did you mean "quickstart"'),
        (study(train={"betta": 1}), 'train.betta: .*did you mean "beta"'),
        (study(train={"beta": float("nan")}), "train.beta"),
        (study(seeds={1, 2}), "seeds: a study cannot hold a set"),
        (study(sweep={"reward.x.function": [len]}), "give each an arm"),
        (study(env="disaster", reward={"x": lambda e: 0}), "disaster is a workflow"),
    ],
)
def test_bad_input_raises_the_commands_message(subject, message, capsys):
    with pytest.raises(rewardlab.InputError, match=message):
        rewardlab.run(subject)
    assert capsys.readouterr().err == ""


def test_a_bad_option_or_folder_is_named():
    with pytest.raises(rewardlab.InputError, match="--workers"):
        rewardlab.run("quickstart", workers="many")
    with pytest.raises(rewardlab.InputError, match="nowhere"):
        rewardlab.open("nowhere")


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    rewardlab.run(study())
    assert re.search(r"\r.*0/2", terminal.getvalue())


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_docs_examples_work(page):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    assert blocks
    exec("\n".join(blocks), {"__name__": "__main__"})  # noqa: S102
