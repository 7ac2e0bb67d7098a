"""Lays an episode's turns out as one sequence of tokens, through the model's chat template."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rewardlab._model.errors import Refusal
from rewardlab._model.text import apply_template, end_of_thinking, leaves_think_open, open_chat

# This stands for a reply, so that what a template writes after one can be cut out.
_REPLY = "\0"
# These tell thinking from the answer, and some tokenizers count them as special.
_MARKS = """<think> </think> <|channel|> <|message|> <|channel> <channel|> [THINK] [/THINK]
    <seed:think> </seed:think>""".split()


class Chat:
    """A turn is only ever added to. The model is thus trained on the very tokens that it wrote and
    read, even if its template would rewrite earlier turns, as many do with their thinking."""

    def __init__(self, tokenizer: Any, stops: Collection[int], options: Mapping[str, Any]) -> None:
        if not tokenizer.chat_template:
            raise Refusal(
                f"{tokenizer.name_or_path} has no chat template, which moves in text need; "
                "take an instruction-tuned model, or policy.moves: choice"
            )
        self._tokenizer = tokenizer
        self._stops = stops
        self._options = options
        self._prompt = open_chat(tokenizer, "-", "-", **options)
        added = tokenizer.added_tokens_decoder.items()
        self._unspoken = {i for i, token in added if token.special and token.content not in _MARKS}

    def opening(self, instructions: str, case: str) -> list[int]:
        return self._encode(open_chat(self._tokenizer, instructions, case, **self._options))

    def between(self, reply: Sequence[int], text: str) -> list[int]:
        """Returns what follows a finished reply, up to where the next one begins."""
        told = self._after_reply(text)
        return told[1:] if told[0] == reply[-1] else told  # The reply may have ended its own turn.

    def write(self, reply: str) -> list[int]:
        """Returns the tokens of a finished reply, which has no thinking."""
        end_of_turn = self._after_reply("")[0]
        stop = end_of_turn if end_of_turn in self._stops else self._tokenizer.eos_token_id
        return [*self._encode(end_of_thinking(self._tokenizer, self._prompt) + reply), stop]

    def read(self, reply: Sequence[int]) -> str:
        """Returns a reply's text, with the marks of any thinking, the template's own included."""
        text = self._tokenizer.decode([token for token in reply if token not in self._unspoken])
        return f"<think>{text}" if leaves_think_open(self._prompt) else str(text)

    def is_finished(self, reply: Sequence[int]) -> bool:
        return bool(reply) and reply[-1] in self._stops

    def _after_reply(self, text: str) -> list[int]:
        turns = [("user", "-"), ("assistant", _REPLY), ("user", text)]
        messages = [{"role": role, "content": content} for role, content in turns]
        whole = apply_template(self._tokenizer, messages, **self._options)
        return self._encode(whole.partition(_REPLY)[2])

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


class Transcript:
    """The tokens of one episode. The mask is 1 for those that the model wrote."""

    def __init__(self, prompt: list[int]) -> None:
        self.prompt = prompt
        self.completion: list[int] = []
        self.mask: list[int] = []
        self.log_probs: list[float] = []

    def add_reply(self, tokens: Sequence[int], log_probs: Sequence[float] | None = None) -> None:
        self.completion += tokens
        self.mask += [1] * len(tokens)
        self.log_probs += log_probs or [0.0] * len(tokens)

    def add_answer(self, tokens: Sequence[int]) -> None:
        self.completion += tokens
        self.mask += [0] * len(tokens)
        self.log_probs += [0.0] * len(tokens)

    def whole(self) -> list[int]:
        return self.prompt + self.completion
