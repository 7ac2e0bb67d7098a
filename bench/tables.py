"""Times the oracle of a table of cases beside quickstart, and with ten times the rows."""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from command import Command, describe_machine, measure, train

FINDINGS = [f"f{i}" for i in range(20)]


def write_table(path: Path, rows: int) -> None:
    """Every finding leans a little towards the state, so that hardly any set of rows is pure."""
    draws = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*FINDINGS, "state"])
        for _ in range(rows):
            is_ill = draws.random() < 0.3
            leans = [1 + i / 10 if is_ill else 1 for i in range(len(FINDINGS))]
            answers = [draws.choices("abc", [lean, 1, 1 / lean])[0] for lean in leans]
            writer.writerow([*answers, "ill" if is_ill else "well"])


def solve(binary: str, table: Path, max_turns: int = 5, status: int = 0) -> Command:
    """No row is held out, so all of them are solved over."""
    definition = {
        "name": "large",
        "ask_cost": 0.01,
        "max_turns": max_turns,
        "cases": {"file": table.name, "state": "state", "holdout": 0},
        "findings": [{"name": name} for name in FINDINGS],
        "actions": [{"name": "wait"}, {"name": "treat"}],
        "states": [
            {"name": "well", "group": "low", "utility": [1, 0]},
            {"name": "ill", "group": "high", "utility": [-1, 1]},
        ],
    }
    path = table.with_suffix(".json")
    path.write_text(json.dumps(definition))
    return measure(binary, "oracle", str(path), status=status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_table(small, 10_000)
        write_table(large, 100_000)
        timed = {
            "quickstart": train(binary, "quickstart"),
            "10,000 rows": solve(binary, small),
            "100,000 rows": solve(binary, large),
            "refusal": solve(binary, small, max_turns=12, status=2),
        }
    print(f"{'':<14}{'s':>7}{'MB':>7}{'of quickstart':>15}{'of 10,000 rows':>16}")
    for name, done in timed.items():
        ratios = [done.seconds / timed[base].seconds for base in ("quickstart", "10,000 rows")]
        print(
            f"{name:<14}{done.seconds:>7.2f}{done.megabytes:>7.0f}"
            f"{ratios[0]:>15.2f}{ratios[1]:>16.2f}"
        )
    print("\n" + timed["refusal"].notes)


if __name__ == "__main__":
    main()
