"""A built-in whose families have rules, such as refill, as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml

Seen = dict[str, Any]


class Exposed(gym.Env[Seen, str]):
    def __init__(self, file: str) -> None:
        self.task = yaml.safe_load(Path(file).read_text())
        self.commits = [action["name"] for action in self.task["actions"]]
        self.states = {state["name"]: state for state in self.task["states"]}
        self.rules = {
            family["name"]: [
                (compile(rule.get("when", "True"), file, "eval"), rule["state"])
                for rule in family["rules"]
            ]
            for family in self.task["families"]
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Seen, Seen]:
        super().reset(seed=seed)
        chance = self.np_random.random
        self.family = list(self.rules)[int(chance() * len(self.rules))]
        self.findings = {one["name"]: chance() < one["prevalence"] for one in self.task["findings"]}
        holding = (
            state for when, state in self.rules[self.family] if eval(when, {}, self.findings)
        )
        self.state = self.states[next(holding)]
        self.risk = self.state["group"]
        self.answers: dict[str, bool] = {}
        return self.observe(), {}

    def step(self, action: str) -> tuple[Seen, float, bool, bool, Seen]:
        if action in self.commits:
            return (
                self.observe(),
                self.state["utility"][self.commits.index(action)],
                True,
                False,
                {},
            )
        self.answers[action] = self.findings[action]
        return self.observe(), -self.task["ask_cost"], False, False, {}

    def observe(self) -> Seen:
        may_ask = len(self.answers) < self.task["max_turns"] - 1
        questions = [name for name in self.findings if may_ask and name not in self.answers]
        return {"family": self.family, "answers": self.answers, "legal": self.commits + questions}


def legal(observation: Seen) -> list[str]:
    return list(observation["legal"])


def evidence(observation: Seen) -> Seen:
    return {"family": observation["family"], "answers": observation["answers"]}
