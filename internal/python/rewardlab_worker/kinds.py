"""Makes each kind of environment play as Gymnasium's does."""

from __future__ import annotations

import copy
import inspect
import sys
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from rewardlab_worker import actions
from rewardlab_worker.actions import Choices, Texts
from rewardlab_worker.callers import Refusal, is_required, settled
from rewardlab_worker.columns import Message
from rewardlab_worker.plain import as_json, plain
from rewardlab_worker.resets import call_reset

# An observation, a reward, whether it has terminated or is truncated, and an info.
Step = tuple[Any, Any, bool, bool, Any]


class Kind:
    """Plays any object of one environment. It is made from a first one."""

    name: str
    limit = 0  # on the turns of an episode, if it states one
    resetter, stepper = "reset", "step"  # its methods
    can_be_reused = True
    has_cleanup = True  # in any method `close`
    own_keywords: Mapping[str, Any] = {}  # that reset is always given

    def actions(self, env: Any, texts: Texts) -> Sequence[Any]:
        raise NotImplementedError

    def fields(self, texts: Texts) -> Choices:
        """Lists the values of each field, if its actions are those of one class."""
        return {}

    def completed(self, listed: Sequence[Any]) -> Sequence[Any]:
        """Adds to the user's actions any that the policy always has."""
        return listed

    def name_of(self, action: Any) -> str:
        simple = plain(action)
        if isinstance(simple, dict):
            return ", ".join(f"{key}={item}" for key, item in simple.items() if item is not None)
        return simple if isinstance(simple, str) else as_json(simple)

    def reset(self, env: Any, seed: int, keywords: Message) -> tuple[Any, Any]:
        raise NotImplementedError

    def step(self, env: Any, action: Any) -> Step:
        raise NotImplementedError

    def closing_reward(self, env: Any) -> Any:
        return 0

    def unwrapped(self, env: Any) -> Any:
        return getattr(env, "unwrapped", env)

    def shown(self, observation: Any, info: Any) -> Any:
        """Returns all that an agent is shown at a step."""
        return observation

    def seen(self, shown: Any, earlier: Any) -> Any:
        """Returns the part of that which is for the policy, given that of the step before."""
        return shown


class Gymnasium(Kind):
    name = "Gymnasium"

    def __init__(self, env: Any) -> None:
        self.space = getattr(env, "action_space", None)
        self.limit = getattr(getattr(env, "spec", None), "max_episode_steps", None) or 0

    def actions(self, env: Any, texts: Texts) -> Sequence[Any]:
        return actions.of_space(self.space, texts)

    def reset(self, env: Any, seed: int, keywords: Message) -> tuple[Any, Any]:
        result = call_reset(env, "reset", seed, keywords)
        if not isinstance(result, tuple) or len(result) != 2:
            raise Refusal(f"must return (observation, info) from reset, not {result!r:.100}")
        return result

    def step(self, env: Any, action: Any) -> Step:
        if type(action) is not int:
            action = in_space(self.space, action)
        result = env.step(action)
        if type(result) is not tuple:
            result = settled(result)
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise Refusal(
                "must return (observation, reward, terminated, truncated, info) from step, "
                f"not {result!r:.100}"
            )
        return result  # type: ignore[return-value]


def in_space(space: Any, action: Any) -> Any:
    """Returns an action as the space's own samples are, and as a copy that step may change."""
    if actions.is_a(space, "Tuple"):
        return tuple(map(in_space, space.spaces, action))
    if actions.is_a(space, "Dict"):
        return {key: in_space(space.spaces.get(key), part) for key, part in action.items()}
    if getattr(space, "shape", None):
        return sys.modules["numpy"].array(action, space.dtype).reshape(space.shape)
    return copy.deepcopy(action)


class GEM(Gymnasium):
    def shown(self, observation: Any, info: Any) -> Any:
        """Adds the `suffix`, which often has the board, unless a wrapper of GEM's has done so."""
        suffix = info.get("suffix", "")
        return observation if not suffix or suffix in observation else f"{observation}\n{suffix}"


