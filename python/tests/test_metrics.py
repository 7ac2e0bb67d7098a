"""A study's own metrics, beside those that every environment has."""

import numpy as np
import pytest
from conftest import ROOT, study

import rewardlab


def test_a_formula_and_a_function_measure_what_the_built_in_metrics_do():
    metrics = {
        "spent": "cost",
        "right": lambda episode: episode.correct,
        "asks_if_right": lambda completions, asked, correct, **_: [
            len(questions) if is_right else None
            for questions, is_right in zip(asked, correct, strict=True)
        ],
        "asks_and_right": lambda episode: len(episode.asked) * episode.correct,
    }
    plain = rewardlab.run(study(), "plain").table("runs")
    runs = rewardlab.run(study(metrics=metrics)).table("runs")
    assert runs.value.tolist() == plain.value.tolist()  # They pay nothing.
    for group in "", "_low", "_high":
        assert np.allclose(runs["spent" + group], runs["cost" + group])
        assert np.allclose(runs["right" + group], runs["accuracy" + group])
    assert np.allclose(runs.cost, 0.03 * runs.asks)
    assert np.allclose(runs.asks_if_right, runs.asks_and_right / runs.accuracy)


def test_an_environment_in_python_has_a_function_of_its_episodes():
    env = {"python": f"{ROOT}/examples/environments/courier.py:Courier", "value": "score"}
    brief = {"name": "s", "seeds": 1, "train": {"updates": 2}, "eval": {"cases": 16}}
    metrics = {"paid": lambda episode: sum(episode.rewards)}
    results = rewardlab.run({**brief, "env": env, "metrics": metrics})
    runs = results.table("runs")
    assert runs.paid.item() == pytest.approx(runs.reward.item())
    methods = results.table("methods").methods.item()
    assert "is the Python code courier.py:Courier." in methods
    assert "on 16 draws of a case, once each" in methods
    assert "collapsed" not in methods


def test_figures_take_the_options_of_a_study(tmp_path):
    results = rewardlab.run(study(arms=[{"name": "a, b"}, {"name": "c", "train": {"beta": 0}}]))
    paths = results.write_figures(tmp_path, width="column", arms=["a, b"], labels={"a, b": "Mine"})
    curves = tmp_path / "curves-refill.svg"
    assert curves in paths
    assert ">Mine<" in curves.read_text() and ">c<" not in curves.read_text()
