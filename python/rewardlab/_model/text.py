"""Turns transcripts into tokens, through the model's chat template."""

import functools
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from rewardlab._model.errors import Refusal

Tokens = tuple[int, ...]


def render(tokenizer: Any, instructions: str, case: str) -> str:
    """Returns all that comes before the model's reply."""
    if not tokenizer.chat_template:
        return f"{tokenizer.bos_token or ''}{instructions}\n\n{case}\n\n"
    return open_chat(tokenizer, instructions, case, enable_thinking=False)


def open_chat(tokenizer: Any, instructions: str, case: str, **template_options: Any) -> str:
    apply = functools.partial(
        tokenizer.apply_chat_template,
        tokenize=False,
        add_generation_prompt=True,
        **template_options,
    )
    try:
        return str(
            apply([{"role": "system", "content": instructions}, {"role": "user", "content": case}])
        )
    except TemplateError:  # Some templates have no system role.
        return str(apply([{"role": "user", "content": f"{instructions}\n\n{case}"}]))


class Encoder:
    """Encodes the transcripts of one environment."""

    def __init__(self, tokenizer: Any, instructions: str) -> None:
        self._tokenizer = tokenizer
        self._render = functools.cache(functools.partial(render, tokenizer, instructions))

    def encode(self, transcripts: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Takes each transcript as its case and the reply so far, and encodes its text whole."""
        texts = [self._render(case) + reply for case, reply in transcripts]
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
