"""A tiny model that the tests make themselves, so that they download nothing."""

import json
import re
import subprocess
import sys
import time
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
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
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


@pytest.fixture(scope="session")
def writer(tmp_path_factory):
    """A tiny model for which a whole move is one token, so that a few steps teach it to write."""
    folder = tmp_path_factory.mktemp("writer")
    tokenizer = make_tokenizer()
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>", "pad_token": "<|im_start|>"})
    tokenizer.chat_template = CHATML
    names = re.findall(r"name: (\w+)", (ROOT / "configs/envs/refill.yaml").read_text())
    tokenizer.add_tokens([f"<action>{v}: {n}</action>" for v in ("ask", "commit") for n in names])
    torch.manual_seed(0)
    sizes = SIZES | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    model = AutoModelForCausalLM.from_config(LlamaConfig(**sizes))
    model.model.norm.weight.data *= 4  # No adapter could otherwise make it sure of a token.
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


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
        "policy": {"model": model, "dtype": "float32", **keys.pop("policy", {})},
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


def stop_after_a_checkpoint(study, out, how, run_id, name):
    """Waits until a run has written the file of that name twice."""
    checkpoint = Path(out, "checkpoints", run_id, name)
    with subprocess.Popen([BINARY, "run", study, "--out", out], stderr=subprocess.PIPE) as process:
        versions = set()
        while len(versions) < 2:
            assert process.poll() is None
            if checkpoint.exists():
                versions.add(checkpoint.stat().st_mtime_ns)
            time.sleep(0.01)
        process.send_signal(how)
        process.communicate(timeout=60)  # That also waits for a worker, which shares the pipe.
    return checkpoint, process.returncode


def table(folder, name):
    frame = pd.read_parquet(Path(folder, name))
    return frame.sort_values(["condition", "seed"], kind="stable", ignore_index=True)
