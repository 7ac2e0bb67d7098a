"""An edit to anything that a function reads is never pooled with earlier runs, nor shown as new."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from conftest import command, study, term

import rewardlab
from rewardlab import _functions


def write_database(bonus):
    with closing(sqlite3.connect("data.db")) as database, database:
        database.execute("create table if not exists bonus (amount)")
        database.execute("insert into bonus values (?)", [bonus])


def writer(name):
    def write(bonus):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{bonus}\n")

    return write


# No function here pays what it reads, so only the file can show the edit.
READERS = {
    "at load": ("data = open('data.txt').read()\nf = lambda e: 0", "data.txt"),
    "beside it": (
        "import pathlib\npathlib.Path(__file__).with_name('data.txt').read_text()\nf = lambda e: 0",
        "data.txt",
    ),
    "late": (
        "calls = iter(range(10**9))\nf = lambda e: next(calls) == 3000 and not open('data.txt')",
        "data.txt",
    ),
    "in a child": (
        "import os\nif not os.fork():\n open('data.txt'); os._exit(0)\nos.wait()\nf = lambda e: 0",
        "data.txt",
    ),
    "a script": ("import os\nos.system('python3 check.py')\nf = lambda e: 0", "check.py"),
    "a package": (
        "import sys\nsys.path.append('site-packages')\nimport grader\nf = lambda e: 0",
        "site-packages/grader/__init__.py",
    ),
    "a database": ("import sqlite3\nsqlite3.connect('data.db')\nf = lambda e: 0", "data.db"),
}


@pytest.mark.parametrize("source, file", READERS.values(), ids=READERS)
def test_an_edit_to_a_file_that_a_function_reads_is_refused(source, file):
    write = write_database if file.endswith(".db") else writer(file)
    write(1)
    subject = study(seeds=1, reward={"x": term(source)})
    rewardlab.run(subject)
    os.utime(file)
    assert len(rewardlab.run(subject | {"seeds": 2}).table("runs")) == 2

    write(2)
    name = "the package grader" if "grader" in file else file
    with pytest.raises(rewardlab.InputError, match=f"reward.x: .*{name} has changed"):
        rewardlab.run(subject)
    submitted = command("submit", "runs/mine/study.yaml", "--dry-run")
    assert f"{name} has changed" in submitted.stderr or "package" in name  # That takes Python.
    renamed = rewardlab.run(subject | {"arms": [{"name": "other"}]})
    assert renamed.table("runs").seconds.is_unique  # A copy would have its original's.


def test_a_file_that_a_function_once_lacked_is_an_edit():
    source = "import contextlib\nwith contextlib.suppress(OSError): open('extra')\nf = lambda e: 0"
    subject = study(seeds=1, reward={"x": term(source)})
    rewardlab.run(subject)
    Path("extra").touch()
    with pytest.raises(rewardlab.InputError, match="extra has changed"):
        rewardlab.run(subject)


def test_an_edit_during_a_study_stops_it():
    source = """
        import itertools, os
        open("data.txt").read()
        calls = itertools.count()
        def f(e):
            if next(calls) == 3000:
                os.system("echo 2 >> data.txt")  # This stands for an editor.
            return 0
    """
    Path("data.txt").write_text("1")
    with pytest.raises(rewardlab.RunError, match="data.txt, which has changed since the command"):
        rewardlab.run(study(reward={"x": term(source)}), workers=1)
    assert not list(Path("runs/mine/runs").iterdir())


def test_a_functions_own_logs_caches_and_scratch_files_are_no_edits():
    source = """
        import atexit, os, pathlib, sqlite3, tempfile
        cache = pathlib.Path("cache.txt")
        count = int(cache.read_text())
        atexit.register(lambda: pathlib.Path("next").write_text(str(count + 1)) and os.replace("next", cache))
        with sqlite3.connect("cache.db") as database:
            database.execute(f"create table if not exists t{os.getpid()} (x)")
        with tempfile.TemporaryDirectory() as scratch:
            os.system(f"echo $$ > {scratch}/out; echo $$ > out")
            open(f"{scratch}/out").read(), open("out").read()
        f = lambda e: print(e.action, file=open("log", "a")) or 0
    """
    Path("cache.txt").write_text("0")
    subject = study(seeds=1, train={"updates": 2}, reward={"x": term(source)})
    for seeds in 1, 2, 3:
        assert len(rewardlab.run(subject | {"seeds": seeds}, workers=1).table("runs")) == seeds


def forecasts():
    return command("export", "out", "--table", "forecasts").stdout.splitlines()[1:]


@pytest.mark.parametrize("edited", ["helper.py", "data.txt", "rewards.py"])
def test_a_forecast_does_not_outlive_an_edit(edited):
    Path("helper.py").write_text("")
    Path("data.txt").write_text("")
    reward = {"x": term("import helper\nopen('data.txt')\nf = lambda e: 0\n")}
    subject = study(env="titration", train={"updates": 2}, reward=reward)
    rewardlab.audit(subject, out="out", remedies=False)
    assert len(forecasts()) == 1

    with open(edited, "a") as file:
        file.write("# edited")
    rewardlab.run(subject, out="out")
    assert forecasts() == []
    assert pd.read_parquet("out/forecasts").empty
    assert "pilots short" not in Path("out/report.html").read_text()

    rewardlab.audit(subject, out="out", remedies=False)
    rewardlab.run(subject, out="out")
    assert len(forecasts()) == 1
    assert "pilots short" in Path("out/report.html").read_text()


def test_a_stored_study_does_not_depend_on_the_cache():
    rewardlab.run(study(seeds=1, reward={"x": lambda e: e.correct}), out="out")
    shutil.rmtree("cache", ignore_errors=True)
    done = command("run", "out/study.yaml", "--out", "out", "--set", "seeds=2", "--json")
    assert json.loads(done.stdout)["summary"]


def test_only_copies_that_no_study_names_make_room(monkeypatch):
    def copies():
        return {path.parent for path in Path("data").rglob("function.py")}

    brief = {"seeds": 1, "env": "titration", "train": {"updates": 1}}
    rewardlab.run(study(**brief, reward={"x": lambda e: 1}))
    named = copies()
    rewardlab.audit(study(**brief, reward={"x": lambda e: 2}), exact=True)
    (unnamed,) = copies() - named
    for copy in copies():
        os.utime(copy, (0, 0))

    monkeypatch.setattr(_functions, "_LIMIT_BYTES", 0)
    rewardlab.audit(study(**brief, reward={"x": lambda e: 3}), exact=True)
    assert named < copies()
    assert unnamed not in copies()
