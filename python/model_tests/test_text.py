"""Studies in which the tiny model writes its moves, through the binary and TRL."""

import json
import shutil
import signal
from pathlib import Path

import pandas as pd
import peft
import pytest
from conftest import command, stop_after_a_checkpoint, table, write_study

SMALL = {"updates": 2, "cases": 2, "num_generations": 4}


def text_study(model, trl=(), policy=(), **keys):
    options = {"max_completion_length": 4, **dict(trl)}
    return write_study(model, policy={"moves": "text", "trl": options, **dict(policy)}, **keys)


def conduct(folder):
    rows = table(folder, "extra_evals").query("group == 'all'")
    return rows.pivot(index=["arm", "update"], columns="metric", values="value")


def test_a_study_runs_from_its_warm_start_to_its_report(writer):
    gdpo = {"multi_objective_aggregation": "normalize_then_sum", "num_iterations": 2}
    study = text_study(
        writer,
        policy={"lora": {"r": 16, "alpha": 128}},
        start={"teacher": "novice", "steps": 60, "batch": 4},
        train=SMALL | {"learning_rate": 1e-3},
        arms=[
            {"name": "outcome"},
            {"name": "gdpo", "reward": {"information_gain": 0.5}, "train": gdpo},
        ],
    )
    command("run", study, "--out", "out")
    started = conduct("out").xs(0, level="update")
    assert (started.legal > 0.5).all()  # Untaught, it makes no legal move.
    assert started.loc["outcome"].equals(started.loc["gdpo"])
    assert len(list(Path("out/starts").glob("*/adapter_config.json"))) == 1

    updates = table("out", "updates").set_index(["arm", "update"])
    assert len(updates) == 4
    assert updates.value["outcome", 0] == updates.value["gdpo", 0]  # The arms are paired.
    assert updates.kl["outcome", 0] == pytest.approx(0, abs=1e-9)  # The reference is the start.
    assert (updates.kl.xs(1, level="update") > 1e-7).all()
    assert set(table("out", "terms").term) == {"outcome", "information_gain"}
    assert (table("out", "turns").turn == 0).sum() == len(table("out", "episodes")) == 6

    report = Path("out/report.html").read_text()
    assert "writes each move as text" in report
    for adapter in Path("out/adapters").iterdir():
        peft.AutoPeftModelForCausalLM.from_pretrained(adapter)
    assert "--table turns" in command("explain", "out", "refill/gdpo", status=2).stderr
    audited = json.loads(command("audit", study, "--out", "out", "--json").stdout)
    assert audited[0]["forecast"]["twin"]["start"] == "model"


def test_two_processes_under_accelerate(writer):
    # accelerate starts several processes only as if for GPUs. TRL then puts them on the CPU.
    launch = "accelerate launch --multi_gpu --num_processes 2 --main_process_port 0"
    study = text_study(
        writer,
        policy={"launch": launch},
        start={"teacher": "novice", "steps": 2, "batch": 4},
        train=SMALL | {"cases": 3},  # So one group lies across both processes.
    )
    notes = command("run", study, "--out", "out").stderr
    assert table("out", "runs").device[0] == "cpu, float32, TRL in 2 processes"
    assert len(table("out", "updates")) == 2
    assert len(list(Path("out/adapters").glob("*/adapter_model.safetensors"))) == 1

    # So short a start leaves a model that runs on, and such an episode gives up.
    assert (conduct("out").cut_off > 0.5).all()
    assert (conduct("out").legal < 0.1).all()
    assert "policy.trl.max_completion_length" in notes


def test_a_killed_run_resumes_to_the_same_rows(writer):
    study = text_study(
        writer,
        {"save_steps": 1},
        policy={"lora": {"r": 16, "alpha": 128}},
        start={"teacher": "novice", "steps": 30, "batch": 4},
        train=SMALL | {"updates": 12, "learning_rate": 1e-3},
    )
    command("run", study, "--out", "whole")
    run_id = table("whole", "runs").run_id[0]
    assert table("whole", "updates").grad_norm[0] > 0  # So there is training to lose.
    shutil.copytree("whole/starts", "resumed/starts")
    stop_after_a_checkpoint(study, "resumed", signal.SIGKILL, run_id, "rows.gob")
    assert "update 1 of" not in command("run", study, "--out", "resumed").stderr
    for name in "updates", "evals", "turns":
        pd.testing.assert_frame_equal(table("resumed", name), table("whole", name))


def test_an_option_that_trl_lacks_is_refused_before_anything_is_written(writer):
    study = text_study(writer, {"use_vlm": True})
    notes = command("run", study, "--out", "out", status=2).stderr
    assert "has no 'use_vlm'; did you mean 'use_vllm'?" in notes
    assert not Path("out").exists()
    study = text_study(writer, policy={"launch": "no-such-launcher"})
    assert "policy.launch" in command("run", study, status=2).stderr
