"""An environment in Python with the keys of its definition, and one episode of it."""

from __future__ import annotations

import contextlib
import copy
import functools
import hashlib
import importlib
import inspect
import math
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rewardlab_worker import generators
from rewardlab_worker.actions import filled_in, refuse_too_many
from rewardlab_worker.callers import Function, Refusal, finite, settled
from rewardlab_worker.columns import Message
from rewardlab_worker.kinds import kind_of
from rewardlab_worker.loading import load, load_function
from rewardlab_worker.plain import plain
from rewardlab_worker.played import RISKS, Played, field_of, snapshot
from rewardlab_worker.verbs import Result, Verbs

PRICE = re.compile("reward|bonus|penalt|cost|credit", re.IGNORECASE)


class Environment:
    """Its definition is described in internal/live/protocol.go."""

    def __init__(self, definition: Message, keeps_episodes: bool) -> None:
        self.definition = definition
        self.maker = maker_of(definition)
        functions = {key: load_function(code) for key, code in definition["functions"].items()}
        self.functions = functions
        self.observe = functions.get("observe")
        self.lists_open_actions = "actions" in functions
        self.keeps_episodes = keeps_episodes or "value" in functions or "group" in functions

        self.first = self.make(seed=0)
        with generators.seeded(0):
            self.kind = kind_of(self.first, definition["example"] or {})
        self.limit = definition["max_turns"] or self.kind.limit
        self.reuses = definition["reuse"] and self.kind.can_be_reused
        self.actions: Sequence[Any] = []
        self.names: list[str] = []
        self.read_fields: list[list[str]] | None = definition["read_fields"]  # by each verb
        if not self.lists_open_actions:
            self.actions, self.names = self.fixed_actions()

    def make(self, seed: int) -> Any:
        with generators.seeded(seed):
            return settled(self.maker(**copy.deepcopy(self.definition["args"] or {})))

    def fixed_actions(self) -> tuple[Sequence[Any], list[str]]:
        listed = self.definition["actions"]
        if listed is None:
            listed = self.own_actions()
        elif isinstance(listed, list):
            listed = filled_in(listed, self.definition["texts"])
        return self.named(listed)

    def own_actions(self) -> Sequence[Any]:
        verbs = Verbs(self.kind.fields(self.definition["texts"]))
        if not verbs.are_worth_sorting_out():
            return self.kind.actions(self.first, self.definition["texts"])
        self.read_fields = self.read_fields or verbs.find_fields(self.try_out)
        return verbs.actions(self.read_fields)

    def try_out(self, seed: int, actions: Sequence[Any]) -> list[Result]:
        """An error ends the episode, and is left for the check to show."""
        episode = Episode(self, 0, seed, self.definition["example"] or {})
        episode.env = self.first if self.reuses else self.make(seed)
        results: list[Result] = []
        with generators.seeded(seed), contextlib.suppress(Exception):
            episode.reset()
            while len(results) < len(actions) and not episode.verdict:
                episode.step(actions[len(results)])
                seen = plain(episode.seen)
                parts = seen if isinstance(seen, dict) else {"(observation)": seen}
                results.append(parts | {"(reward)": episode.reward, "(verdict)": episode.verdict})
        return results

    def named(self, listed: Any) -> tuple[Sequence[Any], list[str]]:
        """Takes a list of actions, or a map from their names."""
        given = list(map(str, listed)) if isinstance(listed, Mapping) else []
        actions = self.kind.completed(list(listed.values() if given else listed))
        refuse_too_many(len(actions))
        names = given + [self.name_of(one) for one in actions[len(given) :]]
        return actions, names

    def name_of(self, action: Any) -> str:
        name = self.kind.name_of(action)
        return str(self.definition["action_names"].get(name, name))

    def describe(self) -> Message:
        own = type(self.kind.unwrapped(self.first))
        file = getattr(sys.modules.get(own.__module__), "__file__", None) or ""
        is_in_module = file and not self.definition["python"].get("path")
        return {
            "kind": self.kind.name,
            "actions": self.names,
            "read_fields": self.read_fields,
            "limit": self.limit,
            "instructions": inspect.cleandoc(own.__doc__ or "").partition("\n\n")[0],
            "has_reward": self.kind.name != "TRL" or hasattr(self.first, "get_reward"),
            "digest": hashlib.sha256(Path(file).read_bytes()).hexdigest() if is_in_module else "",
            "arguments": prices_of(self.maker, self.definition["args"] or {}),
        }

    def read(self, key: str, played: Played) -> Any:
        """Returns the `value` or the `group` of an episode."""
        if key in self.functions:
            return settled(self.functions[key](played))
        return field_of(played, key, self.definition[key])

    def judge(self, played: Played) -> tuple[float, int]:
        """Returns an episode's value, and the number of its risk group."""
        value, group = 0.0, "low"
        if self.definition["value"] or "value" in self.functions:
            value = finite(self.read("value", played), "gave the `value`")
        if self.definition["group"] or "group" in self.functions:
            group = self.read("group", played)
        if str(group).lower() not in RISKS:
            raise Refusal(f"gave the `group` {group!r:.100}, which is not low, moderate or high")
        return value, RISKS.index(str(group).lower())


