"""Turns transcripts into tokens, through the model's chat template."""

import datetime
import functools
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from rewardlab._model.errors import Refusal

Tokens = tuple[int, ...]

# Some templates tell the model today's date. A run's prompt must be the same on any day.
_TODAY = datetime.date(2024, 7, 26)


def render(tokenizer: Any, instructions: str, case: str) -> str:
    """Returns all that comes before the model's answer."""
    if not tokenizer.chat_template:
        return f"{tokenizer.bos_token or ''}{instructions}\n\n{case}\n\n"
    opening = open_chat(tokenizer, instructions, case, enable_thinking=False)
    return opening + end_of_thinking(tokenizer, opening)


def leaves_think_open(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def end_of_thinking(tokenizer: Any, prompt: str) -> str:
    """Returns what must follow a prompt for the next token to be part of the answer."""
    if leaves_think_open(prompt):
        return "\n</think>\n\n" if prompt.endswith("\n") else "</think>"
    if prompt.endswith("<|start|>assistant") and "<|channel|>final" in str(tokenizer.chat_template):
        return "<|channel|>final<|message|>"
    return ""


def apply_template(
    tokenizer: Any, messages: list[dict[str, str]], today: datetime.date = _TODAY, **options: Any
) -> str:
    template = tokenizer.get_chat_template()
    if "strftime_now" in template:
        options = {"chat_template": _clock_stopped_on(today) + template} | options
    text = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, **options
    )
    return str(text)


def _clock_stopped_on(day: datetime.date) -> str:
    """Returns a macro that hides Transformers' clock. A template can be given no function."""
    fields = {f"%{letter}": day.strftime(f"%{letter}") for letter in "aAbBdHIjmMpSyYzZ"}
    fields |= {"%-d": str(day.day), "%e": str(day.day), "%-m": str(day.month), "%F": str(day)}
    filters = "".join(f"|replace({name!r}, {value!r})" for name, value in fields.items())
    return "{% macro strftime_now(form) %}{{ form" + filters + " }}{% endmacro %}"


def open_chat(tokenizer: Any, instructions: str, case: str, **template_options: Any) -> str:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": case}]
    try:
        return apply_template(tokenizer, messages, **template_options)
    except TemplateError:  # Some templates have no system role.
        messages = [{"role": "user", "content": f"{instructions}\n\n{case}"}]
        return apply_template(tokenizer, messages, **template_options)


class Encoder:
    """Encodes the transcripts of one environment."""

    def __init__(self, tokenizer: Any, instructions: str) -> None:
        self._tokenizer = tokenizer
        self.render = functools.cache(functools.partial(render, tokenizer, instructions))

    def encode(self, transcripts: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Takes each transcript as its case and the reply so far, and encodes its text whole."""
        texts = [self.render(case) + reply for case, reply in transcripts]
        return [tuple(ids) for ids in self._tokenizer(texts, add_special_tokens=False).input_ids]

    def label_tokens(self, labels: Sequence[str], reply: str) -> list[int]:
        """Returns the token with which each label would continue a reply."""
        before, *continued = self.encode([("", reply + label) for label in ["", *labels]])
        for label, tokens in zip(labels, continued, strict=True):
            if tokens[:-1] != before or tokens[-1] == self._tokenizer.unk_token_id:
                raise Refusal(
                    f"the label {label!r} is not one token of {self._tokenizer.name_or_path}; "
                    "set policy.labels to a list of labels that are, one for each move"
                )
        return [tokens[-1] for tokens in continued]
