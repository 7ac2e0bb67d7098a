"""Each fault gets a message that says what to do."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
from conftest import BINARY, command, make_tokenizer, table, write_study

from rewardlab._model import loading
from rewardlab._model.checkpoint import Checkpoint
from rewardlab._model.errors import OutOfMemory, Refusal, StaleCheckpoint
from rewardlab._model.model import Adapter
from rewardlab._model.worker import Worker


def source(model, **changes):
    return loading.Source(str(model), "", False, "auto", 8, 16, [])._replace(**changes)


def test_a_label_of_several_tokens_is_refused_before_anything_is_written(tiny):
    study = write_study(tiny, policy={"labels": ["xylophone", *"BCDEFGHIJKLMNOPQ"]})
    notes = command("run", study, "--out", "out", status=2).stderr
    assert "the label 'xylophone' is not one token" in notes
    assert "set policy.labels" in notes
    assert not Path("out").exists()


def test_a_missing_library_names_the_extra(tiny, tmp_path, monkeypatch):
    (tmp_path / "peft.py").write_text("raise ModuleNotFoundError('peft')")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{os.environ['PYTHONPATH']}")
    assert 'pip install ".[models]"' in command("run", write_study(tiny), status=2).stderr


@pytest.mark.parametrize("name", ["nobody/no-such-model", "/no/such/folder"])
def test_an_unknown_model(name):
    with pytest.raises(Refusal, match=f"(?s)cannot load {name}.*its name on the Hugging Face hub"):
        loading.load_tokenizer(source(name))


def test_a_model_that_is_not_causal(tmp_path):
    transformers.T5Config().save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(Refusal, match="takes a causal language model"):
        loading.load_tokenizer(source(tmp_path))


def test_modules_that_the_model_lacks(tiny):
    with pytest.raises(Refusal, match="policy.lora does not fit.*c_attn"):
        loading.load_tokenizer(source(tiny, target_modules=["c_attn"]))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_is_not_there(tiny):
    notes = command("run", write_study(tiny), "--device", "cuda", status=2).stderr
    assert "sees 0 GPUs; use --device cpu" in notes


OWN_CODE = """
import pathlib
from transformers import LlamaConfig, LlamaForCausalLM

pathlib.Path("has_run").touch()

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


def test_a_models_own_code_runs_only_if_trusted(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder = Path(shutil.copytree(tiny, "own"))
    (folder / "code.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "code.OwnConfig", "AutoModelForCausalLM": "code.OwnModel"}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    study = write_study("own")
    assert "set policy.trust_remote_code: true" in command("run", study, status=2).stderr
    assert not Path("has_run").exists()
    command("run", study, "--set", "policy.trust_remote_code=true")
    assert Path("has_run").exists()


def test_a_run_that_diverges_fails_alone(tiny):
    arms = [{"name": "wild", "train": {"learning_rate": 1e30}}, {"name": "calm"}]
    notes = command("run", write_study(tiny, arms=arms), "--out", "out", status=1).stderr
    assert "lower train.learning_rate" in notes
    assert list(table("out", "runs").arm) == ["calm"]


def test_an_allocation_that_fails_is_out_of_memory(monkeypatch):
    monkeypatch.setattr(Worker, "_open", lambda *_: torch.empty(1 << 50))
    with pytest.raises(OutOfMemory):
        Worker("cpu", 1).answer(b'{"op": "open"}')


def test_a_worker_that_the_system_kills_is_taken_for_out_of_memory(tiny):
    study = write_study(tiny, train={"updates": 10_000})
    with subprocess.Popen([BINARY, "run", study], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "update 1 of" in line)
        worker = subprocess.check_output(["pgrep", "-P", str(process.pid)])
        os.kill(int(worker), signal.SIGKILL)
        notes = process.stderr.read()
    assert process.returncode == 1
    assert "Lower policy.micro_batch_tokens" in notes
    assert "the same command goes on from there" in notes


def test_a_run_that_does_not_repeat_itself_cannot_use_its_checkpoint(tmp_path):
    first = Checkpoint(tmp_path / "checkpoint.pt", [Adapter(torch.ones(3))])
    first.add(b"one", "1")
    first.add(b"two", "2")
    first.save_if_due()
    adapters = [Adapter(torch.zeros(3))]
    again = Checkpoint(tmp_path / "checkpoint.pt", adapters)
    assert adapters[0].weights.tolist() == [1, 1, 1]
    assert again.replay(b"one") == "1"
    with pytest.raises(StaleCheckpoint):
        again.replay(b"another")