def prices_of(maker: Function, given: Message) -> dict[str, float]:
    """Returns the keywords that may be set to 0, to see whether they change only the pay.

    A whole number could as well be a size or a switch, so its name must say that it is a price.
    """
    defaults = {}
    with contextlib.suppress(ValueError):  # It has no signature.
        parameters = inspect.signature(maker).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {
        name: value
        for name, value in (defaults | given).items()
        if (type(value) is float or (type(value) is int and PRICE.search(name)))
        and math.isfinite(value)
        and value != 0
    }


def maker_of(definition: Message) -> Function:
    code = definition["python"]
    if code.get("module") == "gym":
        return functools.partial(make_with_gymnasium, code["name"], definition["max_turns"] or None)
    if definition["is_registered"]:
        return functools.partial(load_function(code | {"name": "make"}), code["name"])
    found = load(code)
    if inspect.isclass(found) or (callable(found) and not hasattr(found, "reset")):
        return found  # type: ignore[no-any-return]
    if definition["args"]:
        raise Refusal("is an object, which takes no `args`; name its class")
    return functools.partial(copy.deepcopy, found)


def make_with_gymnasium(name: str, limit: int | None, /, **args: Any) -> Any:
    gymnasium = importlib.import_module("gymnasium")
    try:
        return gymnasium.make(name, max_episode_steps=limit, disable_env_checker=True, **args)
    except gymnasium.error.UnregisteredEnv as error:
        raise Refusal(
            f"is not registered: {error}\nName any package that registers it, as in gym:PACKAGE:ID."
        ) from None


class Episode:
    """One play of a case. It goes back by playing its picks again, since no copy can be trusted."""

    def __init__(self, environment: Environment, number: int, seed: int, keywords: Message) -> None:
        self.environment = environment
        self.number = number
        self.seed = seed
        self.keywords = keywords
        self.env: Any = None
        self.picks: list[int] = []  # each among the actions that were open
        self.turn = -1  # before the reset
        self.generator_states: list[Any] = []

        # These describe the last step.
        self.shown: Any = None
        self.seen: Any = None
        self.reward = 0.0
        self.open = environment.actions
        self.open_names: list[str] = []
        self.verdict: tuple[float, int] | None = None

    def catch_up(self) -> None:
        if self.turn < 0:
            self.reset()
        while self.turn < len(self.picks):
            self.step(self.open[self.picks[self.turn]])

    def reset(self) -> None:
        keywords = copy.deepcopy(self.keywords) if self.keywords else {}
        observation, info = self.environment.kind.reset(self.env, self.seed, keywords)
        self.turn = 0
        self.verdict = None
        case = {"seed": self.seed} | self.keywords
        self.played = Played(case, [], [], [], [], False, False, self.env)
        if self.environment.keeps_episodes:
            self.keep(observation, info)
        self.shown = None
        self.look(observation, info)

    def step(self, action: Any) -> None:
        environment = self.environment
        observation, reward, terminated, truncated, info = environment.kind.step(self.env, action)
        self.turn += 1
        self.reward = finite(reward, "gave the reward")
        ends = terminated or truncated or self.turn == environment.limit
        if ends:
            self.reward += finite(environment.kind.closing_reward(self.env), "gave the reward")
        if environment.keeps_episodes or ends:
            self.played.actions.append(action)
            self.played.rewards.append(self.reward)
            self.keep(observation, info)
        if ends:
            self.played.terminated = bool(terminated)
            self.played.truncated = bool(truncated or not terminated)
            self.verdict = environment.judge(self.played)
        self.look(observation, info)

    def keep(self, observation: Any, info: Any) -> None:
        if self.environment.keeps_episodes:
            observation, info = snapshot(observation), snapshot(info)
        self.played.observations.append(observation)
        self.played.infos.append(info)

    def look(self, observation: Any, info: Any) -> None:
        environment = self.environment
        earlier = self.shown
        self.shown = environment.kind.shown(observation, info)
        if environment.observe:
            self.seen = settled(environment.observe(self.shown))
        else:
            self.seen = environment.kind.seen(self.shown, earlier)
        if environment.lists_open_actions and not self.verdict:
            listed = settled(environment.functions["actions"](self.shown))
            if listed is None or isinstance(listed, str):
                raise Refusal(f"has an `actions` that returned {listed!r:.100}, and not a list")
            self.open, self.open_names = environment.named(listed)
            if not self.open:
                raise Refusal("has an `actions` that left none open, though the episode goes on")
