"""Times the study `bench` as a whole command, beside the JAX peer or beside the CPU.

Every figure comes from one run of this script, so that the ratios hold the
machine constant. It needs Linux, and only the standard library.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CORES = sorted(os.sched_getaffinity(0))


class Timing(NamedTuple):
    label: str
    runs: int
    seconds: float
    value: float  # mean over seeds: both sides must learn the same

    @property
    def rate(self) -> float:
        return self.runs / self.seconds

    def show(self) -> "Timing":
        print(
            f"{self.label:<42} {self.runs:>5} runs {self.seconds:>7.2f} s"
            f" {self.rate:>8.2f} runs/s   value {self.value:.3f}",
            flush=True,
        )
        return self


class Command(NamedTuple):
    seconds: float
    megabytes: float
    value: float
    last_note: str


def run(binary: str, study: str, *flags: str, cores: int = len(CORES)) -> Command:
    """Runs a study from nothing, and waits until its tables are on disk."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        arguments = [binary, "run", study, "--json", "--no-report", "--out", folder, *flags]
        environment = {**os.environ, "GOMAXPROCS": str(cores)}
        began = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log, env=environment)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        notes = log.read()
    if status != 0:
        sys.exit(f"{' '.join(arguments)} failed:\n{notes}")
    value = json.loads(output)["summary"][0]["mean"]
    return Command(seconds, usage.ru_maxrss * 1024 / 1e6, value, notes.splitlines()[-1])


def time_rewardlab(binary: str, device: str, seeds: int, cores: int) -> Timing:
    flags = "--device", device, "--set", f"seeds={seeds}"
    done = run(binary, "bench", *flags, cores=cores)
    timing = Timing(f"rewardlab, {device}, {cores} cores", seeds, done.seconds, done.value).show()
    if device != "cpu":
        print(f"  {done.last_note.split(' The tables')[0]} Peak memory {done.megabytes:.0f} MB.")
    return timing


def time_peer(core_sets: list[list[int]], seeds: int) -> Timing:
    """Starts a peer on each set of cores, and times them once all have compiled."""
    peers = [
        subprocess.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable]
            + [str(ROOT / "bench/peer.py"), str(ROOT / "configs/envs/refill.yaml")]
            + [f"--seeds={seeds}", f"--first-seed={i * seeds}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "JAX_PLATFORMS": "cpu"},
        )
        for i, cores in enumerate(core_sets)
    ]
    for peer in peers:
        if not peer.stdout or peer.stdout.readline() != "ready\n":
            sys.exit("the peer failed")
    for peer in peers:
        print(file=peer.stdin, flush=True)
    reports = [json.loads(peer.communicate()[0]) for peer in peers]
    label = f"JAX, {len(peers)} x {len(core_sets[0])} cores, {seeds} seeds under vmap"
    value = sum(report["value"] for report in reports) / len(reports)
    return Timing(label, seeds * len(peers), max(r["seconds"] for r in reports), value).show()


def beside_jax(binary: str) -> None:
    layouts = [[CORES], [[core] for core in CORES]]  # one process, or one for each core
    ours, peers = [], []
    for seeds in 1, 4, 16:  # in turns, so that a slow minute touches both sides
        ours.append(time_rewardlab(binary, "cpu", 64, len(CORES)).rate)
        peers += [time_peer(layout, seeds).rate for layout in layouts]
    print(f"\nrewardlab's median is {median(ours) / max(peers):.1f} times the peer's best.")
    quickstart = run(binary, "quickstart")
    print(f"quickstart takes {quickstart.seconds:.1f} s and {quickstart.megabytes:.0f} MB.")
    for weight in 0, 0.2:
        flags = "--set", f"reward.information_gain={weight}"
        began = time.perf_counter()
        subprocess.run([binary, "audit", "workup", *flags], check=True, stdout=subprocess.DEVNULL)
        share = (time.perf_counter() - began) / quickstart.seconds
        print(f"Auditing workup with credit {weight} takes {share:.3f} of that time.")


def beside_cpu(binary: str) -> None:
    run(binary, "bench", "--device", "cuda", "--set", "seeds=1")  # the driver caches the kernels
    gpu = median(time_rewardlab(binary, "cuda", 4096, len(CORES)).rate for _ in range(3))
    for cores in sorted({min(2, len(CORES)), len(CORES)}):
        cpu = time_rewardlab(binary, "cpu", 64 * cores, cores).rate
        print(f"  The GPU's median is {gpu / cpu:.1f} times that.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("binary")
    args = parser.parse_args()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((x.split(": ")[1] for x in lines if x.startswith("model name")), "unknown CPU")
    print(f"{model}, {len(CORES)} cores\n")
    {"cpu": beside_jax, "gpu": beside_cpu}[args.device](args.binary)


if __name__ == "__main__":
    main()
