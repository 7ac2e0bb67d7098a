"""A model, a prompt or an adapter that has changed under its name."""

import shutil
from pathlib import Path

import pytest
from conftest import ROOT, command, table, write_study
from safetensors.torch import load_file, save_file

BRIEF = {"updates": 1, "cases": 2, "num_generations": 2}
TAUGHT = {"teacher": "novice", "steps": 1, "batch": 2}


def change_weights(folder):
    path = Path(folder, "model.safetensors")
    weights = {name: -tensor for name, tensor in load_file(path).items()}
    save_file(weights, path, {"format": "pt"})


def test_other_weights_or_words_are_refused_and_a_folder_is_checked(tiny):
    shutil.copytree(tiny, "model")
    shutil.copy(ROOT / "configs/envs/refill.yaml", "env.yaml")
    study = write_study("model", env="env.yaml", start=TAUGHT, train=BRIEF)
    command("run", study, "--out", "out")
    (start,) = Path("out/starts").glob("*/adapter_model.safetensors")
    taught = start.read_bytes()

    Path("model/README.md").write_text("A card changes nothing.")
    change_weights("model")
    for arms in [], ["--set", "arms=[{name: other}]"]:
        notes = command("run", study, "--out", "out", *arms, status=2).stderr
        assert "has changed since" in notes and "--same-model" in notes
    submit = "submit", study, "--out", "out", "--dry-run"
    assert "--same-model" in command(*submit, status=2).stderr
    assert "--same-model" in command(*submit, "--same-model", "--set", "seeds=3").stdout
    assert "Trained 0 runs" in command("run", study, "--out", "out", "--same-model").stderr
    command("run", study, "--out", "out", "--set", "arms=[{name: other, train: {beta: 0.5}}]")
    assert start.read_bytes() == taught

    env = Path("env.yaml")
    env.write_text(env.read_text().replace("A patient asks", "Somebody asks"))
    assert "its prompts has changed" in command("run", study, "--out", "out", status=2).stderr

    command("merge", "out", "--out", "merged")
    assert Path("merged", start.relative_to("out")).read_bytes() == taught
    adapter = next(Path("merged/adapters").glob("*/adapter_model.safetensors"))
    adapter.write_bytes(adapter.read_bytes()[:-4] + b"oops")
    assert "contents have changed" in command("status", "merged", status=2).stderr
    command("repair", "merged")
    assert len(table("merged", "runs")) == 1


def test_a_start_of_other_weights_is_made_again(tiny):
    shutil.copytree(tiny, "model")
    study = write_study("model", start=TAUGHT, train=BRIEF)
    command("run", study, "--out", "first")
    shutil.copytree("first/starts", "second/starts")
    change_weights("model")
    command("run", study, "--out", "second")
    first, second = (next(Path(out).glob("starts/*/*.safetensors")) for out in ("first", "second"))
    assert first.read_bytes() != second.read_bytes()


@pytest.fixture
def publish(tiny, monkeypatch):
    """Lays a commit out in the hub's cache, as a download does."""
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub").absolute()))

    def publish(commit):
        repository = Path("hub/models--someone--tiny")
        shutil.copytree(tiny, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)

    return publish


def test_a_new_commit_on_the_hub_is_refused(publish):
    study = write_study("someone/tiny", train=BRIEF)
    publish("a" * 40)
    command("run", study, "--out", "out")
    publish("b" * 40)
    assert "someone/tiny has changed" in command("run", study, "--out", "out", status=2).stderr
