"""Times training and solving beside the release.

The two programs take turns, and swap places each turn, so that neither gains from the order.
"""

import argparse
import json
from collections.abc import Callable
from statistics import median

from command import Command, describe_machine, train
from scale import environment, solve


def compare(name: str, turns: int, binaries: list[str], work: Callable[[str], Command]) -> None:
    done: dict[str, list[Command]] = {binary: [] for binary in binaries}
    for turn in range(turns):
        for binary in reversed(binaries) if turn % 2 else binaries:
            done[binary].append(work(binary))
    seconds = [median(command.seconds for command in done[binary]) for binary in binaries]
    print(f"{name}: {seconds[1] / seconds[0]:.2f} times as fast (medians of {turns})")
    for side, binary, taken in zip(["this tree", "the release"], binaries, seconds, strict=True):
        megabytes = median(command.megabytes for command in done[binary])
        value = first_value(done[binary][0])
        print(f"  {side:<12}{taken:>7.2f} s{megabytes:>6.0f} MB, value {value:.6f}", flush=True)


def first_value(command: Command) -> float:
    """Is that of the first condition by name, or else the oracle's."""
    printed = json.loads(command.output)
    if "policies" in printed:
        return float(printed["policies"]["oracle"]["all"]["value"])
    rows = (row for row in printed["summary"] if (row["metric"], row["group"]) == ("value", "all"))
    return float(min(rows, key=lambda row: row["condition"])["mean"])


def noisy_environment(findings: int) -> str:
    """One family with a prior, to which every finding is relevant."""
    definition = {
        "name": "noisy",
        "max_turns": 5,
        "ask_cost": 0.01,
        "actions": [{"name": "wait"}, {"name": "treat"}],
        "states": [
            {"name": "well", "group": "low", "utility": [1, 0]},
            {"name": "ill", "group": "high", "utility": [-1, 1]},
        ],
        "findings": [
            {"name": f"f{i}", "prevalence": 0.1 + 0.005 * i, "given": {"ill": 0.5 + 0.01 * i}}
            for i in range(findings)
        ],
        "families": [{"name": "all", "prior": {"well": 0.8, "ill": 0.2}}],
    }
    return json.dumps(definition)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("release")
    args = parser.parse_args()
    binaries = [args.binary, args.release]
    describe_machine()

    compare("bench", 10, binaries, lambda binary: train(binary, "bench"))
    compare("disaster-dense", 1, binaries, lambda b: train(b, "disaster-dense", "--set=seeds=10"))
    compare("14 findings and 4 of noise", 5, binaries, lambda b: solve(b, environment(14, 4)))
    wide = solve(args.binary, noisy_environment(30))
    print(f"30 findings with a prior: {wide.seconds:.2f} s, {wide.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
