"""The dataset of an environment: a seed for each case."""

from typing import Any

from rewardlab._binary import InputError


def cases(count: int, first: int = 0) -> Any:
    """Returns a `train_dataset` of so many cases, whose seeds count up from `first`.

    TRL repeats a row for its group, so the episodes of a group share their case. The seed stands
    inside the prompt, since a `rollout_func` is given nothing else of the row.
    """
    from datasets import Dataset

    seeds = range(first, first + count)
    return Dataset.from_dict(
        {"prompt": [[{"role": "user", "content": "", "seed": n}] for n in seeds]}
    )


def seed_of(prompt: Any) -> int:
    try:
        return int(prompt[-1]["seed"])
    except (IndexError, KeyError, TypeError) as error:
        raise InputError(
            "the episodes of a group must share their case, so give the trainer "
            "train_dataset=rewardlab.trl.cases(COUNT)"
        ) from error
