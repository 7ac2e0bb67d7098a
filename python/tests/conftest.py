import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "bin/rewardlab"
BRIEF = {
    "name": "mine",
    "env": "refill",
    "seeds": 2,
    "train": {"updates": 20},
    "eval": {"cases": 16, "samples": 2},
}

# A shell's background job ignores SIGINT, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty working directory. No test may leave a worker, or a worker's file, behind."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("REWARDLAB_BINARY", str(BINARY))
    monkeypatch.setenv("REWARDLAB_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    yield
    assert not workers_under(tmp_path)
    assert not list(tmp_path.glob("tmp/rewardlab-worker-*"))


def workers_under(folder):
    listing = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    return [line for line in listing.splitlines() if f"{folder}/tmp/rewardlab-worker-" in line]


def study(**keys):
    return {**BRIEF, **keys}


def in_python(env, **keys):
    """Returns a brief study of an environment, and puts user_environments.py where it looks."""
    shutil.copy(ROOT / "python/tests/user_environments.py", ".")
    brief = {"name": "mine", "seeds": 1, "train": {"updates": 3, "cases": 8}, "eval": {"cases": 64}}
    return brief | keys | {"env": env}


def doors(name="Doors", env=(), **keys):
    """A key of `env` that is None is left out."""
    usual = {
        "name": "doors",
        "python": f"user_environments.py:{name}",
        "value": "worth",
        "actions": ["ask", "knock", "left", "right"],
    }
    return in_python({k: v for k, v in (usual | dict(env)).items() if v is not None}, **keys)


def term(source, **options):
    """Writes rewards.py, and returns the term of its function `f`."""
    Path("rewards.py").write_text(textwrap.dedent(source))
    return {"term": "python", "function": "rewards.py:f", **options}


def command(*arguments):
    line = BINARY, *arguments
    return subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def rows(results, table):
    """A table in a set order, without what differs between two labels for one experiment."""
    frame = results.table(table).drop(columns=["run_id"])
    return frame.sort_values(["condition", "seed"], kind="stable", ignore_index=True)


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return os.path.exists(status) and status.read_text().split(") ")[-1][0] != "Z"
