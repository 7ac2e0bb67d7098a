"""The package as users get it, in a fresh virtual environment; and the example notebook."""

import ctypes.util
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest
from conftest import ROOT

QUICKSTART = """
import rewardlab
results = rewardlab.run("quickstart", set={"seeds": 2})
assert len(results.claims) == 6 and "site-packages" in rewardlab.__file__
mine = {"name": "mine", "env": "titration", "seeds": 1, "reward": {"own": lambda e: e.correct}}
assert set(rewardlab.run(mine).table("terms").term) == {"outcome", "own"}
"""
ON_THE_GPU = """
import rewardlab
small = {"policy": {"hidden": [8]}, "train": {"updates": 3}, "eval": {"cases": 8}}
results = rewardlab.run({"name": "gpu", "env": "titration", "seeds": 1} | small, device="cuda")
assert list(results.table("runs").device) == ["cuda"]
"""


def build_wheel(folder, **target):
    hatchling = sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder
    subprocess.run(hatchling, cwd=ROOT, env=os.environ | target, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def check_the_gpu(scripts, environment):
    """From Python the study goes by standard input, which must reach the second binary."""
    shell = scripts / "rewardlab", "run", "quickstart", "--device", "cuda"
    if not ctypes.util.find_library("cuda"):
        done = subprocess.run(shell, env=environment, check=False, capture_output=True, text=True)
        assert (done.returncode, "needs NVIDIA's driver" in done.stderr) == (1, True)
    with_driver = environment | {"LD_LIBRARY_PATH": str(ROOT / ".cache/standin")}
    subprocess.run([scripts / "python", "-c", ON_THE_GPU], env=with_driver, check=True)
    (notices,) = scripts.parent.glob("lib/*/site-packages/rewardlab-*/**/THIRD_PARTY_LICENSES")
    assert "==== gorgonia.org/cu v" in notices.read_text()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_runs_quickstart(source, tmp_path, monkeypatch):
    monkeypatch.undo()  # Go and pip keep their own caches.
    monkeypatch.chdir(tmp_path)
    what = build_wheel(tmp_path / "dist") if source == "wheel" else f"git+file://{ROOT}"
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    scripts = tmp_path / "venv/bin"
    without_go = os.environ | {"PATH": "/nowhere", "HOME": str(tmp_path)}
    install = scripts / "pip", "install", "--quiet", "--no-compile", what
    subprocess.run(
        install, env=os.environ | {"PATH": "/nowhere"} if source == "wheel" else None, check=True
    )

    subprocess.run([scripts / "python", "-c", QUICKSTART], env=without_go, check=True)
    for study, trained in ("quickstart", 6), ("runs/mine/study.yaml", 2):
        shell = scripts / "rewardlab", "run", study, "--set", "seeds=3"
        done = subprocess.run(shell, env=without_go, check=True, capture_output=True, text=True)
        assert f"Trained {trained} runs" in done.stderr

    if (sys.platform, platform.machine()) == ("linux", "x86_64"):
        check_the_gpu(scripts, without_go)

    shutil.copy(ROOT / "examples/environments/culprit.py", ".")
    brief = "env.value=worth", "seeds=1", "train.updates=2"
    shell = scripts / "rewardlab", "run", "culprit.py:Culprit", *(f"--set={key}" for key in brief)
    subprocess.run(shell, env=without_go, check=True)
    assert list(tmp_path.glob("runs/culprit/steps/*.parquet"))

    readme = (ROOT / "README.md").read_text()
    Path("build.py").write_text(re.search(r"(?s)```python\n(.*?)```", readme)[1])
    assert Path("build.py").read_text() == (ROOT / "examples/environments/build.py").read_text()
    words = re.search(r"\$ rewardlab (audit build.*)", readme)[1].split()
    shell = scripts / "rewardlab", *words, "--exact", "--search-steps=50000"
    done = subprocess.run(shell, env=without_go, check=True, capture_output=True, text=True)
    for line in "build/default: hackable", "(2.100 against 1.500)", "`progress` pays it 0.9 more":
        assert line in readme and line in done.stdout


@pytest.mark.parametrize("compiler", ["/nowhere/cc", "false"], ids=["missing", "broken"])
def test_without_a_c_compiler_the_wheel_lacks_only_the_gpu(compiler, tmp_path, monkeypatch):
    monkeypatch.undo()
    names = zipfile.ZipFile(build_wheel(tmp_path, CC=compiler)).namelist()
    assert [name for name in names if "/bin/" in name] == ["rewardlab/bin/rewardlab"]


def test_a_wheel_for_another_platform(tmp_path, monkeypatch):
    monkeypatch.undo()
    unoptimised = "'-gcflags=all=-N -l -dwarf=false'"  # It is never run.
    wheel = build_wheel(tmp_path, GOOS="windows", GOARCH="amd64", GOFLAGS=unoptimised)
    assert wheel.name.endswith("-py3-none-win_amd64.whl")
    assert zipfile.ZipFile(wheel).read("rewardlab/bin/rewardlab.exe").startswith(b"MZ")
    archive = zipfile.ZipFile(wheel)
    (notices,) = (name for name in archive.namelist() if name.endswith("THIRD_PARTY_LICENSES"))
    for module in "github.com/parquet-go/parquet-go", "gonum.org/v1/gonum", "golang.org/x/text":
        assert re.search(rf"==== {module} v\S+: LICENSE\n\n\s*\w", archive.read(notices).decode())


def test_the_notebook():
    notebook = nbformat.read(ROOT / "examples/notebook/mend_a_reward.ipynb", as_version=4)
    for cell in notebook.cells:  # Ten seeds show the same, in a fifth of the time.
        cell.source = cell.source.replace('"seeds": 50', '"seeds": 10')
    nbclient.NotebookClient(notebook, timeout=900).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(str(output.get("text") or output.get("data")) for output in outputs)
    # The notebook's prose rests on these.
    for expected in ": hackable", "fails (instability)", "0/20", "<iframe", "image/png":
        assert expected in shown
    assert re.search("asks_less .* supported.*is_worth_more .* supported", shown)
    assert Path("questions.pdf").read_bytes().startswith(b"%PDF")
