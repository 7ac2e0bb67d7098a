"""The chat templates of real models, as TRL ships them."""

from pathlib import Path

import pytest
import trl
from conftest import make_tokenizer

from rewardlab._model.text import render
from rewardlab._trl.chat import Chat

MOVE = "<action>ask: bp_low</action>"


def tokenizer_of(family):
    tokenizer = make_tokenizer()
    marks = ["<think>", "</think>", "<|channel|>", "<|message|>", "<|start|>", "<|end|>"]
    tokenizer.add_tokens(marks, special_tokens=True)
    tokenizer.add_special_tokens({"eos_token": "<|return|>", "bos_token": "<s>"})
    template = Path(trl.__file__).with_name("chat_templates") / f"{family}.jinja"
    tokenizer.chat_template = template.read_text()
    return tokenizer


@pytest.mark.parametrize("family, date", [("llama3_2", "26 Jul 2024"), ("gptoss", "2024-07-26")])
def test_a_prompt_is_the_same_on_any_day(family, date):
    tokenizer = tokenizer_of(family)
    assert date in render(tokenizer, "Do.", "Case.")
    assert date in tokenizer.decode(Chat(tokenizer, (), {}).opening("Do.", "Case."))


@pytest.mark.parametrize(
    "family, ending",
    [
        ("qwen3", "<think>\n\n</think>\n\n"),
        ("qwen3_thinking_2507", "<think>\n\n</think>\n\n"),
        ("deepseek_r1_distill", "<think>\n\n</think>\n\n"),
        ("olmo3_think", "<think></think>"),
        ("gptoss", "<|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_a_label_is_chosen_and_a_move_taught_after_the_thinking(family, ending):
    tokenizer = tokenizer_of(family)
    assert render(tokenizer, "Do.", "Case.").endswith(ending)
    chat = Chat(tokenizer, (), {"enable_thinking": False})
    assert ending + MOVE in tokenizer.decode(chat.opening("Do.", "Case.") + chat.write(MOVE))


@pytest.mark.parametrize(
    "family, written, read",
    [
        ("qwen3_thinking_2507", "Hm.</think>Yes.<|return|>", "<think>Hm.</think>Yes."),
        (
            "gptoss",
            "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>Yes.<|return|>",
            "<|channel|>analysis<|message|>Hm.<|channel|>final<|message|>Yes.",
        ),
    ],
)
def test_a_reply_keeps_the_marks_of_its_thinking(family, written, read):
    tokenizer = tokenizer_of(family)
    assert Chat(tokenizer, (), {}).read(tokenizer.encode(written, add_special_tokens=False)) == read
