"""A tiny model that the tests make themselves, so that they download nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "bin/rewardlab"
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>\n{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}<assistant>\n{% endif %}"
)
VOCABULARY = 600
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
}

torch.set_num_threads(1)


def make_tokenizer():
    learnt = ByteLevelBPETokenizer()
    words = (ROOT / "configs/envs/refill.yaml").read_text().replace("_", " ")
    learnt.train_from_iterator([words, " yes no Moves" * 50], VOCABULARY, 1, show_progress=False)
    return PreTrainedTokenizerFast(tokenizer_object=learnt._tokenizer, chat_template=TEMPLATE)


def save_model(folder, config):
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny"), LlamaConfig(**SIZES))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REWARDLAB_BINARY", str(BINARY))
    monkeypatch.setenv("REWARDLAB_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("GOMAXPROCS", "1")


def write_study(model, **keys):
    brief = {
        "name": "tiny",
        "env": "refill",
        "seeds": 1,
        "policy": {"model": model, **keys.pop("policy", {})},
        "start": {"teacher": "none"},
        "train": {"updates": 3, "learning_rate": 0.01, **keys.pop("train", {})},
        "eval": {"cases": 4, "samples": 2, "episodes": 3},
    }
    Path("study.yaml").write_text(json.dumps(brief | keys))
    return "study.yaml"


def command(*arguments, status=0):
    line = BINARY, *arguments
    ended = subprocess.run(line, capture_output=True, text=True, timeout=300, check=False)
    assert ended.returncode == status, ended.stderr
    return ended


def table(folder, name):
    frame = pd.read_parquet(Path(folder, name))
    return frame.sort_values(["condition", "seed"], kind="stable", ignore_index=True)
