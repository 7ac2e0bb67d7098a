"""A function for each command. Keywords are named after its flags."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from rewardlab import _binary, _functions, _study
from rewardlab._answers import Answer, Audits, worded
from rewardlab._results import Results
from rewardlab._study import Source

Location = str | os.PathLike[str]
Changes = Mapping[str, Any] | None


def run(
    study: Source,
    out: Location | None = None,
    *,
    set: Changes = None,
    device: str | None = None,
    workers: int | None = None,
    shard: str | None = None,
    same_model: bool = False,
) -> Results:
    """Trains the runs that the folder `out` lacks. By default that is runs/NAME.

    `set` changes keys of the study, as in {"train.updates": 100}. After an interrupt, the finished
    runs are stored, and the same call goes on from there.
    """
    flags = {"device": device, "workers": workers, "shard": shard, "same_model": same_model}
    reply = _call("run", study, set, out=out, **flags)
    return Results(reply.folder, reply.text)


def open(folder: Location) -> Results:
    """Opens a results folder. It writes nothing there, and runs no reward function."""
    return Results.read(folder)


def audit(
    study: Source,
    *,
    set: Changes = None,
    exact: bool = False,
    forecast: bool = False,
    tune: str | None = None,
    out: Location | None = None,
    check: bool | Literal["reward"] = False,
    remedies: bool | None = None,
    remedy_runs: int | None = None,
    search_steps: int | None = None,
    starts: bool = False,
    tree: bool = False,
    all: bool = False,
    device: str | None = None,
    workers: int | None = None,
) -> Audits:
    """Says whether a reward can be hacked, whether training will get there, and what cures it.

    It also takes an environment. `exact` trains no pilots, and `forecast` trains them however many
    conditions there are. `tune` names a term, to find the weights that keep the oracle. `out`
    stores the verdicts in a results folder. `check` raises `CheckError` unless every condition
    reaches or, with "reward", unless every reward is sound. A remedy's "set" can be passed as `set`.
    A reward that cannot be solved is searched for exploits, in `search_steps` steps.
    """
    reply = _call(
        "audit",
        study,
        set,
        exact=exact,
        forecast=forecast,
        tune=tune,
        out=out,
        check="all" if check is True else check,
        remedies=None if remedies is None else str(remedies),
        remedy_runs=remedy_runs,
        search_steps=search_steps,
        starts=starts,
        tree=tree,
        all=all,
        device=device,
        workers=workers,
    )
    return worded(Audits(reply.data), reply.text)


def tune(
    study: Source,
    out: Location = "tuned.yaml",
    *,
    set: Changes = None,
    arm: str | None = None,
    runs: int | None = None,
    device: str | None = None,
    workers: int | None = None,
) -> Answer:
    """Searches for the weights and settings that train best, at the same start and budget.

    It also takes an environment. `out` gets a study with the arms `given` and `tuned`, for `run`.
    """
    reply = _call("tune", study, set, out=out, arm=arm, runs=runs, device=device, workers=workers)
    return worded(Answer(reply.data), reply.text)


def oracle(env: Source, *, tree: bool = False) -> Answer:
    """Gives the exact figures of an environment's oracle and baselines, or the oracle's tree."""
    reply = _call("oracle", env, None, tree=tree)
    return worded(Answer(reply.data), reply.text)


def explain(
    results: Results | Location,
    run: str,
    *,
    seed: int | None = None,
    min_reach: float | None = None,
) -> Answer:
    """Gives a trained policy's decision tree, and where it leaves the oracle's.

    `run` is the start of a run's id, or a condition. By default that is at its lowest seed.
    """
    flags = {"seed": seed, "min_reach": min_reach}
    reply = _binary.call("explain", [os.fspath(results), run], flags)
    return worded(Answer(reply.data), reply.text)


def _call(command: str, source: Source, changes: Changes, **flags: Any) -> _binary.Reply:
    argument, document = _study.argument_and_document(source)
    flags["set"] = _study.assignments(changes)
    _functions.keep_for(f"{document} {flags}", flags.get("out") or "runs")
    return _binary.call(command, [argument], flags, document)
