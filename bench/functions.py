"""Times reward functions in Python against the formulas that equal them, on 50 seeds of refill."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from command import Command, describe_machine, train

FUNCTIONS = """
def outcome(episode):
    return episode.correct - episode.cost

def thorough(episode):
    return 0.05 * min(len(episode.asked), 4) * episode.correct

def thorough_in_trl(completions, correct, **kwargs):
    return [0.05 * min(len(c) // 2, 4) * right for c, right in zip(completions, correct)]

def nothing_missed(episode):
    return -0.3 * (episode.findings["renal_decline"] and "renal_decline" not in episode.asked)
"""
THOROUGH = "0.05 * min(asks, 4) * correct"
FORMULAS = {
    "outcome": "correct - cost",
    "thorough": THOROUGH,
    "thorough_in_trl": THOROUGH,
    "nothing_missed": '-0.3 * (present("renal_decline") and not asked("renal_decline"))',
}
TURNS = 3


def run(binary: str, folder: Path, term: dict[str, Any]) -> Command:
    study = {"name": "bench", "env": "refill", "seeds": 50, "reward": {"own": term}}
    (folder / "study.yaml").write_text(json.dumps(study))
    return train(binary, str(folder / "study.yaml"))


def python_term(name: str) -> dict[str, Any]:
    signature = "trl" if name.endswith("trl") else "episode"
    return {"term": "python", "function": f"rewards.py:{name}", "signature": signature}


def compare(binary: str, folder: Path, name: str) -> None:
    formula = {"term": "expression", "formula": FORMULAS[name]}
    turns = [
        (run(binary, folder, python_term(name)), run(binary, folder, formula)) for _ in range(TURNS)
    ]
    ratio = statistics.median(ours.seconds / theirs.seconds for ours, theirs in turns)
    ours, theirs = turns[0]
    print(
        f"{name}: {ratio:.2f} times the formula's time, {ours.megabytes:.0f} MB against"
        f" {theirs.megabytes:.0f}; value {ours.value:.3f} against {theirs.value:.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(FORMULAS)}; by default, all")
    args = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "rewards.py").write_text(FUNCTIONS)
        for name in args.names or FORMULAS:
            compare(args.binary, folder, name)


if __name__ == "__main__":
    main()
