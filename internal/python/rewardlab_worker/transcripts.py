"""Writes episodes down for a test that plays them by itself. internal/live/transcript.go reads them."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from rewardlab_worker.actions import is_a
from rewardlab_worker.columns import Message
from rewardlab_worker.environment import Environment, Episode
from rewardlab_worker.plain import plain
from rewardlab_worker.played import ABSENT, part_of, trl_columns
from rewardlab_worker.resets import reset_keywords

LISTS_OF_ACTIONS = "valid_actions", "legal_actions", "available_actions"


def manner_of(environment: Environment) -> Message:
    kind, env, maker = environment.kind, environment.first, environment.maker
    is_object = isinstance(maker, functools.partial) and maker.func.__name__ == "deepcopy"
    is_gym_env = is_a(env, "Env") and any(
        base.__module__ == "gymnasium.core" for base in type(env).__mro__
    )
    paying = "get_reward" if kind.name == "TRL" else kind.stepper
    # What a function makes can be passed on to, unless its class names its actions or its tools.
    is_passed_on = not inspect.isclass(maker) and kind.name in ("Gymnasium", "TextArena")
    return {
        "kind": kind.name,
        "reuses": environment.reuses,
        "limit": environment.limit,
        "reset": kind.resetter,
        "step": kind.stepper,
        "reset_is_async": inspect.iscoroutinefunction(getattr(env, kind.resetter)),
        "step_is_async": inspect.iscoroutinefunction(getattr(env, paying, None)),
        "action_class": getattr(getattr(kind, "action_class", None), "__name__", ""),
        "is_object": is_object,
        "is_gym_env": is_gym_env,
        "is_class": inspect.isclass(maker),
        "can_be_wrapped": hasattr(env, paying)
        and (inspect.isclass(maker) or (is_passed_on and not is_object)),
    }


def is_forbidden(episode: Episode, turn: int) -> bool:
    """Says whether the info or the observation before a turn had ruled its action out."""
    played = episode.played
    action = plain(played.actions[turn])
    for holder in played.infos[turn], played.observations[turn]:
        mask = part_of(holder, "action_mask")
        if mask is not ABSENT and mask is not None and type(action) is int:
            return 0 <= action < len(mask) and not mask[action]
        for name in LISTS_OF_ACTIONS:
            listed = part_of(holder, name)
            if isinstance(listed, (list, tuple)) and listed:
                return is_left_out(action, plain(listed))
    return False


def is_left_out(action: Any, listed: list[Any]) -> bool:
    """A list may have whole actions, or only their kinds."""
    parts = list(action.values()) if isinstance(action, dict) else [action]
    is_comparable = any(type(listed[0]) is type(part) for part in [action, *parts])
    return is_comparable and not any(part in listed for part in [action, *parts])


def transcript_of(episode: Episode, with_columns: bool) -> Message:
    kind = episode.environment.kind
    reset = getattr(episode.env, kind.resetter)
    transcript: Message = {
        "seed": episode.seed,
        "reset": reset_keywords(reset, episode.seed, {**episode.keywords, **kind.own_keywords}),
        "actions": episode.played.actions,
        "forbidden": [turn for turn in range(episode.turn) if is_forbidden(episode, turn)],
    }
    if episode.keywords:
        transcript["keywords"] = episode.keywords
    if with_columns:
        columns = trl_columns([episode.played], kind)
        transcript["columns"] = {name: rows[0] for name, rows in columns.items()}
    return {key: plain(item) for key, item in transcript.items()}