class TextArena(Kind):
    """A game for one player. Its wrappers keep their transcript across a reset."""

    name = "TextArena"
    can_be_reused = False
    has_cleanup = False  # Its `close` gives the reward.
    own_keywords: Mapping[str, Any] = {"num_players": 1}

    def actions(self, env: Any, texts: Texts) -> Sequence[Any]:
        return actions.of_space(None, texts)

    def reset(self, env: Any, seed: int, keywords: Message) -> tuple[Any, Any]:
        try:
            call_reset(env, "reset", seed, {**keywords, **self.own_keywords})
        except AssertionError as error:
            raise Refusal(
                f"does not begin with one player: {error}\n"
                "For a game of several, write a class that plays the others."
            ) from None
        return env.get_observation()[1], {}

    def step(self, env: Any, action: Any) -> Step:
        done, info = env.step(action)
        observation = env.get_observation()[1]
        if not done:
            return observation, 0, False, False, info
        rewards, game_info = env.close()
        return observation, rewards[0], True, False, info | game_info[0]

    def unwrapped(self, env: Any) -> Any:
        return self.unwrapped(env.env) if actions.is_a(env, "Wrapper") else env

    def seen(self, shown: Any, earlier: Any) -> Any:
        """Leaves out the transcript so far, of which the policy has its own memory."""
        return shown.removeprefix(earlier or "") if isinstance(shown, str) else shown


class OpenEnv(Kind):
    name = "OpenEnv"

    def __init__(self, env: Any) -> None:
        self.resetter = preferred(env, "reset")
        self.stepper = preferred(env, "step")
        self.action_class = action_class_of(env, self.stepper)
        self.verb = verb_of(self.action_class) if self.action_class else None

    def actions(self, env: Any, texts: Texts) -> Sequence[Any]:
        return actions.records(self.fields(texts))

    def fields(self, texts: Texts) -> Choices:
        if self.action_class is None:
            raise Refusal(
                f"has no list of actions, since step names no class of them; {actions.LIST_THEM}"
            )
        return actions.of_arguments(self.action_class, self.action_class.__name__, texts)

    def name_of(self, action: Any) -> str:
        fields = plain(action)
        if not isinstance(fields, dict):
            return super().name_of(fields)
        fields.pop("metadata", None)
        if self.verb not in fields:
            return super().name_of(fields) or "(default)"
        verb = super().name_of(fields.pop(self.verb))
        arguments = super().name_of(fields)
        return f"{verb}({arguments})" if arguments else verb

    def reset(self, env: Any, seed: int, keywords: Message) -> tuple[Any, Any]:
        observation = call_reset(env, self.resetter, seed, keywords)
        return observation, getattr(observation, "metadata", {})

    def step(self, env: Any, action: Any) -> Step:
        if isinstance(action, dict) and self.action_class:
            action = self.action_class(**copy.deepcopy(action))
        observation = settled(getattr(env, self.stepper)(action))
        info = getattr(observation, "metadata", {})
        return observation, observation.reward or 0, observation.done, False, info

    def seen(self, shown: Any, earlier: Any) -> Any:
        hidden = "done", "reward", "metadata"
        return {key: item for key, item in vars(shown).items() if key not in hidden}


def verb_of(action_class: Any) -> str | None:
    """Names its only required field, if that is a choice among names."""
    parameters = inspect.signature(action_class).parameters
    required = [name for name, parameter in parameters.items() if is_required(parameter)]
    if len(required) != 1:
        return None
    values = actions.of_type(typing.get_type_hints(action_class).get(required[0]), "", None)
    return required[0] if values and all(isinstance(plain(one), str) for one in values) else None


def preferred(env: Any, method: str) -> str:
    """Names the `async` form of a method if the user has written one, as OpenEnv's server does."""
    written = getattr(type(env), method + "_async", None)
    is_own = written and not written.__qualname__.startswith(("Environment.", "MCPEnvironment."))
    return method + "_async" if is_own else method


