"""What a check finds out about a model, for the results folder to keep."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import transformers

from rewardlab._model.loading import Source
from rewardlab._model.text import end_of_thinking, open_chat


def commit_of(source: Source) -> str:
    """Returns the commit that a name on the hub now stands for, or "" for a folder."""
    if os.path.isdir(source.model):
        return ""
    config = transformers.utils.cached_file(
        source.model, "config.json", revision=source.revision or None
    )
    return Path(str(config)).parent.name


# The rest says why runs are wrong that were stored before a folder kept its models' digests.


def corrections_of_template(tokenizer: Any, options: Mapping[str, Any]) -> list[str]:
    if not tokenizer.chat_template:
        return []
    opening = open_chat(tokenizer, "-", "-", **options)
    another_day = {"today": datetime.date(2001, 2, 3), **options}
    found = {
        "the model's prompt had the date of the day on which it ran": (
            opening != open_chat(tokenizer, "-", "-", **another_day)
        ),
        "moves were taken from where the model's template has it think": (
            bool(end_of_thinking(tokenizer, opening))
        ),
    }
    return [reason for reason, holds in found.items() if holds]


def corrections_of_choice(source: Source, tokenizer: Any) -> list[str]:
    config = transformers.AutoConfig.from_pretrained(source.model, **source.hub_options())
    found = {
        "the tree of transcripts ignored the model's local attention": (
            "local" in getattr(config, "attention_layers", ())
        ),
        "the adapter of the embeddings never learnt": any(
            name.endswith(("embed_tokens", "wte", "wpe", "embed_in", "embeddings"))
            for name in source.target_modules or ()
        ),
    }
    reasons = [reason for reason, holds in found.items() if holds]
    return corrections_of_template(tokenizer, {"enable_thinking": False}) + reasons
