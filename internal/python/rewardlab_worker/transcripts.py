"""Writes episodes down for a test that plays them by itself. internal/live/transcript.go reads them."""

from __future__ import annotations

import functools
import inspect

from rewardlab_worker.actions import is_a
from rewardlab_worker.environment import Environment, Episode
from rewardlab_worker.episodes import Message
from rewardlab_worker.kinds import reset_keywords
from rewardlab_worker.plain import plain
from rewardlab_worker.played import trl_columns


def manner_of(environment: Environment) -> Message:
    kind, env, maker = environment.kind, environment.first, environment.maker
    is_object = isinstance(maker, functools.partial) and maker.func.__name__ == "deepcopy"
    is_gym_env = is_a(env, "Env") and any(
        base.__module__ == "gymnasium.core" for base in type(env).__mro__
    )
    paying = "get_reward" if kind.name == "TRL" else kind.stepper
    return {
        "kind": kind.name,
        "limit": environment.limit,
        "reset": kind.resetter,
        "step": kind.stepper,
        "reset_is_async": inspect.iscoroutinefunction(getattr(env, kind.resetter)),
        "step_is_async": inspect.iscoroutinefunction(getattr(env, paying, None)),
        "action_class": getattr(getattr(kind, "action_class", None), "__name__", ""),
        "is_object": is_object,
        "is_gym_env": is_gym_env,
        "can_be_wrapped": hasattr(env, paying)
        and (inspect.isclass(maker) or (is_gym_env and not is_object)),
    }


def transcript_of(episode: Episode, with_columns: bool) -> Message:
    kind = episode.environment.kind
    reset = getattr(episode.env, kind.resetter)
    transcript: Message = {
        "seed": episode.seed,
        "reset": reset_keywords(reset, episode.seed, episode.keywords),
        "actions": episode.played.actions,
    }
    if episode.keywords:
        transcript["keywords"] = episode.keywords
    if with_columns:
        columns = trl_columns([episode.played], kind)
        transcript["columns"] = {name: rows[0] for name, rows in columns.items()}
    return {key: plain(item) for key, item in transcript.items()}
