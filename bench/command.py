"""Runs rewardlab as a user would, and measures the whole command. It needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CORES = sorted(os.sched_getaffinity(0))


class Command(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    notes: str

    @property
    def value(self) -> float:
        """The first condition's mean value, from the summary of `run --json`."""
        return float(json.loads(self.output)["summary"][0]["mean"])


def measure(*arguments: str, cores: int = len(CORES), status: int | None = 0) -> Command:
    """Stops the benchmark unless the command exits with that status. None takes any."""
    with tempfile.TemporaryFile("w+") as log:
        environment = {**os.environ, "GOMAXPROCS": str(cores), "REWARDLAB_CACHE": "off"}
        began = time.perf_counter()
        process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=log, env=environment, text=True
        )
        assert process.stdout
        output = process.stdout.read()
        _, ended, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        notes = log.read()
    if status not in (None, os.waitstatus_to_exitcode(ended)):
        sys.exit(f"{' '.join(arguments)} failed:\n{notes}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Command(seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e6, output, notes)


def train(binary: str, study: str, *flags: str, cores: int = len(CORES)) -> Command:
    """Runs a study from nothing, and waits until its tables are on disk."""
    with tempfile.TemporaryDirectory() as folder:
        common = "--json", "--no-report", "--out", folder
        return measure(binary, "run", study, *common, *flags, cores=cores)


def describe_machine() -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((x.split(": ")[1] for x in lines if x.startswith("model name")), "unknown CPU")
    vectors = [name for name in ("avx2", "avx512f") if any(name in x.split() for x in lines)]
    print(f"{model}, {len(CORES)} cores, {' and '.join(vectors) or 'no AVX2'}\n")
