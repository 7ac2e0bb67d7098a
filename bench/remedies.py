"""Follows the audit's advice on generated conditions that fail, and sets it beside `tune`.

Each printed remedy is passed to `--set` as it is, and trained on a study's seeds, which neither the
audit nor `tune` can have seen. The conditions come from one fixed seed.
"""

import argparse
import itertools
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from command import measure, train
from forecasts import environment

CONDITIONS = 40
FRESH_SEEDS = 16

REWARDS: list[dict[str, Any]] = [
    {},
    {},
    {"information_gain": 0.05},
    {"information_gain": 0.5},
    {"value_of_information": 0.3},
    {"outcome": 0, "accuracy": 1, "speed": 0.3},
    {"outcome": 0, "accuracy": 1, "efficiency": {"weight": 0.3, "if_correct": True}},
    {"early_commit": {"weight": 0.3, "min_asks": 3}},
    {"chatty": {"term": "expression", "formula": "asks", "weight": 0.06}},
]
TRAINING: list[dict[str, Any]] = [
    {},
    {},
    {"scale_rewards": "batch"},
    {"estimator": "reinforce_plus_plus"},
    {"updates": 100},
    {"scale_rewards": "batch", "learning_rate": 0.0003},
]


class Trained(NamedTuple):
    """What a condition does on the fresh seeds."""

    value: float
    short: int
    rare_case_failures: int
    is_hackable: bool

    @property
    def is_cured(self) -> bool:
        """The rule is a forecast's: at most a quarter of the seeds fall short."""
        return 4 * self.short <= FRESH_SEEDS and not self.is_hackable

    def improves_on(self, given: "Trained") -> bool:
        is_better = self.value > given.value or (self.is_cured and not given.is_cured)
        return is_better and self.rare_case_failures <= max(given.rare_case_failures, 1)


def studies(seed: int) -> Iterator[dict[str, Any]]:
    draw = random.Random(seed)
    for kind in itertools.cycle(["exact", "noisy", "prior"]):
        yield {
            "name": "advised",
            "seeds": FRESH_SEEDS,
            "env": environment(draw, kind),
            "reward": draw.choice(REWARDS),
            "train": draw.choice(TRAINING),
            "eval": {"every": 10_000},
        }


def follow(binary: str, path: Path, changes: dict[str, Any]) -> Trained:
    flags = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    summary = json.loads(train(binary, str(path), *flags).output)["summary"]
    counts = {row["metric"]: row["k"] for row in summary}
    exact = measure(binary, "audit", str(path), "--exact", "--json", *flags)
    return Trained(
        value=summary[0]["mean"],
        short=counts["fell_short"],
        rare_case_failures=counts.get("rare_case_failure") or 0,
        is_hackable=json.loads(exact.output)[0]["verdict"] == "hackable",
    )


def tuned_changes(binary: str, path: Path) -> dict[str, Any]:
    out = str(path.with_name("tuned.yaml"))
    settings = json.loads(measure(binary, "tune", str(path), "--out", out, "--json").output)
    return {
        key + (".weight" if key.startswith("reward.") else ""): value
        for key, value in settings["settings"].items()
    }


def try_advice(binary: str, path: Path, audit: dict[str, Any]) -> Counter[str]:
    counts = Counter({audit["verdict"]: 1})
    given = follow(binary, path, {})
    cures = []
    for remedy in audit["remedies"]:
        followed = follow(binary, path, remedy["set"])
        counts["printed"] += 1
        counts["no help"] += not followed.improves_on(given)
        counts["called a cure"] += remedy["cures"]
        counts["no cure"] += remedy["cures"] and not followed.is_cured
        if remedy["cures"] and followed.is_cured:
            cures.append(remedy)
        print(f"  {remedy['set']}, cures: {remedy['cures']}; {given} to {followed}")
    tune_cures = follow(binary, path, tuned_changes(binary, path)).is_cured
    at_same_budget = any("more_budget" not in remedy["caveats"] for remedy in cures)
    counts["audit"] += bool(cures)
    counts["tune"] += tune_cures
    counts["both"] += tune_cures and bool(cures)
    counts["both, at the same budget"] += tune_cures and at_same_budget
    print(f"{audit['verdict']}: the audit cures: {bool(cures)}; tune: {tune_cures}", flush=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary

    counts: Counter[str] = Counter()
    generated = studies(seed=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.json")
        while counts["fails"] + counts["hackable"] < CONDITIONS:
            path.write_text(json.dumps(next(generated)))
            (audit,) = json.loads(measure(binary, "audit", str(path), "--json").output)
            if audit["verdict"] in ("fails", "hackable"):
                counts.update(try_advice(binary, path, audit))

    print(f"\n{counts['fails']} conditions fail, and {counts['hackable']} are hackable.")
    print(f"{counts['no help']} of the {counts['printed']} printed remedies do not help.")
    print(f"{counts['no cure']} of the {counts['called a cure']} called a cure do not cure.")
    print(f"The audit cures {counts['audit']} conditions, and tune {counts['tune']}.")
    print(
        f"Of tune's, the audit cures {counts['both']}; "
        f"{counts['both, at the same budget']} with no more updates."
    )


if __name__ == "__main__":
    main()
