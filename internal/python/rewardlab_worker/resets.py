"""Calls an environment's reset with a case."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from rewardlab_worker.callers import Function, settled
from rewardlab_worker.columns import Message


@functools.cache
def accepts(function: Function, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


@functools.cache
def spelt_for(function: Function, keyword: str) -> str:
    """Lets the column `Max Level` stand for the parameter `max_level`."""
    parameters = inspect.signature(function).parameters
    folded = keyword.lower().replace(" ", "_")
    return folded if keyword not in parameters and folded in parameters else keyword


def reset_keywords(reset: Function, seed: int, keywords: Message) -> Message:
    """Gives it the seed if it takes one. Keywords that it lacks go into any `options` of its."""
    function = getattr(reset, "__func__", reset)
    keywords = {spelt_for(function, key): item for key, item in keywords.items()}
    lacking = {key: item for key, item in keywords.items() if not accepts(function, key)}
    lacking.pop("seed", None)
    if lacking and accepts(function, "options"):
        keywords = {key: keywords[key] for key in keywords if key not in lacking}
        keywords["options"] = lacking | keywords.get("options", {})
    if accepts(function, "seed"):
        return {"seed": seed} | keywords
    return {key: keywords[key] for key in keywords if key != "seed"}


def call_reset(env: Any, method: str, seed: int, keywords: Message) -> Any:
    reset = getattr(env, method)
    return settled(reset(**reset_keywords(reset, seed, keywords)))
