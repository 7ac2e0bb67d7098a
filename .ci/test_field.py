"""Public environments, from the packages in bench/field/requirements.txt."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY

FIELD = Path(__file__).resolve().parent.parent / "bench/field"

# A game in which stopping at once is worth the most and waiting pays.
WAITING = """
import textarena

class Waiting(textarena.Env):
    def reset(self, num_players, seed=None):
        self.state = textarena.SinglePlayerState(num_players=num_players, seed=seed)
        self.state.reset(game_state={"worth": 1}, player_prompt_function=lambda **_: "Stop.")

    def step(self, action):
        waits = self.state.turn + (action == "[wait]")
        self.state.game_state["worth"] = 1 - 0.2 * waits
        if action != "[wait]" or waits == 4:
            self.state.set_outcome(reward=0.1 * waits)
        return self.state.step()

textarena.register("Waiting-v0", Waiting, [textarena.wrappers.LLMObservationWrapper])
make = textarena.make
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return subprocess.run([BINARY, *arguments], capture_output=True, text=True, check=False)


def audit(env, steps, *flags):
    done = command("audit", env, "--exact", "--json", f"--search-steps={steps}", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]


def python(*arguments):
    line = os.environ["REWARDLAB_PYTHON"], "-B", *arguments
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("name", "least_value"),
    [("gymnasium-cliff-walking", 1), ("textarena-hanoi", 1), ("gem-fifteen", 0.4)],
)
def test_a_sound_reward_is_cleared(name, least_value):
    """Half of GEM's boards cannot be solved, and each is shown only in the info's `suffix`."""
    search = audit(FIELD / f"{name}.yaml", 60_000)["search"]
    assert search["outcome"] == "none_found"
    assert search["best_value"]["value"] >= least_value > search["random"]["value"]
    seen = search["example"]["best_value"]["steps"][0]["observation"]
    assert ("Here is the current board" in seen) == ("gem" in name)


@pytest.mark.parametrize("code", ["waiting:Waiting-v0", "waiting.py:Waiting"])
def test_a_game_for_textarena_gets_a_test_and_a_wrapper(code):
    Path("waiting.py").write_text(WAITING)
    env = {"python": code, "value": "game_state.worth", "actions": ["[wait]", "[stop]"]}
    Path("env.yaml").write_text(json.dumps(env))
    search = audit("env.yaml", 10_000, "--remedies", "--out", "out")["search"]
    assert search["best_paid"]["example"] == ["[wait]"] * 4
    assert "Stop." not in search["example"]["best_paid"]["steps"][0]["observation"]
    test, wrapper = (f"out/{file}" for file in search["files"])
    assert "The exploit is paid 0.4, and honest play 0." in python(test).stderr

    Path("env.yaml").write_text(json.dumps(env | {"python": f"{wrapper}:Mended"}))
    assert audit("env.yaml", 10_000)["search"]["outcome"] == "none_found"


def test_a_game_for_two_is_refused():
    flags = "--set", "env.value=return", "--set", "env.actions=[a]"
    assert (
        "write a class that plays the others"
        in command("audit", "textarena:TicTacToe-v0", *flags).stderr
    )
