"""Tunes each built-in environment, and sets the printed figures beside a run of the tuned file."""

import argparse
import json
import tempfile
from typing import Any

from command import measure

# A run of disaster takes thirty times as long as the others', so it gets fewer.
SEARCHES = {
    "refill": ["refill"],
    "workup": ["workup"],
    "workup-noisy": ["workup-noisy"],
    "titration": ["titration"],
    "titration-bleed": ["titration-bleed"],
    "titration-clot": ["titration-clot"],
    "exams": ["exams"],
    "emergency": ["emergency"],
    "disaster": ["disaster", "--runs", "150"],
}


def with_interval(mean: float, low: float | None) -> str:
    return f"{mean:.3f} ± {0 if low is None else mean - low:.3f}"


def search(binary: str, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/tuned.yaml"
        tune = measure(binary, "tune", *SEARCHES[name], "--out", file, "--json")
        run = measure(binary, "run", file, "--json", "--no-report", "--out", f"{folder}/runs")
    found = json.loads(tune.output)
    rows: dict[tuple[str, str], Any] = {
        (row["arm"], row["metric"]): row
        for row in json.loads(run.output)["summary"]
        if row["group"] == "all"
    }
    print(f"{name}: {found['runs']} runs, {tune.cpu_seconds:.0f} s of CPU time")
    for arm in "given", "tuned":
        printed, value = found[arm], rows[arm, "value"]
        failures = rows.get((arm, "rare_case_failure"), {"k": 0})["k"]
        print(
            f"  {arm}: {with_interval(printed['value'], printed['ci_low'])},"
            f" {printed['rare_case_failure']} of {printed['seeds']} fail the rare cases;"
            f" run: {with_interval(value['mean'], value['ci_low'])}, {failures} of {value['n']}"
        )
    print(f"  oracle: {rows['tuned', 'oracle_value']['mean']:.3f}; {found['settings']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(SEARCHES)}; by default, all")
    args = parser.parse_args()
    for name in args.names or SEARCHES:
        search(args.binary, name)


if __name__ == "__main__":
    main()
