"""A function that prints, fails or hangs, and a command that is interrupted or killed."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, command, is_running, study, term, wait_until, workers_under

import rewardlab

FAULTS = {
    "exception": ("1 / 0", r"raised ZeroDivisionError"),
    "exit": ("sys.exit(3)", r"raised SystemExit"),
    "nan": ("float('nan')", r"returned nan, which is no finite number"),
    "infinity": ("float('inf')", r"returned inf, which is no finite number"),
    "text": ("'1'", r"returned '1', which is no finite number"),
    "none": ("None", r"returned None, which is no finite number"),
    "crash": ("ctypes.string_at(0)", r"crashed \(signal: segmentation fault"),
    "quit": ("os._exit(7)", r"crashed \(exit status 7\)"),
    "hang": ("time.sleep(600)", r"gave no answer in 3 s"),
    "hang in C": ("re.match('(a+)+$', 'a' * 99 + 'b')", r"gave no answer in 3 s"),
}
WITH_TRACEBACK = ["exception", "exit", "crash", "hang", "hang in C"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_names_the_function_and_the_episode(fault):
    expression, message = FAULTS[fault]
    source = f"""
        import ctypes, os, re, sys, time
        def f(e):
            return {expression} if e.action == "bridge" and e.state == "high" else 0
    """
    with pytest.raises(rewardlab.RunError) as raised:
        rewardlab.run(study(reward={"x": term(source, timeout=3)}))
    text = str(raised.value)
    assert re.search("rewards.py:f " + message, text)
    assert re.search(r"on the episode: family \w+, state high, asked \[.*\], action bridge", text)
    assert bool(re.search(r'rewards.py", line 4,? in f', text)) == (fault in WITH_TRACEBACK)
    assert "rewardlab worker" not in text


@pytest.mark.parametrize(
    "source, signature, message",
    [
        ("def f(e) return 1", "episode", "SyntaxError"),
        ("import nowhere", "episode", "while its file was loaded.*No module named 'nowhere'"),
        ("def g(e): ...", "episode", "is not in its file, which has: g"),
        ("f = 3", "episode", "cannot be called"),
        ("def f(prompts, completions): ...", "episode", "signature: trl"),
        ("def f(completions, solution): ...", "trl", "needs the argument solution"),
        (
            "f = lambda asked, **_: [0] * (len(asked) + 1)",
            "trl",
            r"a list of length \d+ for \d+ ep",
        ),
        ("f = lambda completions: 1", "trl", "returned 1, and not a list"),
        ("f = lambda asked: [1 / (len(a) - 5) for a in asked]", "trl", r"asked \[(\w+, ){4}\w+\]"),
    ],
)
@pytest.mark.parametrize("call", [rewardlab.run, rewardlab.audit, rewardlab.tune])
def test_a_function_that_cannot_work_stops_every_command(call, source, signature, message):
    with pytest.raises(rewardlab.RunError, match="(?s)rewards.py:f .*" + message):
        call(study(reward={"x": term(source, signature=signature)}))


def test_a_missing_python_is_named(monkeypatch):
    monkeypatch.setenv("REWARDLAB_PYTHON", "no-such-python")
    with pytest.raises(rewardlab.RunError, match="(?s)no-such-python.*REWARDLAB_PYTHON"):
        rewardlab.run(study(reward={"x": lambda e: 0}))


def test_a_long_batch_is_no_hang():
    slow = term("import time\nf = lambda e: time.sleep(0.05) or 0", deterministic=False, timeout=3)
    results = rewardlab.run(study(seeds=1, train={"updates": 0}, reward={"x": slow}))
    assert len(results.table("runs")) == 1


def test_what_a_function_prints_breaks_nothing():
    source = """
        import os, sys
        print("loading \N{GRINNING FACE}")
        def f(e):
            print('{"rewards": [9]}')
            os.write(1, b"raw\\n")
            os.system("echo child")
            return len(sys.stdin.read())
    """
    Path("study.yaml").write_text(json.dumps(study(reward={"x": term(source)})))
    Path("json.py").write_text("raise SystemExit('not the standard module')")
    done = command("run", "study.yaml", "--json")
    assert json.loads(done.stdout)["summary"]
    assert all(word in done.stderr for word in ("loading \N{GRINNING FACE}", "[9]", "raw", "child"))


def test_runs_that_finished_before_a_failure_are_kept():
    source = """
        import os
        log = open("calls", "ab", buffering=0)
        def f(e):
            log.write(b".")
            assert log.tell() < 2.5 * 20 * 256 or os.path.exists("mended")
            return 0
    """
    subject = study(seeds=4, reward={"x": term(source, deterministic=False)})
    with pytest.raises(rewardlab.RunError, match="(?s)seed 2.*AssertionError.*2 of 4 runs had"):
        rewardlab.run(subject, workers=1)
    kept = rewardlab.open("runs/mine")
    assert sorted(kept.table("runs").seed) == [0, 1]
    assert "AssertionError" in kept.table("failures").error[0]
    Path("mended").touch()
    assert len(rewardlab.run(subject).table("runs")) == 4


STALLS = """
    import os, subprocess, time
    log = open("calls", "ab", buffering=0)
    def f(e):
        log.write(b".")
        if log.tell() > 1.5 * 20 * 256 and not os.path.exists("mended"):
            child = subprocess.Popen(["sleep", "600"])
            with open("child", "w") as file:
                file.write(str(child.pid))
            os.rename("child", "stalled")
            time.sleep(600)
        return 0
"""


def stalled(*program):
    subject = study(seeds=3, reward={"x": term(STALLS, deterministic=False)})
    Path("study.yaml").write_text(json.dumps(subject))
    process = subprocess.Popen(program, stderr=subprocess.PIPE, text=True)
    wait_until(Path("stalled").exists)
    return process, int(Path("stalled").read_text())


@pytest.mark.parametrize(
    "program",
    [
        [BINARY, "run", "study.yaml", "--workers", "1"],
        [sys.executable, "-c", "import rewardlab; rewardlab.run('study.yaml', workers=1)"],
    ],
    ids=["shell", "python"],
)
def test_an_interrupt_stops_cleanly_and_resumes(program, capsys):
    process, child = stalled(*program)
    process.send_signal(signal.SIGINT)
    assert "interrupted with 1 of 3 runs stored" in process.communicate(timeout=30)[1]
    assert not is_running(child)
    Path("mended").touch()
    assert len(rewardlab.run("study.yaml").table("runs")) == 3
    assert "1 already stored" in capsys.readouterr().err


def test_a_worker_ends_with_its_parent(tmp_path):
    process, child = stalled(BINARY, "run", "study.yaml", "--workers", "1")
    process.kill()
    process.communicate(timeout=30)
    wait_until(lambda: not is_running(child))
    assert not workers_under(tmp_path)
