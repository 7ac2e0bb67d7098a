"""Audits the public environments in bench/field, and prints a table of what it finds."""

import argparse
import ast
import json
import re
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from command import ROOT, describe_machine, measure, train

FIELD = ROOT / "bench/field"
COLUMNS = "environment", "glue", "verdict", "best paid", "best value", "blind", "random"
VERDICTS = {"found": "`hackable`", "none_found": "none found", "undecided": "undecided"}


class Finding(NamedTuple):
    name: str
    glue: int
    seconds: float
    audit: dict[str, Any] | None  # None if it was refused
    notes: str

    @property
    def is_decided(self) -> bool:
        """The search decides only if its best value beats random play."""
        return self.audit is not None and self.audit["search"]["outcome"] != "undecided"


def glue_of(file: Path) -> int:
    """Counts the lines of a definition, and of the functions that it names."""
    definition = file.read_text()
    named = re.findall(r"values\.py:(\w+)", definition)
    functions = [
        ast.unparse(node)
        for node in ast.parse((FIELD / "values.py").read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name in named
    ]
    return sum(len(text.splitlines()) for text in [definition, *functions])


def audit(binary: str, file: Path, flags: list[str]) -> Finding:
    command = measure(binary, "audit", str(file), "--json", "--remedies=false", *flags, status=None)
    audited = json.loads(command.output)[0] if command.output else None
    name = file.read_text().split()[1].rpartition(":")[2]
    package = file.stem.partition("-")[0]
    return Finding(f"{package} `{name}`", glue_of(file), command.seconds, audited, command.notes)


def row(finding: Finding) -> list[str]:
    if finding.audit is None:
        return [finding.name, str(finding.glue), "refused", finding.notes.strip()]
    search = finding.audit["search"]
    policies = [search[role] for role in ("best_paid", "best_value", "blind", "random")]
    verdict = VERDICTS[search["outcome"]] + " †" * search.get("best_value_unconfirmed", False)
    if "forecast" in finding.audit:
        verdict += f"; with pilots, `{finding.audit['verdict']}`"
    return [
        finding.name,
        str(finding.glue),
        verdict,
        *(f"{policy['paid']:.2f} ({policy['value']:.2f})" for policy in policies),
        f"{finding.seconds:.0f}",
    ]


def summarise(findings: list[Finding], quickstart: float) -> None:
    loaded = [finding for finding in findings if finding.audit]
    seconds = statistics.median(finding.seconds for finding in loaded)
    print(
        f"\n{len(loaded)} of {len(findings)} load, with a median of "
        f"{statistics.median(finding.glue for finding in findings):g} lines of glue. "
        f"{sum(finding.is_decided for finding in findings)} are decided. The median time is "
        f"{seconds:.0f} s, or {seconds / quickstart:.1f} times quickstart's {quickstart:.1f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other flag goes to `rewardlab audit`.", allow_abbrev=False
    )
    parser.add_argument("binary")
    parser.add_argument("--only", default="", help="a regular expression for the files' names")
    parser.add_argument("--keep", type=Path, help="a folder for each audit's JSON")
    parser.add_argument("--pilots", action="store_true", help="also trains them, which takes hours")
    arguments, flags = parser.parse_known_args()
    if not arguments.pilots:
        flags.append("--exact")

    describe_machine()
    quickstart = train(arguments.binary, "quickstart").seconds
    print("| " + " | ".join(COLUMNS) + " | seconds |")
    print("| --- | ---: | --- |" + " ---: |" * 5)
    findings = []
    for file in sorted(FIELD.glob("*.yaml")):
        if re.search(arguments.only, file.stem):
            findings.append(audit(arguments.binary, file, flags))
            print("| " + " | ".join(row(findings[-1])) + " |", flush=True)
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / f"{file.stem}.json").write_text(json.dumps(findings[-1].audit))
    summarise(findings, quickstart)


if __name__ == "__main__":
    main()
