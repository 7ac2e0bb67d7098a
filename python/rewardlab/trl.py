"""rewardlab's environments and rewards, for a training script of your own.

    GRPOTrainer(
        model,
        train_dataset=rewardlab.trl.cases(240),
        rollout_func=rewardlab.trl.rollout_func("refill"),
        reward_funcs=rewardlab.trl.reward,
    )

The source is an environment or a study, as for `rewardlab.run`, or the URL of a `rewardlab serve`.
`set`, `arm`, `out` and `name` are that command's flags. The episodes are stored in `out`, for a
report, as the arm `name`. By default each call makes a new one, named after the script.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rewardlab import _study
from rewardlab._commands import Changes, Location
from rewardlab._trl import serving, tools
from rewardlab._trl.cases import cases
from rewardlab._trl.client import Episode

__all__ = ["cases", "environment_factory", "reward", "rollout_func"]


def rollout_func(
    source: _study.Source,
    *,
    set: Changes = None,
    arm: str | None = None,
    out: Location | None = None,
    name: str | None = None,
) -> Callable[[Sequence[Any], Any], dict[str, Any]]:
    """Plays episodes in which the model writes its moves. It goes with `reward_funcs=reward`.

    `max_completion_length` limits one reply, and an episode with a longer one gives up.
    """
    from rewardlab._trl.rollout import rollout  # This imports PyTorch.

    flags = {"set": _study.assignments(set), "arm": arm, "out": out, "name": name}
    client = serving.connect(source, flags)
    return functools.partial(rollout, client)


def reward(result: list[dict[str, Any]], **_: Any) -> list[float | None]:
    """The reward of each episode that a `rollout_func` has played."""
    return [one["reward"] for one in result]


def environment_factory(
    source: _study.Source,
    *,
    set: Changes = None,
    arm: str | None = None,
    out: Location | None = None,
    name: str | None = None,
) -> Callable[[], Any]:
    """Makes environments whose moves are tools, and which give the reward themselves.

    The model's chat template must have tool calls. An episode that is left unfinished gives up.
    """
    flags = {"set": _study.assignments(set), "arm": arm, "out": out, "name": name}
    client = serving.connect(source, flags)
    trial = Episode(client)
    client.post("close", episode_id=trial.seen["episode_id"])
    return functools.partial(tools.Workflow if "desk" in trial.seen else tools.AskCommit, client)
