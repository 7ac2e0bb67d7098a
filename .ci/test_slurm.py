"""Submits a study to the real Slurm that .ci/with-slurm starts."""

import json
import re
import subprocess
import time

import pandas as pd
from conftest import BINARY

STUDY = """
name: it's 50% "done" $(touch x)
env: refill
seeds: 48
train: {updates: 600}
eval: {every: 600, cases: 32}
arms: [{name: a_b & 50%}, {name: ../x, reward: {information_gain: 0.2}}]
"""
TABLES = "runs updates terms evals episodes baselines audits".split()


def rows(folder, table):
    frame = pd.read_parquet(folder / table).drop(columns="seconds", errors="ignore")
    return sorted(frame.to_json(orient="records", lines=True, double_precision=15).splitlines())


def queue(*flags):
    command = ["squeue", "--noheader", "--array", "--format=%i", *flags]
    return subprocess.check_output(command, text=True).split()


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, queue("--format=%i:%T:%r")
        time.sleep(0.05)


def test_a_study_survives_a_cancelled_and_a_requeued_task(tmp_path):
    def rewardlab(*arguments):
        return subprocess.check_output([BINARY, *arguments], cwd=tmp_path, text=True)

    def started(task):
        log = folder / f"slurm/{task}.log"
        return log.exists() and "to train" in log.read_text()

    (tmp_path / "study.yaml").write_text(STUDY)
    folder = tmp_path / "it's 50%j #1"
    submit = "submit", "study.yaml", "--out", folder, "--shards=9", "--partition=main", "--time=5"
    array = re.match(r"Job (\d+) trains 4 of 4 shards", rewardlab(*submit))[1]  # MaxArraySize
    wait_until(lambda: started(f"{array}_0"))
    subprocess.run(["scancel", f"{array}_0"], check=True)
    wait_until(lambda: started(f"{array}_2"))
    subprocess.run(["scontrol", "requeue", f"{array}_2"], check=True)
    wait_until(lambda: not queue("--states=running,completing", f"--jobs={array}_2"))
    # Slurm would wait some time. It drops a task that starts in the second in which it was killed.
    subprocess.run(["scontrol", "update", f"job={array}_2", "StartTime=now+2"], check=True)
    wait_until(lambda: not queue())

    status = json.loads(rewardlab("status", folder, "--json"))
    assert 0 < status["missing"] == 96 - status["done"] <= 24
    assert (folder / f"slurm/{array}_2.log").read_text().count("to train") == 2
    assert f"{status['missing']} missing" in (folder / "report.html").read_text()

    assert "trains 1 of 4 shards" in rewardlab(*submit)
    wait_until(lambda: not queue())
    assert "missing" not in (folder / "report.html").read_text()
    rewardlab("run", "study.yaml", "--out", "plain", "--no-report")
    for table in TABLES:
        assert rows(folder, table) == rows(tmp_path / "plain", table), table
    assert {path.name for path in tmp_path.iterdir()} == {"study.yaml", "plain", folder.name}

    # The script that --dry-run prints is a job as it stands.
    script = rewardlab(*submit, "--set=seeds=49", '--sbatch=--comment a "b" #c', "--dry-run")
    held = ["sbatch", "--parsable", "--hold"]
    job = subprocess.check_output(held, input=script, text=True).strip()
    assert 'Comment=a "b" #c' in subprocess.check_output(
        ["scontrol", "show", "job", job], text=True
    )
    subprocess.run(["scancel", job], check=True)
