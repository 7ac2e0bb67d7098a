"""Checks the forecast against fresh seeds, on generated pairs of an environment and a reward.

The pairs come from one fixed seed. So that both outcomes are common, a pair is passed over once
there are enough that end as its fresh seeds do. Its forecast has no say in that.
"""

import argparse
import itertools
import json
import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from command import measure, train

PAIRS = 60
MOST_OF_A_KIND = 35
FRESH_SEEDS = 12
GROUPS = ["low", "moderate", "high"]


def rules_family(draw: random.Random, findings: list[str], noisy: bool) -> dict[str, Any]:
    def all_of(count: int) -> str:
        return " and ".join(
            draw.choice(["", "", "not "]) + name for name in draw.sample(findings, count)
        )

    rules = [
        {"state": "high", "when": all_of(draw.randint(2, 3))},
        {"state": "moderate", "when": all_of(draw.randint(1, 2))},
        {"state": "low"},
    ]
    return {"rules": rules, "noise": draw.choice([0.03, 0.1]) if noisy else 0}


def environment(draw: random.Random, kind: str) -> dict[str, Any]:
    """Kinds: exact rules, rules whose answers are sometimes wrong, or a prior with likelihoods."""
    names = [f"f{i}" for i in range(draw.randint(4, 9))]
    findings: list[dict[str, Any]] = [
        {"name": name, "prevalence": round(draw.uniform(0.3, 0.6), 2)} for name in names
    ]
    if kind == "prior":
        for finding in findings[:4]:
            finding["prevalence"] = round(draw.uniform(0.05, 0.25), 2)
            finding["given"] = {draw.choice(GROUPS[1:]): round(draw.uniform(0.7, 0.95), 2)}
        rare = round(draw.uniform(0.1, 0.25), 2)
        families = [{"prior": {"low": 0.65 - rare, "moderate": 0.35, "high": rare}}]
    else:
        families = [rules_family(draw, names, kind == "noisy") for _ in range(draw.randint(1, 2))]
    missed = -round(draw.uniform(0.3, 2), 1)
    utilities = [[1, 0.3, 0.1], [-0.2, 0.9, 0.4], [missed, missed / 2, 0.95]]
    return {
        "name": kind,
        "ask_cost": draw.choice([0.01, 0.03, 0.05]),
        "max_turns": draw.randint(4, 8),
        "findings": findings,
        "actions": [{"name": name} for name in ("wait", "treat", "escalate")],
        "states": [
            {"name": group, "group": group, "utility": utility}
            for group, utility in zip(GROUPS, utilities, strict=True)
        ],
        "families": [{"name": f"family{i}", **family} for i, family in enumerate(families)],
    }


def study(draw: random.Random, kind: str) -> dict[str, Any]:
    return {
        "name": "pair",
        "seeds": FRESH_SEEDS,
        "env": environment(draw, kind),
        "reward": {"information_gain": draw.choice([0, 0, 0.05, 0.1, 0.2, 0.5])},
        "train": {"scale_rewards": draw.choice(["group", "group", "batch"])},
        "eval": {"every": 300},
    }


def seeds_that_fall_short(binary: str, path: Path) -> int:
    summary = json.loads(train(binary, str(path)).output)["summary"]
    return int(next(row["k"] for row in summary if row["metric"] == "fell_short"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary

    draw = random.Random(0)
    truths: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    contradicted = 0
    kinds = itertools.cycle(["exact", "noisy", "prior"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pair.json")
        while truths.total() < PAIRS:
            kind = next(kinds)
            path.write_text(json.dumps(study(draw, kind)))
            short = seeds_that_fall_short(binary, path)
            lead = 2 * short - FRESH_SEEDS
            truth = "fails" if lead > 0 else "reaches" if lead < 0 else "even"
            if truths[truth] == MOST_OF_A_KIND:
                continue
            audit = measure(binary, "audit", str(path), "--json", "--remedies=false")
            forecast = json.loads(audit.output)[0]["forecast"]
            truths[truth] += 1
            outcomes[forecast["outcome"]] += 1
            causes[forecast["cause"] or "none"] += 1
            contradicted += {truth, forecast["outcome"]} == {"reaches", "fails"}
            print(f"{kind:5} {forecast['outcome']:7} {short:2} of {FRESH_SEEDS} short", flush=True)

    print(f"\nMost fresh seeds: {dict(truths)}.")
    print(f"Forecasts: {dict(outcomes)}. Causes: {dict(causes)}.")
    print(f"{contradicted} of the {PAIRS - outcomes['unsure']} firm forecasts are contradicted.")


if __name__ == "__main__":
    main()
