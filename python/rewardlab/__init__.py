"""Controlled experiments on reward design, against exact oracles.

    results = rewardlab.run({"name": "mine", "env": "refill", "reward": {"thorough": thorough}})
    results.summary, results.claims, results.table("evals")

Each function runs the command of the same name, and raises its message as an `Error`.
"""

from rewardlab import trl
from rewardlab._answers import Answer, Audits
from rewardlab._binary import CheckError, Error, InputError, RunError
from rewardlab._commands import audit, explain, open, oracle, run, tune
from rewardlab._episode import Episode
from rewardlab._played import Played
from rewardlab._results import Results

__all__ = [
    "Answer",
    "Audits",
    "CheckError",
    "Episode",
    "Error",
    "InputError",
    "Played",
    "Results",
    "RunError",
    "audit",
    "explain",
    "open",
    "oracle",
    "run",
    "trl",
    "tune",
]
