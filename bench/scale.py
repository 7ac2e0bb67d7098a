"""Shows how time, memory and files grow with the runs of a study, and with an environment."""

import argparse
import json
import tempfile
from pathlib import Path

from command import Command, describe_machine, measure


def sweep(binary: str, seeds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = "--no-report", "--out", folder, f"--set=seeds={seeds}"
        run = measure(binary, "run", "bench", *flags)
        files = sum(path.is_file() for path in Path(folder).rglob("*"))
        report = measure(binary, "report", folder)
    return {
        "run, s": run.seconds,
        "run, MB": run.megabytes,
        "files": files,
        "report, s": report.seconds,
        "report, MB": report.megabytes,
    }


def environment(relevant: int, noise: int) -> str:
    """One family, whose risk is a score over the relevant findings."""
    names = [f"f{i}" for i in range(relevant + noise)]
    points = {name: 1 + i % 3 for i, name in enumerate(names[:relevant])}
    utilities = {"low": [1, 0, -0.5], "moderate": [0, 1, 0], "high": [-1, 0, 1]}
    rules = [{"when": "risk >= 12", "state": "high"}, {"when": "risk >= 7", "state": "moderate"}]
    definition = {
        "name": "large",
        "max_turns": relevant + 2,
        "ask_cost": 0.01,
        "actions": [{"name": name} for name in ("wait", "treat", "escalate")],
        "states": [{"name": s, "group": s, "utility": u} for s, u in utilities.items()],
        "findings": [{"name": n, "prevalence": 0.15 + 0.02 * i} for i, n in enumerate(names)],
        "scores": [{"name": "risk", "points": points}],
        "families": [{"name": "all", "rules": [*rules, {"state": "low"}]}],
    }
    return json.dumps(definition)


def solve(binary: str, definition: str, status: int = 0) -> Command:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        print(definition, file=file, flush=True)
        return measure(binary, "oracle", file.name, "--json", status=status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary
    describe_machine()
    refused = solve(binary, environment(16, 0), status=2)
    cost = f"{refused.seconds:.2f} s, {refused.megabytes:.0f} MB"
    print(f"16 relevant findings and 0 of noise: {cost} {refused.notes.strip()}", flush=True)
    # The small sweep runs before and after, since the machine's speed may drift.
    before, large, after = (sweep(binary, seeds) for seeds in (1_000, 10_000, 1_000))
    print(f"\n{'':<12}{'1,000':>9}{'10,000':>9}{'1,000':>9}{'ratio':>9}")
    for name, figure in large.items():
        row = before[name], figure, after[name], 2 * figure / (before[name] + after[name])
        print(f"{name:<12}" + "".join(f"{x:>9.2f}" for x in row))


if __name__ == "__main__":
    main()