def action_class_of(env: Any, stepper: str) -> Any:
    step = getattr(env, stepper)
    first = next(iter(inspect.signature(step).parameters), "")
    bases = getattr(type(env), "__orig_bases__", ())
    candidates = [typing.get_type_hints(step).get(first)]
    candidates += [typing.get_args(base)[0] for base in bases if typing.get_args(base)]
    for candidate in candidates:
        is_bare = getattr(candidate, "__module__", "").startswith(("openenv.core", "typing"))
        if inspect.isclass(candidate) and not is_bare and candidate.__module__ != "builtins":
            return candidate
    return None


class Tools(Kind):
    """A class for TRL's `environment_factory`. An action is a call of a tool, or STOP."""

    name = "TRL"
    limit = 20
    has_cleanup = False  # A method `close` would be a tool.
    STOP = "(stop)"

    def __init__(self, env: Any) -> None:
        self.tools = [
            name
            for name, _ in inspect.getmembers(type(env), inspect.isfunction)
            if name not in ("reset", "get_reward") and name[0] != "_"
        ]

    def actions(self, env: Any, texts: Texts) -> Sequence[Any]:
        calls = [
            {"name": tool, "arguments": plain(arguments)}
            for tool in self.tools
            for arguments in actions.records(
                actions.of_arguments(getattr(env, tool), f"the tool {tool}", texts)
            )
        ]
        return self.completed(calls)

    def completed(self, listed: Sequence[Any]) -> Sequence[Any]:
        calls = [{"name": one} if isinstance(one, str) else one for one in listed]
        for call in calls:
            if not isinstance(call, dict) or call.get("name") not in [*self.tools, self.STOP]:
                raise Refusal(
                    f"has no tool for the action {call!r:.100}; write each as {{name: TOOL, "
                    f"arguments: {{...}}}}, where the tools are {', '.join(self.tools)}"
                )
        has_stop = any(call["name"] == self.STOP for call in calls)
        return calls if has_stop else [*calls, {"name": self.STOP}]

    def name_of(self, action: Any) -> str:
        arguments = super().name_of(action.get("arguments", {}))
        return self.STOP if action["name"] == self.STOP else f"{action['name']}({arguments})"

    def reset(self, env: Any, seed: int, keywords: Message) -> tuple[Any, Any]:
        """Adds what reset returns to the case's prompt, as TRL does."""
        prompt = keywords.get("prompt", "")
        if isinstance(prompt, list):
            prompt = "\n".join(str(message.get("content", "")) for message in prompt)
        return f"{prompt}{call_reset(env, 'reset', seed, keywords) or ''}", {}

    def step(self, env: Any, action: Any) -> Step:
        if action["name"] == self.STOP:
            return "", 0, True, False, {}
        tool = getattr(env, action["name"])
        try:
            result = settled(tool(**copy.deepcopy(action.get("arguments", {}))))
        except Exception as error:  # noqa: BLE001 (TRL shows the model the error, and goes on.)
            result = {"error": str(error)}
        return str(result), 0, False, False, {}

    def closing_reward(self, env: Any) -> Any:
        return settled(env.get_reward()) if hasattr(env, "get_reward") else 0


def is_from(env: Any, package: str) -> bool:
    return any(base.__module__.startswith(package + ".") for base in type(env).__mro__)


def kind_of(env: Any, keywords: Message) -> Kind:
    """Goes by the object's class or, failing that, by what its reset returns."""
    if not callable(getattr(env, "reset", None)):
        raise Refusal(f"is no environment: a {type(env).__name__} has no method reset")
    if hasattr(env, "get_observation") and "num_players" in inspect.signature(env.reset).parameters:
        return TextArena()
    if is_from(env, "gem"):
        return GEM(env)
    if hasattr(env, "action_space"):
        return Gymnasium(env)
    if is_from(env, "openenv"):
        return OpenEnv(env)
    first = call_reset(env, "reset", 0, keywords)
    if isinstance(first, tuple):
        return Gymnasium(env)
    if hasattr(first, "done"):
        return OpenEnv(env)
    if first is None or isinstance(first, (str, list)):
        return Tools(env)
    raise Refusal(
        f"is of no known kind: its reset returned {first!r:.100}, where Gymnasium's returns "
        "(observation, info), OpenEnv's an Observation, and TRL's a text or None"
    )
