"""Times the study `bench` as a whole command, beside the JAX peer or beside the CPU.

Every figure comes from one run of this script, and the sides take turns, so that
the ratios hold the machine constant. It needs only the standard library.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from command import CORES, ROOT, describe_machine, measure, train

Layout = tuple[list[list[int]], int]  # the cores of each process, and its seeds


class Workload(NamedTuple):
    name: str  # in BenchmarkPeakShare too
    env: str
    width: int
    seeds: int
    turns: int


BENCH = Workload("refill", "refill", 64, 64, 7)
OTHERS = Workload("workup", "workup", 64, 64, 3), Workload("wide", "refill", 256, 16, 3)


def rate(label: str, runs: int, seconds: float, value: float) -> float:
    """Prints one timing. Both sides must learn the same value."""
    line = f"{label:<42} {runs:>5} runs {seconds:>7.2f} s {runs / seconds:>8.2f} runs/s"
    print(f"  {line}   value {value:.3f}", flush=True)
    return runs / seconds


def ours(binary: str, load: Workload, *flags: str, cores: int = len(CORES)) -> float:
    settings = f"env={load.env}", f"seeds={load.seeds}", f"policy.hidden={[load.width] * 2}"
    done = train(binary, "bench", *flags, *(f"--set={s}" for s in settings), cores=cores)
    return rate(f"rewardlab, {cores} cores {' '.join(flags)}", load.seeds, done.seconds, done.value)


class Peer:
    """A process on each set of cores, compiled and waiting to be timed."""

    def __init__(self, load: Workload, core_sets: list[list[int]], seeds: int) -> None:
        self.core_sets, self.seeds = core_sets, seeds
        self.processes = [
            subprocess.Popen(
                ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable]
                + [str(ROOT / "bench/peer.py"), str(ROOT / f"configs/envs/{load.env}.yaml")]
                + [f"--seeds={seeds}", f"--first-seed={i * seeds}"]
                + ["--hidden", str(load.width), str(load.width)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, "JAX_PLATFORMS": "cpu"},
            )
            for i, cores in enumerate(core_sets)
        ]
        self.answers()

    def answers(self) -> list[str]:
        lines = [p.stdout.readline() if p.stdout else "" for p in self.processes]
        return lines if all(lines) else sys.exit("the peer failed")

    def ask(self, request: str) -> list[float]:
        for process in self.processes:
            print(request, file=process.stdin, flush=True)
        return [json.loads(line) for line in self.answers()]

    def time(self) -> float:
        seconds, values = self.ask("train"), self.ask("evaluate")
        label = f"JAX, {len(seconds)} x {len(self.core_sets[0])} cores, {self.seeds} under vmap"
        return rate(label, self.seeds * len(seconds), max(seconds), sum(values) / len(values))

    def close(self) -> None:
        for process in self.processes:
            process.communicate()


def in_turns(turns: int, first: Callable[[], float], second: Callable[[], float]) -> str:
    a, b = zip(*((first(), second()) for _ in range(turns)), strict=True)
    ratios = [x / y for x, y in zip(a, b, strict=True)]
    return (
        f"{median(a):.2f} against {median(b):.2f} runs/s: {median(a) / median(b):.2f} times"
        f" (medians of {turns}; single turns {min(ratios):.2f} to {max(ratios):.2f})"
    )


def best_layouts() -> tuple[Layout, Layout]:
    """Returns the peer's fastest layout, and its fastest as one process."""
    print("Finding the peer's best layout")
    rates: list[tuple[float, Layout]] = []
    for seeds, turns in (1, 5), (4, 3), (16, 1):
        for core_sets in [CORES], [[core] for core in CORES]:
            peer = Peer(BENCH, core_sets, seeds)
            rates.append((median(peer.time() for _ in range(turns)), (core_sets, seeds)))
            peer.close()
    return max(rates)[1], max(x for x in rates if len(x[1][0]) == 1)[1]


def against_peer(binary: str, load: Workload, core_sets: list[list[int]], seeds: int) -> str:
    print(load.name)
    peer = Peer(load, core_sets, seeds)
    result = in_turns(load.turns, lambda: ours(binary, load), peer.time)
    peer.close()
    pattern = f"PeakShare/{load.name}"
    command = ["go", "test", "./experiments", "-run=^$", "-bench", pattern, "-benchtime=10x"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    done, peak = map(float, re.findall(r"([\d.]+) (?:peak-)?GFLOP/s", output))
    share = f"{done / peak:.0%}" if peak else "an unknown share"
    return f"{load.name}: {result}; updates reach {share} of a core's {peak:.0f} GFLOP/s"


def beside_jax(binary: str) -> list[str]:
    (core_sets, seeds), whole = best_layouts()
    findings = [against_peer(binary, BENCH, core_sets, seeds)]
    if whole != (core_sets, seeds):
        peer = Peer(BENCH, *whole)
        one_process = in_turns(3, lambda: ours(binary, BENCH), peer.time)
        findings.append(f"refill, with the peer as one process: {one_process}")
        peer.close()
    findings += [against_peer(binary, load, core_sets, min(seeds, 4)) for load in OTHERS]
    if len(CORES) > 1:
        print("Workers")
        two, one = "--workers=2", "--workers=1"
        scaling = in_turns(5, lambda: ours(binary, BENCH, two), lambda: ours(binary, BENCH, one))
        findings.append(f"2 workers against 1: {scaling}")
    with tempfile.TemporaryDirectory() as folder:
        measure(binary, "run", "bench", "--no-report", "--out", folder)
        page = measure(binary, "run", "bench", "--out", folder).seconds
        figures = measure(binary, "report", folder).seconds
    findings.append(f"bench's page takes {page:.2f} s more; `report` takes {figures:.2f} s")
    quickstart = train(binary, "quickstart")
    findings.append(
        f"quickstart takes {quickstart.seconds:.1f} s and {quickstart.megabytes:.0f} MB"
    )
    for weight in 0, 0.2:
        audit = measure(binary, "audit", "workup", f"--set=reward.information_gain={weight}")
        share = audit.seconds / quickstart.seconds
        findings.append(f"auditing workup with credit {weight} takes {share:.3f} of that time")
    return findings


def beside_cpu(binary: str) -> list[str]:
    first = train(
        binary, "bench", "--device=cuda", "--set=seeds=1"
    )  # the driver caches the kernels
    print(next(x for x in first.notes.splitlines() if x.startswith("Trained")))
    gpu = median(ours(binary, BENCH._replace(seeds=4096), "--device=cuda") for _ in range(3))
    return [
        f"the GPU's {gpu:.0f} runs/s are {gpu / ours(binary, load, cores=cores):.1f} times"
        f" {cores} cores"
        for cores in sorted({min(2, len(CORES)), len(CORES)})
        for load in [BENCH._replace(seeds=64 * cores)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("binary")
    args = parser.parse_args()
    describe_machine()
    print("", *{"cpu": beside_jax, "gpu": beside_cpu}[args.device](args.binary), sep="\n")


if __name__ == "__main__":
    main()
