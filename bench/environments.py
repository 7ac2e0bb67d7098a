"""Times training on environments in Python: beside stepping them alone, and beside SB3's PPO.

Each side has every core, with one seed on each. rewardlab is timed as a whole command, with its
check and its evaluations, and is credited only with the steps that it trains on.
"""

import argparse
import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import pandas as pd
from busy import Busy
from command import CORES, describe_machine, measure

BUSY = f"{Path(__file__).with_name('busy.py')}:Busy"
FIRST_SEED = 100
# docs/your-environment.md gives these, for learning the value.
LEARN = {
    "updates": 600,
    "estimator": "gae",
    "lam": 0.9,
    "num_iterations": 8,
    "beta": 0,
    "entropy_coef": {"from": 0.2, "to": 0},
    "lr_scheduler_type": "linear",
}
# A side has reached a return once so many cases in a row have it on average.
WINDOW = 128
PPO_SECONDS = 100


class Training(NamedTuple):
    steps_a_second: float
    seconds_to_reach: list[float]  # of each seed that did
    value: float


def train(
    binary: str, env: dict[str, Any], settings: dict[str, Any], target: float = 0
) -> Training:
    study = {
        "name": "bench",
        "env": env | {"value": "return"},
        "seeds": [FIRST_SEED + i for i in range(len(CORES))],
        "train": settings,
        "reward": {"step_cost": 1e-12},  # Its mean counts the steps.
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.json").write_text(json.dumps(study))
        out = Path(folder, "out")
        flags = "--json", "--no-report", "--out", str(out)
        done = measure(binary, "run", f"{folder}/study.json", *flags)
        used = json.loads(pd.read_parquet(out / "runs").settings[0])["train"]
        terms = pd.read_parquet(out / "terms").query("term == 'step_cost'")
        updates = pd.read_parquet(out / "updates").merge(terms[["seed", "update", "mean"]])

    episodes = used["cases"] * used["num_generations"]
    updates["steps"] = -updates["mean"] * episodes
    reached = []
    for _, run in updates.groupby("seed"):
        has_reached = run.value.rolling(WINDOW // used["cases"]).mean() >= target
        if has_reached.any():  # Its time is shared out by its steps.
            share = run.steps.cumsum()[has_reached].iloc[0] / run.steps.sum()
            reached.append(share * done.seconds)
    return Training(updates.steps.sum() / done.seconds, reached, done.value)


def step_alone(env: dict[str, Any]) -> float:
    """Returns the steps a second of random play, with its resets."""
    is_busy = env["python"] == BUSY
    game: Any = Busy(**env["args"]) if is_busy else gym.make(env["python"].removeprefix("gym:"))
    choices = random.choices(range(game.action_space.n), k=100_000)
    game.reset(seed=0)
    began = time.perf_counter()
    for step, action in enumerate(choices):
        if any(game.step(action)[2:4]):
            game.reset(seed=step)
    return len(choices) / (time.perf_counter() - began)


def beside_stepping(binary: str, label: str, env: dict[str, Any]) -> None:
    with multiprocessing.Pool(len(CORES)) as pool:
        before = sum(pool.map(step_alone, [env] * len(CORES)))
        ours = train(binary, env, {}).steps_a_second
        alone = (before + sum(pool.map(step_alone, [env] * len(CORES)))) / 2
    print(
        f"{label}: {alone:,.0f} steps/s alone ({1e6 * len(CORES) / alone:.0f} µs each), and "
        f"{ours:,.0f} in training: {ours / alone:.0%}",
        flush=True,
    )


def peak_megabytes(binary: str, updates: int) -> float:
    """Measures the largest process from a small one, since a child begins at its parent's peak."""
    keys = "env.value=return", f"seeds={len(CORES)}", f"train.updates={updates}"
    script = "import command, sys; print(command.train(*sys.argv[1:]).megabytes)"
    line = [sys.executable, "-c", script, str(Path(binary).absolute()), BUSY]
    flags = [f"--set={key}" for key in keys]
    return float(subprocess.check_output([*line, *flags], cwd=Path(__file__).parent))


def ppo(name: str, seed: int, copies: int, target: float) -> Training:
    """Trains with SB3's defaults on one thread, until it has the return or its time is up."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    env = make_vec_env(name, copies, seed)
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", stats_window_size=WINDOW)
    began = time.perf_counter()
    while True:
        model.learn(1, reset_num_timesteps=False)  # That is one rollout, and its update.
        seconds = time.perf_counter() - began
        value = statistics.mean(episode["r"] for episode in model.ep_info_buffer or [])
        if value >= target or seconds > PPO_SECONDS:
            return Training(model.num_timesteps / seconds, [seconds] * (value >= target), value)


def describe(label: str, training: Training, target: float) -> str:
    times = ", ".join(f"{seconds:.0f}" for seconds in training.seconds_to_reach)
    return (
        f"  {label}: {training.steps_a_second:,.0f} steps/s; {len(training.seconds_to_reach)} of "
        f"{len(CORES)} seeds reach {target:g}{f', in {times} s' * bool(times)}; "
        f"it ends at {training.value:.3f}"
    )


def beside_ppo(binary: str, name: str, target: float) -> None:
    env = {"python": f"gym:{name}"}
    ours = train(binary, env, {}, target)
    print(name, describe("rewardlab, by default", ours, target), sep="\n", flush=True)
    if not ours.seconds_to_reach:
        print(
            describe("as the guide has it", train(binary, env, LEARN, target), target), flush=True
        )
    for copies in 1, 8:
        jobs = [(name, FIRST_SEED + i, copies, target) for i in range(len(CORES))]
        with multiprocessing.Pool(len(CORES)) as pool:
            runs = pool.starmap(ppo, jobs)
        theirs = Training(
            sum(run.steps_a_second for run in runs),
            [seconds for run in runs for seconds in run.seconds_to_reach],
            statistics.mean(run.value for run in runs),
        )
        ratio = ours.steps_a_second / theirs.steps_a_second
        line = describe(f"PPO, n_envs={copies}", theirs, target)
        print(f"{line}; by default, rewardlab takes {ratio:.1f} times the steps/s", flush=True)


def main() -> None:
    parts = ["stepping", "memory", "ppo"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    describe_machine()
    sys.stdout.flush()

    if args.only in (None, "stepping"):
        for label, uses_global in ("its own generator", False), ("NumPy's global one", True):
            env = {"python": BUSY, "args": {"microseconds": 50, "uses_global": uses_global}}
            beside_stepping(args.binary, f"A step of 50 µs, with {label}", env)
        beside_stepping(args.binary, "Acrobot-v1", {"python": "gym:Acrobot-v1"})
    if args.only in (None, "memory"):
        short, long = (peak_megabytes(args.binary, updates) for updates in (150, 1500))
        print(f"Peak memory: {short:.0f} MB at 150 updates, and {long:.0f} MB at 1,500", flush=True)
    if args.only in (None, "ppo"):
        beside_ppo(args.binary, "FrozenLake-v1", target=0.65)
        beside_ppo(args.binary, "CartPole-v1", target=450)


if __name__ == "__main__":
    main()
